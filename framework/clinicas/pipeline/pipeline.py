"""A pipeline: steps that run in order on batches of documents."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from clinicas.components.annotator import Annotator
from clinicas.components.registry import Registry, get_registry
from clinicas.components.terminology import Terminology
from clinicas.document.batch import release_token_columns
from clinicas.document.document import Document
from clinicas.pipeline import main_process
from clinicas.pipeline.builder import ConfigValue, PipelineBuilder, parse_setting
from clinicas.pipeline.descriptor import TypeDeclaration
from clinicas.pipeline.previous_results import PreviousResults
from clinicas.pipeline.step import Step
from clinicas.pipeline.validation import StepOrderError, make_unique_name, plan_steps, validate_input
from clinicas.util import limits
from clinicas.util.cache import find_paths
from clinicas.util.debug import print_debug_traceback
from clinicas.util.errors import ClinicasError, describe_error
from clinicas.util.garbage_collection import pause_garbage_collection
from clinicas.util.yaml_file import YamlFile
from clinicas_types import BUILT_IN, Annotation, Assertable, Cue, Mention
lazy from clinicas.pipeline.document_transfer import DocumentTransfer, SerializedBatch
lazy from clinicas.pipeline.worker_pool import WorkerPool

_MAX_BATCH_CHARACTERS = 100_000
_MAX_BATCH_DOCUMENTS = 256


@dataclass
class Pipeline:
    """A sequence of steps, created by `load` or `Pipeline.of`. Call it on one text, or `pipe` many through it."""

    steps: Sequence[Step]
    name: str = "pipeline"
    description: str = ""
    declarations: Mapping[str, TypeDeclaration] = field(default_factory=dict, repr=False)
    from_input: Sequence[type[Annotation]] = ()
    """The types that a step needs and no step produces."""
    registry: Registry = field(default_factory=get_registry, repr=False)
    _missing_producers: Mapping[type[Annotation], StepOrderError] = field(default_factory=dict, repr=False)
    _is_prepared: bool = field(default=False, init=False, repr=False)

    @classmethod
    def of(cls, *annotators: Annotator) -> Pipeline:
        """Return a pipeline of `annotators`, validated as a descriptor is.

        A type that no step produces, such as Token, may come from the input Document, and is checked on each call.
        """
        steps: list[Step] = []
        for annotator in annotators:
            steps.append(Step(annotator).with_name(make_unique_name(annotator.step, [step.name for step in steps])))
        plan = plan_steps(steps, get_registry())
        return cls(plan.steps, from_input=plan.input_types, _missing_producers=plan.missing_producers)

    @property
    def types(self) -> tuple[type[Annotation], ...]:
        """The custom types that the pipeline declares, needs or produces."""
        declared = [declaration.create_type(name) for name, declaration in self.declarations.items()]
        used = [cls for step in self.steps for cls in (*step.annotator.inputs(), *step.annotator.outputs())]
        return tuple(cls for cls in dict.fromkeys([*declared, *used]) if cls not in (*BUILT_IN, Annotation))

    @property
    def terminology(self) -> Terminology:
        """The code books and lexicons of the steps."""
        return Terminology([step.annotator for step in self.steps])

    def produces_type(self, annotation_type: type[Annotation]) -> bool:
        """Return whether any step outputs `annotation_type` or a subtype."""
        return any(issubclass(cls, annotation_type) for step in self.steps for cls in step.annotator.outputs())

    @property
    def needs_mentions(self) -> bool:
        """Whether mentions must come from the input, because no step creates them."""
        return any(issubclass(Mention, cls) for cls in self.from_input)

    @property
    def sets_assertions(self) -> bool:
        """Whether a step sets assertion values."""
        return self.produces_type(Cue) or (self.needs_mentions and self.produces_type(Assertable))

    @property
    def has_external_code(self) -> bool:
        """Whether a plugin or an annotator is not built in."""
        is_builtin = self.registry.annotators.is_builtin
        return self.registry.has_external_plugins or not all(is_builtin(type(step.annotator)) for step in self.steps)

    def __getitem__(self, step_name: str) -> Annotator:
        """Return the annotator of the step `step_name`."""
        return {step.name: step.annotator for step in self.steps}[step_name]

    @property
    def source_paths(self) -> list[Path]:
        """The plugin files, and the files and directories that parameters refer to."""
        parameters = [step.annotator.model_dump(warnings=False) for step in self.steps]
        return list(dict.fromkeys([*self.registry.plugin_files, *find_paths(parameters)]))

    @cached_property
    def _previous_results(self) -> PreviousResults:
        return PreviousResults.from_steps(self.steps, self.registry)

    def prepare(self) -> None:
        """Load the resources of every step. The first run calls this implicitly."""
        if self._is_prepared:
            return
        for step in self.steps:
            if step.is_untrained:
                raise ClinicasError(
                    f"the step '{step.name}' is not trained. Train it with "
                    f"`clinicas train {self.name} CORPUS -o MODEL`, then use MODEL as the pipeline."
                )
        for step in self.steps:
            step.annotator.prepare()
        self._is_prepared = True

    def __call__(self, text: str | Document) -> Document:
        """Annotate a string, or a Document in place. An annotator's exception propagates unchanged."""
        self.prepare()
        doc = self._create_document(text, "")
        self._previous_results.remove_from(doc)
        with pause_garbage_collection():
            for step in self.steps:
                step.process_batch([doc])
                if step.annotator.ends_pipeline(doc):
                    break
        return doc

    def pipe(self, texts: Iterable[str | Document], workers: int = 1, keep_going: bool = False) -> Iterator[Document]:
        """Yield the annotated `texts` lazily and in order, using `workers` processes.

        A failed document raises ClinicasError or, if `keep_going` is true, is yielded with its `error` set.
        """
        if isinstance(texts, str | Mapping) or hasattr(texts, "columns"):
            raise ClinicasError("pipe() takes many texts, such as a list or one column. For one, call pipeline(text).")
        self.prepare()
        batches = create_batches(self._iterate_documents(texts))
        for batch in map(self.annotate, batches) if workers == 1 else self._annotate_in_workers(batches, workers):
            for doc in batch:
                if doc.error and not keep_going:
                    raise ClinicasError(f"document {doc.id}: {doc.error}")
                yield doc

    def _annotate_in_workers(self, batches: Iterable[list[Document]], worker_count: int) -> Iterator[list[Document]]:
        timeout, plugin_files = limits.SECONDS_PER_DOCUMENT, self.registry.plugin_files
        pool = WorkerPool(
            self._annotate_and_serialize, _mark_failed, worker_count, timeout, plugin_files, self._needs_worker
        )
        return map(self._create_transfer().deserialize_documents, pool.map(batches))

    def _annotate_and_serialize(self, docs: list[Document]) -> SerializedBatch | list[Document]:
        return self._create_transfer().serialize_documents(self.annotate(docs))

    def _create_transfer(self) -> DocumentTransfer:
        return DocumentTransfer([step.annotator for step in self.steps])

    def _needs_worker(self, docs: list[Document]) -> bool:
        return self.has_external_code or sum(len(doc.text) for doc in docs) > main_process.MAX_CHARACTERS

    def annotate(self, docs: list[Document], seconds: dict[str, float] | None = None) -> list[Document]:
        """Annotate and return `docs`, setting `error` on those that fail. Step durations are added to `seconds`."""
        self.prepare()
        for doc in docs:
            self._previous_results.remove_from(doc)
        pending = [doc for doc in docs if doc.error is None]
        for step in self.steps:
            start_time = time.perf_counter()
            with pause_garbage_collection():
                _run_step_isolating_errors(step, pending)
            pending = [doc for doc in pending if doc.error is None and not step.annotator.ends_pipeline(doc)]
            if seconds is not None:
                seconds[step.name] = seconds.get(step.name, 0) + time.perf_counter() - start_time
        release_token_columns(docs)
        return docs

    def _create_document(self, text: str | Document, id: str) -> Document:
        if self._missing_producers:
            validate_input(text, self._missing_producers)
        return text if isinstance(text, Document) else self.registry.extract_text(Document(text, id))

    def _iterate_documents(self, texts: Iterable[str | Document]) -> Iterator[Document]:
        for number, text in enumerate(texts, 1):
            try:
                yield self._create_document(text, str(number))
            except StepOrderError:  # an error in the pipeline, not in the document
                raise
            except ClinicasError as error:
                yield Document.from_error(str(number), str(error))


def _mark_failed(doc: Document, reason: str) -> list[Document]:
    doc.error = reason
    return [doc]


def _run_step_isolating_errors(step: Step, docs: list[Document]) -> None:
    # A failed batch is retried per document, so batch only for annotators that override process_batch.
    if len(docs) > 1 and type(step.annotator).process_batch is not Annotator.process_batch:
        try:
            step.process_batch(docs)
            return
        except Exception as error:
            print_debug_traceback(error, f"step '{step.name}' failed on a batch; retrying each document")
    process = step.annotator.process if step.is_unrestricted else lambda doc: step.process_batch((doc,))
    for doc in docs:
        try:
            process(doc)
        except Exception as error:
            doc.error = f"step '{step.name}' failed: {describe_error(error)}"
            print_debug_traceback(error, f"step '{step.name}' failed on document {doc.id}")


def create_batches[Item](
    items: Iterable[Item], get_size: Callable[[Any], int] = lambda doc: len(doc.text)
) -> Iterator[list[Item]]:
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += get_size(item)
        if size >= _MAX_BATCH_CHARACTERS or len(batch) >= _MAX_BATCH_DOCUMENTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def load(
    pipeline: str | Path, settings: Mapping[str, Any] | Iterable[str] = (), plugins: Iterable[str | Path] = ()
) -> Pipeline:
    """Return the pipeline for a built-in name, a YAML descriptor or a model directory.

    `settings` overrides parameters, as `{"STEP.PARAM": value}` or `["STEP.PARAM=VALUE"]`.
    `plugins` are Python files to load in addition to the installed plugins.
    """
    if isinstance(settings, Mapping):
        overrides = {key: ConfigValue(item, YamlFile(f"setting {key}", item, None)) for key, item in settings.items()}
    else:
        overrides = dict(map(parse_setting, settings))
    builder = PipelineBuilder(pipeline, overrides, get_registry(*plugins))
    steps, input_types, _ = builder.plan
    return Pipeline(steps, str(pipeline), builder.description, builder.declarations, input_types, builder.registry)
