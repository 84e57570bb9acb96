"""The training subprocess. It reads a TrainingJob from stdin, and writes a TrainingResult to stdout."""

import sys
from pathlib import Path

from pydantic import BaseModel

import clinicas
from clinicas_web.server.recommender import Recommender
from clinicas_web.server.schemas import TrainRequest


class PipelineConfig(BaseModel):
    """The arguments of `serve`, from which any process can load the pipeline."""

    pipeline: str
    settings: list[str] = []
    plugins: list[Path] = []

    def load_pipeline(self, model_path: Path | None = None) -> clinicas.Pipeline:
        """Return the prepared pipeline, or the trained one in `model_path`, which includes the settings."""
        pipeline = clinicas.load(model_path or self.pipeline, () if model_path else self.settings, self.plugins)
        pipeline.prepare()
        return pipeline


class TrainingJob(BaseModel):
    config: PipelineConfig
    request: TrainRequest
    target: str | None
    output_directory: Path


class TrainingResult(BaseModel):
    succeeded: bool = False
    warnings: list[str] = []


def run_job(job: TrainingJob) -> TrainingResult:
    pipeline, request = job.config.load_pipeline(), job.request
    recommender = Recommender(pipeline, request.type_system, request.metadata, job.target)
    gold = recommender.read_gold(request.documents)
    if not gold:
        return TrainingResult(warnings=[f"no document has annotations to learn '{recommender.target}' from"])
    return TrainingResult(succeeded=True, warnings=clinicas.train(pipeline, gold, job.output_directory).remarks)


if __name__ == "__main__":
    try:
        result = run_job(TrainingJob.model_validate_json(sys.stdin.buffer.read()))
    except Exception as error:
        result = TrainingResult(warnings=[clinicas.describe_error(error)])
    sys.stdout.buffer.write(b"\n" + result.model_dump_json().encode())  # an annotator may have printed
