"""Trains the trainable steps of a pipeline, and saves the result as a model directory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from clinicas.components.annotator import Example, Trainable, Training
from clinicas.document.document import Document
from clinicas.pipeline.descriptor import is_model_directory
from clinicas.pipeline.pipeline import Pipeline, create_batches, load
from clinicas.pipeline.serialization import save_pipeline
from clinicas.pipeline.step import Step
from clinicas.training.gold import Corpus, copy_without_labels, count_labels, load_corpus
from clinicas.util.atomic_write import write_atomically
from clinicas.util.errors import ClinicasError

type ProgressCallback = Callable[[str, int, int], None]
"""Called with a task description, the completed count and the total count."""


def ignore_progress(description: str, completed_count: int, total_count: int) -> None:
    pass


@dataclass
class TrainingResult:
    """The return value of `train`."""

    pipeline: Pipeline
    """The trained pipeline, loaded from the model directory."""
    remarks: list[str] = field(default_factory=list)
    """Warnings about unused labels and untrained steps, and messages from the steps."""


def train(
    pipeline: Pipeline | str | Path,
    corpus: Corpus,
    output: str | Path,
    *,
    seed: int = 0,
    from_scratch: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> TrainingResult:
    """Train `pipeline` on `corpus`, which is gold Documents or a path, and save the model in the directory `output`.

    The same `seed` gives the same model. A step continues from its existing model unless `from_scratch` is true.
    """
    pipeline = pipeline if isinstance(pipeline, Pipeline) else load(pipeline)
    output, gold = Path(output), load_corpus(corpus, pipeline)
    if output.exists() and not (output.is_dir() and (is_model_directory(output) or not any(output.iterdir()))):
        raise ClinicasError(f"{output} exists and is not a model directory. Choose another output directory.")
    if from_scratch:
        step_names = find_steps_to_train(pipeline, gold)
        steps = [_replace_model(step, None) if step.name in step_names else step for step in pipeline.steps]
        pipeline = replace(pipeline, steps=steps)
    with write_atomically(output) as temp_path:
        temp_path.mkdir()
        steps, warnings = _train_steps(pipeline, gold, temp_path, seed, progress)
        save_pipeline(replace(pipeline, steps=steps), temp_path)
    return TrainingResult(load(output.resolve(), plugins=pipeline.registry.plugin_files), warnings)


def _replace_model(step: Step, model: Path | None) -> Step:
    assert isinstance(step.annotator, Trainable)
    return replace(step, annotator=step.annotator.with_model(model))


def find_steps_to_train(pipeline: Pipeline, gold: Sequence[Document]) -> list[str]:
    """Return the names of the trainable steps for which `gold` has labels."""
    labels = count_labels(gold)
    return [
        name for name, annotator in _get_trainables(pipeline).items() if labels.keys() & annotator.get_learned_labels()
    ]


def _get_trainables(pipeline: Pipeline) -> dict[str, Trainable]:
    return {step.name: step.annotator for step in pipeline.steps if isinstance(step.annotator, Trainable)}


def _plan_training(pipeline: Pipeline, gold: Sequence[Document]) -> tuple[list[str], list[str]]:
    """Return the names of the steps to train, and warnings about skipped steps and unused labels."""
    trainables = _get_trainables(pipeline)
    if not trainables:
        raise ClinicasError(f"'{pipeline.name}' has no trainable step")
    if not gold:
        raise ClinicasError("the corpus is empty: it has no documents")
    step_names = find_steps_to_train(pipeline, gold)
    warnings = []
    for name, annotator in trainables.items():
        if name not in step_names:
            reason = f"the corpus has no gold {' or '.join(annotator.get_learned_labels())}"
            if not annotator.is_ready() or (not step_names and name == list(trainables)[-1]):
                raise ClinicasError(f"the step '{name}' cannot be trained: {reason}")
            warnings.append(f"{name}: unchanged, because {reason}")
    used_labels = {label for name in step_names for label in trainables[name].get_learned_labels()}
    if unused := [f"{label} ({count:,})" for label, count in count_labels(gold).items() if label not in used_labels]:
        warnings.append(f"no step can learn from these labels: {', '.join(unused)}")
    return step_names, warnings


def _train_steps(
    pipeline: Pipeline, gold: Sequence[Document], directory: Path, seed: int, progress: ProgressCallback
) -> tuple[list[Step], list[str]]:
    step_names, warnings = _plan_training(pipeline, gold)
    docs = [copy_without_labels(doc, pipeline) for doc in gold]
    steps = list(pipeline.steps)
    for index, step in enumerate(steps):
        if step.name in step_names:
            examples = [
                Example(step.restrict_document(doc), gold_doc)
                for doc, gold_doc in zip(docs, gold, strict=True)
                if not step.when or step.when.matches_document(doc)
            ]
            (directory / step.name).mkdir()
            add_warning = partial(lambda name, message: warnings.append(f"{name}: {message}"), step.name)
            training = Training(directory / step.name, seed, partial(progress, step.name), add_warning)
            _get_trainables(pipeline)[step.name].train(examples, training)
            steps[index] = _replace_model(step, directory / step.name)
            if step.name == step_names[-1]:
                break
        single_step = replace(pipeline, steps=[steps[index]])
        completed_count = 0
        for batch in create_batches(docs):
            for doc in single_step.annotate(batch):
                if doc.error:
                    raise ClinicasError(f"document {doc.id}: {doc.error}")
            progress(step.name, completed_count := completed_count + len(batch), len(docs))
    return steps, warnings
