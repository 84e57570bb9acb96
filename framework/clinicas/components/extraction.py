"""Text extractors, which replace markup such as HTML with its text before a document is annotated."""

from abc import abstractmethod
from collections.abc import Sequence

from clinicas.components.base import Component
from clinicas.document.document import Document
from clinicas_types import CodeLabel, Column


class TextExtractor(Component):
    """Converts one markup language to plain text. The methods are class methods: an extractor has no parameters."""

    @classmethod
    @abstractmethod
    def can_extract(cls, text: str) -> bool:
        """Return whether `text` is in this language. It is called for every note, so it must be fast."""

    @classmethod
    @abstractmethod
    def extract(cls, text: str) -> str:
        """Return the plain text, or raise ClinicasError."""


def apply_extractors(doc: Document, extractors: Sequence[type[TextExtractor]]) -> Document:
    """Return a copy of `doc` with its markup replaced by plain text. Each Column is extracted separately.

    Return `doc` itself if it has no markup, or has annotations or reader state that depend on its offsets.
    """
    types = doc.types
    if Column not in types and not any(item.can_extract(doc.text) for item in extractors):
        return doc
    if doc.reader_state is not None or doc.has_cas or not {Column, CodeLabel}.issuperset(types):
        return doc
    columns = doc.select(Column)
    spans = [(column.begin, column.end) for column in columns] or [(0, len(doc.text))]
    originals = [doc.text[begin:end] for begin, end in spans]
    texts = [next((item.extract(text) for item in extractors if item.can_extract(text)), text) for text in originals]
    if texts == originals or len(doc.views) > 1:
        return doc
    text, previous_end, new_spans = "", 0, []
    for (begin, end), extracted in zip(spans, texts, strict=True):
        text += doc.text[previous_end:begin] + extracted
        new_spans.append((len(text) - len(extracted), len(text)))
        previous_end = end
    result = Document(text + doc.text[previous_end:], doc.id, doc.meta)
    result.origin, result.remarks = doc.origin, doc.remarks
    result.extend(Column(*span, name=column.name) for column, span in zip(columns, new_spans, strict=False))
    codes = doc.codes
    doc.remove(*codes)
    result.extend(codes)
    return result
