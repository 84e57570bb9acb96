"""The base class for writers of an XMI directory with one shared TypeSystem.xml."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from clinicas import ClinicasError, Document, FolderWriter, Output
from clinicas_exchange.archives import TYPE_SYSTEM_SUFFIX
from clinicas_exchange.cas.loaded_cas import LoadedCas
from clinicas_exchange.cas.type_descriptors import TypeEntry, merge_types, read_descriptor, write_descriptor
from clinicas_exchange.cas.type_resolution import Schema
from clinicas_types import cassis_adapter

TYPE_SYSTEM_FILE = "TypeSystem.xml"

_DEFAULT_TYPES = b"usual"  # stored in checkpoints


class UimaDirectoryWriter(FolderWriter):
    """Each document's output declares its non-default types, and `finish` merges them."""

    supports_views = True

    @abstractmethod
    def get_default_types(self) -> Sequence[TypeEntry]: ...

    def build_output(
        self, xmi: bytes, source: LoadedCas | None, extra_types: Sequence[TypeEntry] = (), has_bound: bool = False
    ) -> Output:
        """Pass `source` if `xmi` contains its structures, and `has_bound` if it also contains Clinicas types."""
        schema = source.schema if source else None
        if extra_types or (schema and schema.declared):
            name, descriptor = _build_descriptor(schema, tuple(extra_types))
            return Output(f"{name} {_compute_digest(xmi)}".encode(), {".xmi": xmi}, {name: descriptor})
        # Omit the type system if it would declare none of the file's types.
        return Output(b"" if schema and schema.inferred and not has_bound else _DEFAULT_TYPES, {".xmi": xmi})

    def finish(self, parts: Iterable[bytes], directory: Path) -> None:
        merged, has_types = merge_types(self.get_default_types()), False
        conflicts: dict[str, bytes | None] = {}
        by_digest: dict[str, bytes] = {}
        for part in filter(None, parts):
            has_types = True
            name, _, digest = part.decode().partition(" ")
            if part != _DEFAULT_TYPES and name not in conflicts:
                entries = read_descriptor((directory / name).read_bytes())
                (directory / name).unlink()
                try:
                    merged, conflicts[name] = merge_types([*merged, *entries]), None
                except ClinicasError:
                    conflicts[name] = write_descriptor(_merge_if_compatible(entries, self.get_default_types()))
            if descriptor := conflicts.get(name):
                by_digest[digest] = descriptor
        if has_types:
            (directory / TYPE_SYSTEM_FILE).write_bytes(write_descriptor(merged))
        for path in sorted(directory.glob("*.xmi")) if by_digest else ():
            if descriptor := by_digest.get(_compute_digest(path.read_bytes())):
                path.with_suffix(TYPE_SYSTEM_SUFFIX).write_bytes(descriptor)

    def get_native_source(self, doc: Document, tool: str, is_native: Callable[[LoadedCas], bool]) -> LoadedCas | None:
        """Return the CAS of `doc` if `tool` wrote it. Otherwise warn about its foreign structures."""
        source = LoadedCas.from_document(doc)
        if source is None or is_native(source):
            return source
        unbound = [name for name, uima_type in source.types.items() if not cassis_adapter.get_bound_class(uima_type)]
        names = {name for name in unbound if not name.startswith("uima.")}
        if count := sum(structure.type.name in names for structure in source.structures):
            doc.remark(f"structures of foreign types omitted, since {tool} would reject them", count)
        return None


def _merge_if_compatible(entries: Sequence[TypeEntry], defaults: Sequence[TypeEntry]) -> Sequence[TypeEntry]:
    try:
        return merge_types([*defaults, *entries])
    except ClinicasError:
        return entries


def _compute_digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


@lru_cache(maxsize=16)
def _build_descriptor(schema: Schema | None, extra_types: tuple[TypeEntry, ...]) -> tuple[str, bytes]:
    descriptor = write_descriptor(merge_types([*(schema.declared if schema else ()), *extra_types]))
    return f"types-{_compute_digest(descriptor)}.xml", descriptor
