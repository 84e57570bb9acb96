"""Finds the documents in files, directories and standard input."""

import difflib
import logging
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from clinicas.components.formats import Raw, Reader
from clinicas.components.plugins import BUILTIN_PACKAGE
from clinicas.components.registry import Registry, get_registry
from clinicas.document.document import Document, Origin
from clinicas.io.duplicate_ids import DUPLICATE_ID_WARNING, DuplicateIdDetector
from clinicas.io.format_selection import create_format, find_competing_formats, warn_of_shadowed_format
from clinicas.io.run_statistics import format_failure
from clinicas.io.temporary_copies import copy_stream, decompress_file, is_stream, strip_gzip_suffix
from clinicas.util.cache import compute_digest
from clinicas.util.debug import print_debug_traceback
from clinicas.util.errors import ClinicasError, describe_error, suggest
from clinicas.util.tables import MissingColumnError
from clinicas.util.urls import is_url, redact_url
from clinicas_types import BUILT_IN, Annotation

type InputItem = tuple[str, Raw]
"""A reader's name and one unparsed document. If the name is empty, `Raw.data` is the error from reading the file."""

# Stored with outputs: do not change.
MANIFEST_SUFFIX = ".manifest.json"
PARTIAL_SUFFIX = ".partial"
INPUT_DIRECTORIES_KEY = "folders_read"

TEXT_READER = "text"
_STREAM_LABEL = "standard input"
_STRUCTURED_EXTENSIONS = (".json", ".xml", ".html", ".htm")
_IGNORED_NAME = re.compile(rf"(?i)\..*|~\$.*|__macosx|thumbs\.db|desktop\.ini|.*({MANIFEST_SUFFIX}|{PARTIAL_SUFFIX})")


@dataclass(frozen=True)
class InputParser:
    readers: Mapping[str, Reader]
    registry: Registry

    def parse(self, item: InputItem) -> Document:
        """Return the Document for `item`. If parsing fails, its `error` is set."""
        reader, raw = item
        if not reader:
            return Document.from_error(raw.id, raw.data, raw.origin)
        try:
            doc = self.registry.extract_text(self.readers[reader].parse(raw))
        except Exception as error:
            print_debug_traceback(error, f"reader '{reader}' failed on {raw.origin}")
            return Document.from_error(raw.id, describe_error(error), raw.origin)
        doc.origin = raw.origin
        return doc


class InputFile(NamedTuple):
    path: str
    """The file path, or a label for `source`."""
    name: str
    reader: str
    source: Any = None
    """For an input that is not a regular file: a URL, an object, or the Path of a stream's copy."""


class Inputs:
    """The files to read, each with its reader."""

    def __init__(
        self,
        paths: Sequence[object],
        format: str | None = None,
        options: Mapping[str, Any] | None = None,
        types: Sequence[type[Annotation]] = (),
        registry: Registry | None = None,
    ) -> None:
        registry = registry or get_registry()
        types = [*(cls for cls in registry.types if cls not in BUILT_IN), *types]
        reader_classes = [registry.readers.get(format)] if format else list(registry.readers)
        # A reader that inspects files takes precedence over one that matches only the file extension.
        reader_classes.sort(key=lambda cls: cls.can_read is Reader.can_read)
        self._readers = {cls.name: _create_reader(cls, options or {}, types, registry) for cls in reader_classes}
        self._default_reader = reader_classes[0].name if format else TEXT_READER
        self._has_explicit_format = format is not None
        self.parser = InputParser(self._readers, registry)
        self.started_file_count = self.line_number = 0
        self.directories: list[str] = []
        files = [file for path in paths for file in self._find_inputs(path)]
        companion_paths = {
            other
            for file in files
            if file.reader and file.source is None
            for other in self._readers[file.reader].get_companion_files(Path(file.path))
        }
        self._companion_paths = set(map(Path.resolve, companion_paths))
        if self._companion_paths:
            files = [file for file in files if Path(file.path).resolve() not in self._companion_paths]
        self.files = [file for file in files if file.reader]
        self.warnings = Counter(_describe_skipped_file(file) for file in files if not file.reader)
        if not self.files:
            extensions = sorted({extension for reader in self._readers.values() for extension in reader.endings})
            raise ClinicasError(
                f"no documents found in {', '.join(map(str, paths))}. Files in a directory are selected by "
                f"file extension ({', '.join(extensions)}); `--from text` reads all files."
            )
        for reader in self.active_readers.values() if format is None else ():
            for cls in find_competing_formats(registry.readers, type(reader)):
                competitor = create_format(cls, options or {}, types)
                file_paths = (Path(file.path) for file in self._regular_files if file.reader == reader.name)
                if path := next((path for path in file_paths if _can_read(competitor.can_read, path)), None):
                    warn_of_shadowed_format(registry.readers, type(reader), cls, path, "--from")

    @cached_property
    def _temp_directory(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="clinicas-")

    def _find_inputs(self, source: Any) -> Iterable[InputFile]:
        if isinstance(source, str | os.PathLike) and not is_url(source):
            return self._find_files(Path(source))
        label = redact_url(source) if is_url(source) else type(source).__name__
        for name, reader in self._readers.items():
            if reader.can_read_source(source):
                return [InputFile(label, label, name, source)]
        raise ClinicasError(f"{label}: no reader supports this input. Pass a file, a database URL or a DataFrame.")

    def _find_files(self, path: Path) -> Iterator[InputFile]:
        if is_stream(path):
            yield self._read_stream(path)
        elif path.is_dir():
            self.directories.append(str(path.resolve()))
            default_reader = TEXT_READER if self._has_explicit_format and self._default_reader == TEXT_READER else ""
            for prefix, file in _walk_directory(path, self.directories[-1]):
                name = prefix + strip_gzip_suffix(file).stem
                yield InputFile(str(file), name, self._select_reader(file) or default_reader)
        elif path.is_file():
            reader, suffix = self._select_reader(path), strip_gzip_suffix(path).suffix
            if not (reader or self._has_explicit_format) and suffix.lower() in _STRUCTURED_EXTENSIONS:
                raise ClinicasError(
                    f"{path}: no reader supports this {suffix} file. "
                    "Pass `--from json` if it has JSON records, or `--from text` if it is one note."
                )
            yield InputFile(str(path), strip_gzip_suffix(path).stem, reader or self._default_reader)
        else:
            similar = difflib.get_close_matches(path.name, [other.name for other in path.parent.glob("*")], n=1)
            raise ClinicasError(f"{path} does not exist." + (f" Did you mean '{similar[0]}'?" if similar else ""))

    def _read_stream(self, path: Path) -> InputFile:
        copy_path = Path(tempfile.mkdtemp(dir=self._temp_directory.name), _STREAM_LABEL)
        copy_stream(path, copy_path)
        names = (name for name, reader in self._readers.items() if _can_read(reader.can_read_stream, copy_path))
        return InputFile(_STREAM_LABEL, "stdin", next(names, self._default_reader), copy_path)

    def _select_reader(self, path: Path) -> str | None:
        if (inner_path := strip_gzip_suffix(path)) is path:
            return self._find_reader(path)
        with tempfile.TemporaryDirectory() as directory:
            head_path = Path(directory, inner_path.name)
            with suppress(OSError, ClinicasError):  # reported when the file is split
                decompress_file(path, head_path, head_only=True)
            return self._find_reader(head_path)

    def _find_reader(self, path: Path) -> str | None:
        return next((name for name, reader in self._readers.items() if _can_read(reader.can_read, path)), None)

    @property
    def _regular_files(self) -> Iterator[InputFile]:
        return (file for file in self.files if file.source is None)

    @property
    def active_readers(self) -> dict[str, Reader]:
        return {file.reader: self._readers[file.reader] for file in self.files}

    @property
    def supported_options(self) -> set[str]:
        return {option for reader in self.active_readers.values() for option in reader.get_parameters()}

    @property
    def source_paths(self) -> Iterator[Path]:
        return chain((Path(file.path) for file in self._regular_files), sorted(self._companion_paths))

    @property
    def has_stream(self) -> bool:
        """Whether an input, such as a pipe or a query, cannot be read again with the same result."""
        return any(file.source is not None for file in self.files)

    def check_not_overwritten(self, output: Path, other_paths: Iterable[Path] = ()) -> None:
        for source in chain(self.source_paths, other_paths) if output.exists() else ():
            if source.exists() and (source.samefile(output) or source.resolve().is_relative_to(output.resolve())):
                raise ClinicasError(f"the output {output} would overwrite the input {source}. Choose another path.")

    def compute_digest(self) -> str:
        """Return a digest of the names and contents of the files."""
        names = "\n".join(file.name for file in self.files).encode(errors="replace")
        readable_paths = (path for path in self.source_paths if path.is_file() and os.access(path, os.R_OK))
        return compute_digest(readable_paths, names)

    def __iter__(self) -> Iterator[InputItem]:
        for self.started_file_count, file in enumerate(self.files, 1):  # noqa: B020
            has_started = False
            try:
                for raw in self._split_file(file):
                    has_started, self.line_number = True, raw.origin.line or 0
                    yield file.reader, raw
            except Exception as error:
                cause = describe_error(error)
                if len(self.files) == 1 and not has_started:
                    raise ClinicasError(cause if Path(file.path).name in cause else f"{file.path}: {cause}") from error
                print_debug_traceback(error, f"reader '{file.reader}' failed on {file.path}")
                yield "", Raw(file.name, Origin(file.path), cause + " The rest of the file was not read." * has_started)

    def _split_file(self, file: InputFile) -> Iterator[Raw]:
        reader, path = self._readers[file.reader], Path(file.path)
        if isinstance(file.source, Path):
            yield from _split_copy(reader, file.source, file)
        elif file.source is not None:
            yield from reader.split_source(file.source, file.path)
        elif (inner_path := strip_gzip_suffix(path)) != path:
            with tempfile.TemporaryDirectory(prefix="clinicas-") as directory:
                copy_path = Path(directory, inner_path.name)
                decompress_file(path, copy_path)
                yield from _split_copy(reader, copy_path, file)
        else:
            yield from reader.split(path, file.name)


def _create_reader(
    cls: type[Reader], options: Mapping[str, Any], types: Sequence[type[Annotation]], registry: Registry
) -> Reader:
    """Like `create_format`. Building a validator is slow, so a built-in reader without options is not validated."""
    is_builtin = (cls, BUILTIN_PACKAGE) in registry.readers.entries[cls.name]
    has_valid_types = all(isinstance(item, type) and issubclass(item, Annotation) for item in types)
    if is_builtin and has_valid_types and options.keys().isdisjoint(cls.get_parameters()):
        return cls.model_construct(types=tuple(types))
    return create_format(cls, options, types)


def _split_copy(reader: Reader, copy_path: Path, file: InputFile) -> Iterator[Raw]:
    """Split a temporary copy of `file`. Origins and errors name `file` itself."""
    try:
        for raw in reader.split(copy_path, file.name):
            yield raw._replace(origin=raw.origin._replace(file=file.path))
    except ClinicasError as error:
        advice = " If it is one note, pass `--from text`." * (
            file.source is not None and type(error) is MissingColumnError
        )
        raise ClinicasError(str(error).replace(str(copy_path), file.path) + advice) from error


def _can_read(predicate: Callable[[Path], bool], path: Path) -> bool:
    try:
        return predicate(path)
    except OSError, ClinicasError:  # an unreadable file is reported when it is split
        return False


def _describe_skipped_file(file: InputFile) -> str:
    return f"files skipped because no reader supports their extension: {Path(file.path).suffix or 'none'}"


def _walk_directory(directory: Path, root: str, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Yield the files under `directory` in name order, except system files and outputs of runs on `root`.

    Each is preceded by its relative directory, such as `2024/may/`.
    """
    entries = {entry.name: entry for entry in os.scandir(directory)}
    for name, entry in sorted(entries.items()):
        is_output = name + MANIFEST_SUFFIX in entries and root in _read_input_directories(entry.path)
        if is_output or _IGNORED_NAME.fullmatch(name):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk_directory(Path(entry), root, f"{prefix}{name}/")
        else:
            yield prefix, Path(entry)


def _read_input_directories(output: str) -> list[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return list(orjson.loads(Path(output + MANIFEST_SUFFIX).read_bytes())[INPUT_DIRECTORIES_KEY])
    return []


def read(
    *paths: Any,
    format: str | None = None,
    types: Sequence[type[Annotation]] = (),
    keep_going: bool = False,
    **options: Any,
) -> Iterator[Document]:
    """Yield the documents in `paths`: files, directories, database URLs, pandas DataFrames, or iterables of them.

    `options` are reader parameters, such as `text_column`. `format` names the reader. `types` are custom types to read.
    An unreadable document raises ClinicasError or, if `keep_going` is true, is yielded with its `error` set.
    """
    all_paths = [path for group in paths for path in (group if _is_collection(group) else [group])]
    inputs = Inputs(all_paths, format, options, types)
    for option in options.keys() - inputs.supported_options:
        raise ClinicasError(f"this input has no option '{option}'. {suggest(option, inputs.supported_options)}")
    detector, has_duplicate = DuplicateIdDetector(), False
    for doc in map(inputs.parser.parse, inputs):
        if doc.error and not keep_going:
            raise ClinicasError(f"{format_failure(doc)} (With keep_going=True, read() continues after such documents.)")
        if not has_duplicate and (has_duplicate := detector.add_id(doc.id)):
            logging.getLogger("clinicas").warning("note: there are %s (first at %s)", DUPLICATE_ID_WARNING, doc.origin)
        yield doc


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str) and not hasattr(value, "columns")
