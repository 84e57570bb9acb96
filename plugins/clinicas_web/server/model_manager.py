"""The served pipeline, and the models trained from it for each project and layer."""

import gc
import logging
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

from clinicas import ClinicasError, Pipeline, Trainable, describe_error, limits
from clinicas_web.server import training_process
from clinicas_web.server.schemas import ModelStatus, TrainRequest
from clinicas_web.server.training_process import PipelineConfig, TrainingJob, TrainingResult

log = logging.getLogger(__name__)


class ModelManager:
    """Stores each model's versions in `PROJECT-LAYER/1`, `/2` and so on, and retains only the latest.

    Annotators need not be thread-safe, so pipelines are loaded, run and replaced on the single thread of `executor`.
    Training runs in a subprocess, so that it does not block predictions and its memory is released.
    """

    def __init__(self, pipeline_config: PipelineConfig, directory: Path) -> None:
        self.pipeline_config = pipeline_config
        self.base_pipeline = pipeline_config.load_pipeline()
        self.directory = directory.resolve()
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.executor = ThreadPoolExecutor(1)
        self._training_executor = ThreadPoolExecutor(1)
        self._pipeline_cache: dict[str, Pipeline] = {}  # the least recently used first
        saved_paths = (path for path in self.directory.glob("*-*.*/*") if path.name.isdecimal())
        versions = sorted((int(path.name), path.parent.name) for path in saved_paths)
        self._statuses = {name: ModelStatus(version=version) for version, name in versions}
        self._process: subprocess.Popen[bytes] | None = None
        self._process_lock = Lock()
        self._closed = False

    def _get_model_directory(self, name: str, version: int) -> Path:
        return self.directory / name / str(version)

    def get_statuses(self) -> dict[str, ModelStatus]:
        return self._statuses.copy()

    def get_pipeline(self, name: str) -> Pipeline:
        """Return the latest version of the model `name`, or the base pipeline if it has none."""
        version = self._statuses.get(name, ModelStatus()).version
        if not version:
            return self.base_pipeline
        return self._cache_pipeline(name, self._pipeline_cache.get(name) or self._load_model(name, version))

    def _load_model(self, name: str, version: int) -> Pipeline:
        return self.pipeline_config.load_pipeline(self._get_model_directory(name, version))

    def _cache_pipeline(self, name: str, pipeline: Pipeline) -> Pipeline:
        self._pipeline_cache.pop(name, None)
        self._pipeline_cache[name] = pipeline
        if len(self._pipeline_cache) > limits.SERVER_MODELS:
            del self._pipeline_cache[next(iter(self._pipeline_cache))]
        return pipeline

    def queue_training(self, request: TrainRequest, target: str | None) -> bool:
        """Return False, without queuing `request`, if its model is being trained or the queue is full."""
        name = request.metadata.model_name
        status = self._statuses.get(name, ModelStatus())
        if not any(isinstance(step.annotator, Trainable) for step in self.base_pipeline.steps):
            self._finalize_training(name, status.version, [f"'{self.base_pipeline.name}' has no trainable step"])
            return True
        if status.training or sum(other.training for other in self._statuses.values()) >= limits.SERVER_TRAININGS:
            return False
        directory = self._get_model_directory(name, status.version + 1)
        job = TrainingJob(config=self.pipeline_config, request=request, target=target, output_directory=directory)
        self._statuses[name] = status.model_copy(update={"training": True})
        self._training_executor.submit(self._run_training, name, job)
        return True

    def _run_training(self, name: str, job: TrainingJob) -> None:
        try:
            job.output_directory.parent.mkdir(mode=0o700, exist_ok=True)
            result = self._train_in_subprocess(job)
        except Exception as error:
            result = TrainingResult(warnings=[describe_error(error)])
        self.executor.submit(self._activate_model, name, result)

    def _train_in_subprocess(self, job: TrainingJob) -> TrainingResult:
        """Pass `job` through a pipe, so that notes never reach the disk. Discard stderr, which may quote them."""
        command = [sys.executable, "-P", "-m", training_process.__name__]
        with self._process_lock:
            if self._closed:
                raise ClinicasError("the server stopped")
            process = self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        stdout, _ = process.communicate(job.model_dump_json().encode())
        self._process = None
        if process.returncode:
            raise ClinicasError(f"training stopped with status {process.returncode}")
        return TrainingResult.model_validate_json(stdout.splitlines()[-1])

    def _activate_model(self, name: str, result: TrainingResult) -> None:
        """Replace the model `name` with its new version. If that fails to load, the previous one stays active."""
        version, warnings = self._statuses[name].version, result.warnings
        if result.succeeded:
            try:
                self._cache_pipeline(name, self._load_model(name, version + 1))
                version += 1
                gc.collect()  # a replaced model has reference cycles, and several would accumulate
            except Exception as error:
                warnings = [describe_error(error)]
        self._finalize_training(name, version, warnings)

    def _finalize_training(self, name: str, version: int, warnings: list[str]) -> None:
        for path in (self.directory / name).glob("*"):
            if path != self._get_model_directory(name, version):
                shutil.rmtree(path, ignore_errors=True)
        self._statuses[name] = ModelStatus(version=version, remarks=warnings)
        log.info("Model %s is at version %d. %s", name, version, "; ".join(warnings))

    def close(self) -> None:
        with self._process_lock:
            self._closed = True
            if process := self._process:
                process.kill()
        self._training_executor.shutdown()
        self.executor.shutdown()
