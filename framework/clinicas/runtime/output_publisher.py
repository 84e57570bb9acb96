"""Publishes the output of a run atomically, and never over data that the run cannot reproduce."""

import gzip
import hashlib
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

import orjson

from clinicas.components.formats import FileWriter, FolderWriter, UrlWriter, Writer
from clinicas.io.inputs import INPUT_DIRECTORIES_KEY, MANIFEST_SUFFIX, PARTIAL_SUFFIX
from clinicas.io.temporary_copies import GZIP_SUFFIX
from clinicas.runtime.batch_job import StoredOutput
from clinicas.runtime.checkpoint import CHECKPOINT_NAME
from clinicas.util.atomic_write import replace_path
from clinicas.util.cache import compute_digest, find_files, get_file_signature
from clinicas.util.errors import ClinicasError

_DIRECTORY_DIGEST_KEY, _FILE_DIGEST_KEY = "folder", "file"  # stored in manifests
_TEMP_NAME, _BACKUP_NAME = "draft", "replaced"
_CHECKPOINT_FILES = {CHECKPOINT_NAME + suffix for suffix in ("", "-wal", "-shm", "-journal")}
_PARTIAL_FILES = {_TEMP_NAME, _BACKUP_NAME, *_CHECKPOINT_FILES, "journal", "setup.json"}  # 0.1.0 wrote the last two

type DocumentOutputs = Iterable[StoredOutput]


@dataclass(frozen=True)
class OutputParts:
    """The `parts` argument of a writer's `finish`. It can be iterated as often as `outputs` can."""

    outputs: DocumentOutputs

    def __iter__(self) -> Iterator[bytes]:
        return (part for _, part, _, _ in self.outputs if part)


class OutputPublisher(ABC):
    writer: Writer

    def describe_writer(self) -> dict[str, Any]:
        return {"writer": self.writer.name, **self.writer.model_dump(mode="json")}

    @abstractmethod
    def validate_output(self) -> None:
        """Raise ClinicasError if publishing would overwrite data that Clinicas did not write."""

    @abstractmethod
    def create_checkpoint_directory(self) -> Path: ...

    @abstractmethod
    def publish_outputs(self, outputs: DocumentOutputs, manifest: dict[str, Any]) -> None: ...


def create_publisher(output: str | Path, writer: Writer) -> OutputPublisher:
    return UrlPublisher(str(output), writer) if isinstance(writer, UrlWriter) else PathPublisher(Path(output), writer)


class UrlPublisher(OutputPublisher):
    writer: UrlWriter

    def __init__(self, url: str, writer: UrlWriter) -> None:
        self._url, self.writer = url, writer

    def validate_output(self) -> None:
        self.writer.validate_url(self._url)

    def create_checkpoint_directory(self) -> Path:
        # The run cannot resume, so the directory is deleted with this object even after an error.
        self._temp_directory = tempfile.TemporaryDirectory(prefix="clinicas-")
        return Path(self._temp_directory.name)

    def publish_outputs(self, outputs: DocumentOutputs, manifest: dict[str, Any]) -> None:
        self.writer.finish(OutputParts(outputs), self._url, manifest)


class PathPublisher(OutputPublisher):
    def __init__(self, path: Path, writer: Writer) -> None:
        self.path, self.writer = path.resolve(), writer
        self.manifest_path = Path(f"{self.path}{MANIFEST_SUFFIX}")
        self.partial_directory = Path(f"{self.path}{PARTIAL_SUFFIX}")

    def validate_output(self) -> None:
        path = self.path
        if path.exists():
            if path.is_dir() != isinstance(self.writer, FolderWriter):
                actual, expected = ("directory", "file") if path.is_dir() else ("file", "directory")
                raise ClinicasError(f"{path} is a {actual}, but {self.writer.name} output is a {expected}")
            if path.is_dir() and (path.samefile(Path.cwd()) or not self._is_empty_or_unmodified()):
                raise ClinicasError(f"{path} is in use or contains other files. Choose a new or empty directory.")
            if path.is_file() and not self._is_empty_or_unmodified():
                raise ClinicasError(
                    f"{path} exists, and is not an unmodified output of Clinicas. Delete it, or choose another output."
                )
        if (
            self.partial_directory.is_file()
            or {entry.name for entry in self.partial_directory.glob("*")} - _PARTIAL_FILES
        ):
            raise ClinicasError(f"{self.partial_directory} is not a checkpoint. Move it, or choose another output.")

    def _is_empty_or_unmodified(self) -> bool:
        path = self.path
        with suppress(OSError, ValueError, TypeError):
            manifest = orjson.loads(self.manifest_path.read_bytes())
            if (key := _get_digest_key(path)) in manifest:
                if manifest[key] == _compute_output_digest(path):
                    return True
            elif path.is_file() and INPUT_DIRECTORIES_KEY in manifest:  # 0.1.0 stored no digest of a file
                return path.stat().st_mtime_ns <= self.manifest_path.stat().st_mtime_ns
        return not (any(path.iterdir()) if path.is_dir() else path.stat().st_size)

    def create_checkpoint_directory(self) -> Path:
        self.partial_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.partial_directory

    def publish_outputs(self, outputs: DocumentOutputs, manifest: dict[str, Any]) -> None:
        temp_path, backup_path = self.partial_directory / _TEMP_NAME, self.partial_directory / _BACKUP_NAME
        if isinstance(self.writer, FolderWriter):
            for stale_path in (temp_path, backup_path):
                shutil.rmtree(stale_path, ignore_errors=True)
            temp_path.mkdir()
            _write_files(self.writer, temp_path, outputs)
            self.writer.finish(OutputParts(outputs), temp_path)
        else:
            assert isinstance(self.writer, FileWriter)
            with temp_path.open("wb") as file:
                if self.path.suffix.lower() == GZIP_SUFFIX:
                    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as compressed_file:
                        self.writer.finish(OutputParts(outputs), cast(BinaryIO, compressed_file))
                else:
                    self.writer.finish(OutputParts(outputs), file)
        # A file is hashed first, so that it is without its manifest only briefly.
        file_digest = _compute_output_digest(temp_path) if temp_path.is_file() else None
        if self.path.exists():
            self.validate_output()  # files may have been added during the run
        self.manifest_path.unlink(missing_ok=True)
        replace_path(temp_path, self.path, backup_path)
        manifest[_get_digest_key(self.path)] = file_digest or _compute_output_digest(self.path)
        temp_path.write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
        temp_path.replace(self.manifest_path)


def _get_digest_key(path: Path) -> str:
    return _DIRECTORY_DIGEST_KEY if path.is_dir() else _FILE_DIGEST_KEY


def _compute_output_digest(path: Path) -> str:
    if path.is_file():
        return compute_digest([path])
    return hashlib.sha256(repr(list(map(get_file_signature, find_files(path)))).encode()).hexdigest()


def _write_files(writer: FolderWriter, directory: Path, outputs: DocumentOutputs) -> None:
    for number, (id, _, files, shared) in enumerate(outputs, 1):
        for name, data in shared.items():
            if not (directory / name).exists():
                (directory / name).write_bytes(data)
        stem = writer.get_file_stem(id)
        while any(map(Path.exists, paths := [directory / f"{stem}{extension}" for extension in files])):
            stem = f"{stem}~{number}"
        for path, data in zip(paths, files.values(), strict=True):
            path.write_bytes(data)
