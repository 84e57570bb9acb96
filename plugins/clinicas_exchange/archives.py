"""Locate UIMA files and their type systems in zips and directories. Zips are decompressed in memory."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path, PurePosixPath

from clinicas import ClinicasError, limits

TYPE_SYSTEM_SUFFIX = ".typesystem.xml"
"""The suffix of a type system descriptor that applies to a single document."""

_TYPE_SYSTEM = re.compile(r"(?i)(.*[._-])?type_?system.*\.xml")
_HEAD_BYTES = 16_384
_MAX_ZIP_DEPTH = 3
_MACOS_METADATA = re.compile(r"(^|/)(__MACOSX/|\._)")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)


def detect_format(head: bytes) -> str | None:
    """Return "zip", "xmi" or "jsoncas" for a file that starts with `head`, or None for any other format."""
    start = head[:_HEAD_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if head.startswith(b"PK"):
        return "zip"
    if start.startswith(b"<"):
        return "xmi" if b"http://www.omg.org/XMI" in start else None
    return "jsoncas" if re.search(rb'"%(TYPES?|FEATURE_STRUCTURES|VIEWS|HEADER)"', start) else None


def detect_file_format(path: Path) -> str | None:
    return detect_format(_read_head(path))


def _read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def read_file(path: Path) -> bytes:
    _check_size(path.name, path.stat().st_size)
    return path.read_bytes()


def _check_size(name: str, size: int) -> None:
    if size > limits.UIMA_FILE_BYTES:
        raise ClinicasError(f"{name} has {size:,} bytes, and the limit is {limits.UIMA_FILE_BYTES:,}")


class _DescriptorNames:
    """The type system descriptors among the file names of one directory."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(filter(_TYPE_SYSTEM.fullmatch, names))
        self._shared = sorted(name for name in self._names if not name.endswith(TYPE_SYSTEM_SUFFIX))

    def select_for(self, file_name: str) -> list[str]:
        dedicated = file_name.rsplit(".", 1)[0] + TYPE_SYSTEM_SUFFIX
        return [dedicated] if dedicated in self._names else self._shared


class _Directory(_DescriptorNames):
    """The listing of a directory, which all of its files share."""

    def __init__(self, path: Path) -> None:
        self.files = {file.name: file for file in path.iterdir() if file.name[0] != "."}
        super().__init__(self.files)


def _get_directory(file: Path) -> _Directory:
    directory = os.path.dirname(file) or "."  # noqa: PTH120  (pathlib takes several times as long)
    status = os.stat(directory)  # noqa: PTH116
    return _list_directory(directory, (status.st_dev, status.st_ino, status.st_mtime_ns))


@lru_cache(maxsize=8)
def _list_directory(directory: str, version: tuple[int, ...]) -> _Directory:
    """`version` only invalidates the cache."""
    return _Directory(Path(directory))


def find_siblings(path: Path, *names: str) -> list[Path]:
    """Return those of the files `names` that are in the directory of `path`, except `path` itself."""
    files = _get_directory(path).files
    return [files[name] for name in names if name in files and name != path.name]


def find_type_systems(path: Path) -> list[Path]:
    return find_siblings(path, *_get_directory(path).select_for(path.name))


def _read_type_systems(path: Path) -> tuple[bytes, ...]:
    files = [(file, file.stat()) for file in find_type_systems(path)]
    return tuple(_read_shared_file(file, (status.st_ino, status.st_mtime_ns, status.st_size)) for file, status in files)


@lru_cache(maxsize=8)
def _read_shared_file(path: Path, version: tuple[int, ...]) -> bytes:
    """`version` only invalidates the cache. With the same `bytes` object, the schema lookup need not hash it again."""
    return read_file(path)


@dataclass(frozen=True)
class Entry:
    """A UIMA file that is read on demand."""

    name: str
    read: Callable[[], bytes]
    read_sibling: Callable[[str], bytes | None]
    """Reads the file with the same stem and the given suffix, if it exists."""
    read_type_systems: Callable[[], tuple[bytes, ...]]

    @classmethod
    def from_file(cls, path: Path) -> Entry:
        def read_sibling(suffix: str) -> bytes | None:
            sibling = path.with_suffix(suffix)
            return read_file(sibling) if sibling.is_file() else None

        return cls(path.name, partial(read_file, path), read_sibling, partial(_read_type_systems, path))


class Archive:
    """The files of a zip or a directory, by relative path."""

    def __init__(self, names: Iterable[str], read: Callable[[str], bytes], head: Callable[[str], bytes]) -> None:
        self.names = dict.fromkeys(sorted(name for name in names if not _MACOS_METADATA.search(name)))
        self.read, self._read_head = read, head
        self.depth, self.root = 0, self
        self.total_size = 0
        """On the root archive: the uncompressed bytes of it and of every nested zip opened so far."""
        self._read_cached = cache(read)
        names_by_directory: dict[PurePosixPath, list[str]] = {}
        for path in map(PurePosixPath, self.names):
            names_by_directory.setdefault(path.parent, []).append(path.name)
        self._descriptors = {directory: _DescriptorNames(names) for directory, names in names_by_directory.items()}

    @classmethod
    def from_directory(cls, directory: Path) -> Archive:
        names = [path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()]
        return cls(names, lambda name: read_file(directory / name), lambda name: _read_head(directory / name))

    @classmethod
    def from_zip(cls, file: Path | bytes, parent: Archive | None = None, name: str = "this zip") -> Archive:
        try:
            zip_file = zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file)
        except _ZIP_ERRORS:
            raise ClinicasError(f"{name} is damaged.") from None
        members = [member for member in zip_file.infolist() if not member.is_dir()]
        names = [member.filename for member in members]
        archive = cls(names, partial(_read_member, zip_file), partial(_read_member, zip_file, size=_HEAD_BYTES))
        if parent:
            archive.depth, archive.root = parent.depth + 1, parent.root
        archive.root.total_size += sum(member.file_size for member in members)
        if archive.root.total_size > limits.ZIP_BYTES:
            raise ClinicasError(f"the uncompressed size of this zip exceeds the limit of {limits.ZIP_BYTES:,} bytes")
        if archive.depth > _MAX_ZIP_DEPTH:
            raise ClinicasError(f"this zip exceeds the nesting limit of {_MAX_ZIP_DEPTH} levels")
        return archive

    def iterate_entries(self, names: Iterable[str]) -> Iterator[Entry]:
        """Yield the UIMA files among `names`, including those in nested zips."""
        for name in names:
            suffix = PurePosixPath(name).suffix.lower()
            if suffix == ".zip":
                nested = Archive.from_zip(self.read(name), self, f"{name} in this zip")
                yield from nested.iterate_entries(nested.names)
            elif suffix == ".xmi" or (suffix in (".xml", ".json") and detect_format(self._read_head(name))):
                read_sibling, read_types = partial(self._read_sibling, name), partial(self._read_types, name)
                yield Entry(name, partial(self.read, name), read_sibling, read_types)

    def _read_sibling(self, name: str, suffix: str) -> bytes | None:
        sibling = str(PurePosixPath(name).with_suffix(suffix))
        return self.read(sibling) if sibling in self.names else None

    def _read_types(self, name: str) -> tuple[bytes, ...]:
        """Return the descriptors in the directory of `name`, or else in its nearest ancestor that has any."""
        for directory in PurePosixPath(name).parents:
            if directory in self._descriptors and (candidates := self._descriptors[directory].select_for(name)):
                return tuple(self._read_cached(str(directory / candidate)) for candidate in candidates)
        return ()


def _read_member(zip_file: zipfile.ZipFile, name: str, size: int | None = None) -> bytes:
    try:
        member = zip_file.getinfo(name)
        _check_size(name, member.file_size)
        with zip_file.open(member) as file:
            return file.read(member.file_size if size is None else size)  # bounded by the declared size
    except (*_ZIP_ERRORS, KeyError):
        raise ClinicasError(f"{name} in this zip is damaged or encrypted.") from None
