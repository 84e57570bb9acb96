"""Readers and writers. Their parameters become command-line options: `id_column` is `--id-column`."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NamedTuple

from pydantic import Field

from clinicas.components.base import Component
from clinicas.components.parameters import TypeName
from clinicas.components.terminology import Terminology
from clinicas.document.document import Document, Origin


class Format(Component):
    endings: ClassVar[tuple[str, ...]] = ()
    """The lowercase file extensions that select this format."""

    types: tuple[TypeName, ...] = Field(default=(), exclude=True)
    """The types that the pipeline declares or produces, in addition to the built-in ones."""


class Raw(NamedTuple):
    """One unparsed document. It is parsed in a worker, and a parse error affects only this document."""

    id: str
    """The document id to report if parsing fails."""
    origin: Origin
    data: Any = None
    """Any picklable value."""

    @property
    def size(self) -> int:
        """An estimate of the processing cost, in characters."""
        if isinstance(self.data, str):
            return len(self.data)
        items = self.data if isinstance(self.data, tuple | list) else (self.data,)
        return sum(len(item) if isinstance(item, str | bytes) else 2_000 // len(items) for item in items)


class Reader(Format):
    """Splits a file into documents."""

    def can_read(self, path: Path) -> bool:
        """Return whether to read `path` when `--from` is not set. Override this to inspect content or siblings."""
        return path.name.lower().endswith(self.endings)

    def can_read_stream(self, path: Path) -> bool:
        """Return whether to read `path`, a copy of standard input, which has no file extension."""
        return self.can_read(path)

    def can_read_source(self, source: object) -> bool:
        """Return whether to read `source`, which is not a file: a URL string, or an object such as a DataFrame."""
        return False

    def split_source(self, source: Any, label: str) -> Iterator[Raw]:
        """Yield the documents of a `source` that `can_read_source` accepts. `label` names it, without a password."""
        raise NotImplementedError

    def get_companion_files(self, path: Path) -> Iterable[Path]:
        """Return the files that belong to `path`, such as a type system, and are not separate inputs."""
        return ()

    @abstractmethod
    def split(self, path: Path, name: str) -> Iterator[Raw]:
        """Yield the documents of `path`. `name`, its relative path without extension, is the id of a single one."""

    @abstractmethod
    def parse(self, raw: Raw) -> Document:
        """Return the Document for `raw`. Report warnings with `doc.remark`."""


@dataclass
class Output:
    """One rendered document. Rendering runs in the worker processes."""

    part: bytes = b""
    """Passed to `finish`, in input order."""
    files: dict[str, bytes] = field(default_factory=dict)
    """For a FolderWriter: the files named after the document, by file extension."""
    shared: dict[str, bytes] = field(default_factory=dict)
    """For a FolderWriter: the files that documents share, by name. The first of each name is written."""


class Writer(Format):
    """Subclass FileWriter, FolderWriter or UrlWriter."""

    supports_views: ClassVar[bool] = False
    """Whether it writes a document's other views, or itself warns that it omits them."""

    @abstractmethod
    def render(self, doc: Document) -> Output: ...

    def set_terminology(self, terminology: Terminology) -> None:
        """Receive the pipeline's `terminology` before any document is rendered. The default ignores it."""

    def render_failure(self, doc: Document) -> Output:
        """Return the output for `doc`, which has an `error`. The default is empty."""
        return Output()


class FileWriter(Writer):
    """Writes all documents into one file."""

    streams: ClassVar[bool] = True
    """False if `finish` iterates over `parts` more than once."""

    def finish(self, parts: Iterable[bytes], out: BinaryIO) -> None:
        out.writelines(parts)


class FolderWriter(Writer):
    """Writes files into a directory."""

    def get_file_stem(self, id: str) -> str:
        """Return the name, without an extension, of the files of the document `id`."""
        return sanitize_file_name(id)

    def finish(self, parts: Iterable[bytes], folder: Path) -> None:
        """Finalize the directory `folder`, which contains every document, before it is moved to the output path."""


class UrlWriter(Writer):
    """Writes to a URL, such as that of a database. Its errors must not contain the URL's password."""

    @abstractmethod
    def validate_url(self, url: str) -> None:
        """Raise ClinicasError if `finish` would fail or overwrite other data. It is called before any note is read."""

    @abstractmethod
    def finish(self, parts: Iterable[bytes], url: str, manifest: dict[str, Any]) -> None:
        """Store `parts`, which can be iterated repeatedly, and the run's `manifest`, atomically."""


def sanitize_file_name(id: str) -> str:
    """Return `id` as a file name that is not a path traversal, a hidden file, an option or a device name."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[.\-~ ]|[. ]$', "_", id)
    name = name.encode(errors="replace")[:150].decode(errors="ignore")
    return f"_{name}" if re.fullmatch(r"(?i)|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name) else name
