"""The readers of files that hold one note and no metadata. The file's name is the note's id."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clinicas import Document, Origin, Raw, Reader
from clinicas_formats.containers.content import extract_content, read_container
from clinicas_formats.containers.notes import create_document
from clinicas_formats.text import read_first_line


class SingleNoteReader(Reader):
    def split(self, path: Path, name: str) -> Iterator[Raw]:
        yield Raw(name, Origin(str(path)), read_container(path))

    def parse(self, raw: Raw) -> Document:
        warnings = Counter[str]()
        return create_document(extract_content(raw.data, warnings, "the content"), raw.id, {}, warnings)


class HtmlReader(SingleNoteReader):
    """An HTML file is one note: its visible text."""

    name = "html"
    endings = (".html", ".htm", ".xhtml")


class RtfReader(SingleNoteReader):
    """An RTF file is one note: its visible text."""

    name = "rtf"
    endings = (".rtf",)


class DocxReader(SingleNoteReader):
    """A Word file is one note: its visible text, with tracked changes accepted."""

    name = "docx"
    endings = (".docx",)


class PdfReader(SingleNoteReader):
    """A PDF with a text layer is one note. Wrapped lines are joined, and page headers and footers are removed."""

    name = "pdf"
    endings = (".pdf",)

    def can_read_stream(self, path: Path) -> bool:
        return read_first_line(path).startswith(b"%PDF-")
