"""One step of a pipeline: an annotator, with the sections, view and condition that restrict it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from clinicas.components.annotator import Annotator, Trainable
from clinicas.document.document import Document
from clinicas.pipeline.conditions import Condition
from clinicas.util.tables import normalize_header
from clinicas_types import Section


@dataclass(frozen=True)
class Step:
    annotator: Annotator
    sections: tuple[str, ...] = ()
    view: str | None = None
    when: Condition | None = None

    @property
    def name(self) -> str:
        return self.annotator.step

    @property
    def is_unrestricted(self) -> bool:
        return not (self.view or self.sections or self.when)

    @property
    def is_untrained(self) -> bool:
        return isinstance(self.annotator, Trainable) and not self.annotator.is_ready()

    def with_name(self, name: str) -> Step:
        return self if name == self.name else replace(self, annotator=self.annotator.model_copy(update={"step": name}))

    def restrict_document(self, doc: Document) -> Document:
        """Return `doc` restricted to this step's view and sections."""
        if self.view:
            doc = doc.view(self.view)
        if self.sections:
            names = set(map(normalize_header, self.sections))
            sections = [section for section in doc.select(Section) if normalize_header(section.name) in names]
            doc = doc.restrict_to([(section.begin, section.end) for section in sections])
        return doc

    def _applies_to(self, doc: Document) -> bool:
        # Counting skipped documents reveals a misspelled section or column name.
        if self.when and not self.when.matches_document(doc):
            doc.remark(f"documents that do not meet the `when` of a step: {self.name}")
            return False
        if self.sections and not self.restrict_document(doc).select(Section):
            doc.remark(f"documents with none of the `sections` of a step: {self.name}")
        return True

    def process_batch(self, docs: Sequence[Document]) -> None:
        if not self.is_unrestricted:
            docs = [self.restrict_document(doc) for doc in docs if self._applies_to(doc)]
        if docs:
            self.annotator.process_batch(docs)
