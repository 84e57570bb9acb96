"""Annotators: the steps of a pipeline."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field

from clinicas.components.base import Component
from clinicas.components.parameters import Source
from clinicas.document.document import Document
from clinicas_types import Annotation

Types = tuple[type[Annotation], ...]


class Annotator(Component):
    """A pipeline step that reads a document and adds annotations. It should be idempotent."""

    needs: ClassVar[Types] = ()
    """The types that an upstream step must produce. `Cue` means that the annotator depends on assertion values."""
    gives: ClassVar[Types] = ()
    """The types that the annotator adds, changes or removes."""
    only_finds: ClassVar[bool] = False
    """True if it adds Assertable annotations, and leaves their assertion values to a downstream step."""
    defaults_in_older_models: ClassVar[Mapping[str, object]] = frozendict()
    """Values for the parameters that a model directory lacks because it was saved before they existed."""

    step: str = Field(default="", exclude=True)
    """The step name in the pipeline, for the `source` feature."""

    def __init_subclass__(cls) -> None:
        if not (isinstance(cls.needs, tuple | list) and isinstance(cls.gives, tuple | list)):
            raise TypeError(f"{cls.__name__}.needs and .gives must be tuples, as in (Mention,)")

    def model_post_init(self, context: object) -> None:
        vars(self)["step"] = self.step or self.name

    def inputs(self) -> Types:
        """Return the required types. Override this if `needs` depends on a parameter."""
        return self.needs

    def outputs(self) -> Types:
        """Return the produced types. Override this if `gives` depends on a parameter."""
        return self.gives

    @abstractmethod
    def process(self, doc: Document) -> None: ...

    def process_batch(self, docs: Sequence[Document]) -> None:
        """Process `docs`. Override this if batching is faster. After an exception, each is retried individually."""
        for doc in docs:
            self.process(doc)

    def ends_pipeline(self, doc: Document) -> bool:
        """Return whether the remaining steps must skip `doc`, which this annotator has processed."""
        return False


class BatchAnnotator(Annotator):
    """An annotator that implements only `annotate_batch`. A subclass may still override `process`."""

    @abstractmethod
    def annotate_batch(self, docs: Sequence[Document]) -> None:
        """Annotate `docs`, of which there is at least one."""

    def process(self, doc: Document) -> None:
        self.annotate_batch([doc])

    def process_batch(self, docs: Sequence[Document]) -> None:
        if docs and type(self).process is BatchAnnotator.process:
            self.annotate_batch(docs)
        else:
            super().process_batch(docs)


@dataclass(frozen=True)
class Example:
    doc: Document
    """The text with the annotations of upstream steps, as the annotator receives it at prediction time."""
    gold: Document
    """The same text with the gold annotations."""


@dataclass(frozen=True)
class Training:
    """The context that `Trainable.train` receives in addition to its examples."""

    folder: Path
    """An empty directory for the model: arrays and JSON, never a pickle."""
    seed: int = 0
    progress: Callable[[int, int], None] = lambda completed, total: None
    remark: Callable[[str], None] = lambda message: None
    """Reports a message to the user, such as the number of unusable gold spans. It must not contain note text."""


class Trainable(Annotator):
    """An annotator whose `train` writes a model directory, which is then its `model` parameter."""

    learns: ClassVar[tuple[str, ...]] = ("spans",)
    """The gold annotations that it is trained on: `spans`, `concepts`, `codes`, or the name of an annotation type."""

    model: Source | None = None
    """A trained model. Training continues from it, unless `--from-scratch` is set."""

    @abstractmethod
    def train(self, examples: Sequence[Example], training: Training) -> None: ...

    def get_learned_labels(self) -> tuple[str, ...]:
        """Return the gold annotations that it is trained on. Override this if `learns` depends on a parameter."""
        return self.learns

    def with_model(self, model: Path | Literal["builtin"] | None) -> Self:
        """Return a copy that uses `model` and has no loaded resources."""
        values = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_construct(**{**values, "model": model})

    def is_ready(self) -> bool:
        """Return whether the annotator can run. Override this if it works without a model."""
        return self.model is not None
