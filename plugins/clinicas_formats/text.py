"""Plain text: one note per file."""

from collections.abc import Iterator
from pathlib import Path

from clinicas import ClinicasError, Document, Origin, Raw, Reader, limits, read_text


class TextReader(Reader):
    """A text file is one note, and the file's name is its id."""

    name = "text"
    endings = (".txt", ".text")

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        yield Raw(name, Origin(str(path)), read_note(path))

    def parse(self, raw: Raw) -> Document:
        return Document(raw.data, raw.id)


def read_note(path: Path) -> str:
    return read_text(path, limit=4 * limits.DOCUMENT_CHARACTERS)


def read_first_line(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.readline(500).removeprefix(b"\xef\xbb\xbf")


def validate_encoding(text: str) -> None:
    """Raise ClinicasError if `text`, read with `open_text`, contains undecodable bytes."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ClinicasError("the encoding differs from the start of the file. Save the file as UTF-8.") from None
