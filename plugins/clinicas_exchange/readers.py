"""The UIMA readers. They differ only in the files that they accept; the format is detected from the content."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from pydantic import field_validator

from clinicas import ClinicasError, DataPath, Document, Many, Origin, Raw, Reader
from clinicas_exchange import archives
from clinicas_exchange.archives import Archive, Entry, detect_file_format
from clinicas_exchange.cas.type_descriptors import read_descriptor
from clinicas_exchange.ctakes import sidecar
from clinicas_exchange.document_loader import Payload, load_document
from clinicas_exchange.inception import project
from clinicas_exchange.inception.feature_mapping import FeatureRule
from clinicas_exchange.inception.reader import LayerReader, strip_xmi_suffix
from clinicas_exchange.inception.writer import LAYERS_FILE


class UimaReader(Reader):
    formats: ClassVar[tuple[str, ...]]
    """The accepted results of `detect_format`."""

    typesystem: Many[DataPath] = ()
    """The type system of the UIMA files, overriding one in their directory. Repeat it to merge several."""
    layer: Many[str] = ()
    """A layer (a UIMA type) whose annotations are mentions, by its short or full name."""
    feature: Many[str] = ()
    """The layer feature that stores a mention's value, as `concept=entityID` or `negated=polarity:NEG`."""
    annotator: Many[str] = ()
    """Whose annotations to read from an INCEpTION project: a user, or `curated`. Repeat it, in order of preference."""
    unfinished: bool = False
    """Read annotations from an INCEpTION project that are not yet marked as finished."""

    @field_validator("feature")
    @classmethod
    def _validate_features(cls, features: tuple[str, ...]) -> tuple[str, ...]:
        for option in features:
            FeatureRule.parse(option)
        return features

    @cached_property
    def _descriptors(self) -> tuple[bytes, ...]:
        provided = tuple(map(archives.read_file, self.typesystem))
        for path, descriptor in zip(self.typesystem, provided, strict=True):
            try:
                read_descriptor(descriptor)
            except ClinicasError as error:
                raise ClinicasError(f"{path}: {error}") from None
        return provided

    def can_read(self, path: Path) -> bool:
        suffix = path.suffix.lower()
        if suffix not in self.endings:
            return False
        if project.MANIFEST_PATTERN.fullmatch(path.name):
            return "zip" in self.formats
        file_format = "xmi" if suffix == ".xmi" else detect_file_format(path)
        return file_format in self.formats and (file_format != "zip" or _contains_uima_files(path))

    def get_companion_files(self, path: Path) -> Iterable[Path]:
        if project.MANIFEST_PATTERN.fullmatch(path.name):
            return [*self.typesystem, *(file for file in path.parent.rglob("*") if file != path)]
        # A JSON CAS document can have the same name as a companion file.
        candidates = archives.find_siblings(path, path.stem + sidecar.SUFFIX, LAYERS_FILE)
        companions = [file for file in candidates if file.is_file() and not detect_file_format(file)]
        companions += archives.find_siblings(path, project.INITIAL_CAS + path.suffix)
        return [*self.typesystem, *companions, *archives.find_type_systems(path)]

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        if project.MANIFEST_PATTERN.fullmatch(path.name):
            yield from self._split_project(Archive.from_directory(path.parent), path.name, path)
        elif detect_file_format(path) == "zip":
            yield from self._split_zip(Archive.from_zip(path), path)
        else:
            yield self._create_raw(name, Origin(str(path)), Entry.from_file(path))

    def _split_zip(self, archive: Archive, path: Path) -> Iterator[Raw]:
        manifests = list(filter(project.MANIFEST_PATTERN.fullmatch, archive.names))
        for manifest in manifests:
            yield from self._split_project(archive, manifest, path)
        if not manifests:
            members = (raw for name in archive.names for raw in self._split_member(archive, name, path))
            if (first := next(members, None)) is None:
                raise ClinicasError("this zip has no XMI, JSON CAS or INCEpTION project. Extract it first.")
            yield first
            yield from members

    def _split_member(self, archive: Archive, name: str, path: Path) -> Iterator[Raw]:
        """Yield the documents in the member `name`. A damaged member does not affect the others."""
        try:
            for entry in archive.iterate_entries([name]):
                if PurePosixPath(entry.name).stem != project.INITIAL_CAS:
                    yield self._create_raw(_strip_suffix(entry.name), Origin(f"{path}, {entry.name}"), entry)
        except ClinicasError as error:
            yield Raw(_strip_suffix(name), Origin(str(path)), str(error))

    def _split_project(self, archive: Archive, manifest: str, path: Path) -> Iterator[Raw]:
        selected, skipped = project.GoldSelector(self.annotator, self.unfinished).select_gold(archive, manifest)
        for annotation_set in selected:
            origin, name = Origin(f"{path}, {annotation_set.entry.name}"), strip_xmi_suffix(annotation_set.document)
            remarks = skipped if annotation_set is selected[0] else {}
            yield self._create_raw(name, origin, annotation_set.entry, has_id=True, remarks=remarks)

    def _create_raw(self, name: str, origin: Origin, entry: Entry, **fields: Any) -> Raw:
        type_systems = self._descriptors or entry.read_type_systems()
        return Raw(name, origin, Payload(entry.read(), type_systems, entry.read_sibling(sidecar.SUFFIX), **fields))

    def parse(self, raw: Raw) -> Document:
        """`raw.data` is a Payload, an error message, or a mapping of `xmi`, `typesystem` and `texts_only`."""
        payload = raw.data
        if isinstance(payload, str):
            raise ClinicasError(payload)
        if isinstance(payload, Mapping):
            provided = (payload["typesystem"],) if payload.get("typesystem") else ()
            payload = Payload(payload["xmi"], provided, has_id=True, texts_only=payload.get("texts_only", False))
        rules = list(map(FeatureRule.parse, self.feature))
        return load_document(payload, raw.id, LayerReader(self.layer, rules, self.types))


def _strip_suffix(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))


def _contains_uima_files(zip_file: Path) -> bool:
    try:
        archive = Archive.from_zip(zip_file)
        has_manifest = any(map(project.MANIFEST_PATTERN.fullmatch, archive.names))
        return has_manifest or any(archive.iterate_entries(archive.names))
    except ClinicasError:
        return True  # `split` reports the error


class XmiReader(UimaReader):
    """UIMA XMI, with or without a type system. cTAKES and INCEpTION annotations become Clinicas types."""

    name = "xmi"
    endings = (".xmi", ".xml")
    formats = ("xmi",)


class JsonCasReader(UimaReader):
    """UIMA JSON CAS."""

    name = "jsoncas"
    endings = (".json",)
    formats = ("jsoncas",)


class CtakesReader(XmiReader):
    """The XMI that cTAKES writes. It is detected without `--from`."""

    name = "ctakes"


class InceptionReader(UimaReader):
    """An INCEpTION project or document export, or any other zip of UIMA files."""

    name = "inception"
    endings = (".zip", ".xmi", ".xml", ".json")
    formats = ("zip", "xmi", "jsoncas")
