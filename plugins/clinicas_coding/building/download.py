"""Finds the official ICD-10-CM files in zip archives and directories, by their contents."""

import io
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple
from zipfile import BadZipFile, ZipFile

from lxml import etree

from clinicas import ClinicasError, limits
from clinicas.util import parse_xml
from clinicas_coding.building.addenda import Addenda
from clinicas_coding.building.tabular import Element, normalize_space

type PartName = Literal["tabular list", "alphabetic index", "external cause index", "drug table", "neoplasm table"]

_SUFFIXES = (".zip", ".xml", ".txt")
_MAX_ZIP_DEPTH = 3


class XmlPart(NamedTuple):
    source: str
    root: Element
    data_hash: int

    @property
    def year(self) -> int:
        version = normalize_space(self.root.findtext("version"))
        if not (len(version) == 4 and version.isdecimal()):
            raise ClinicasError(f"{self.source}: <version> must be a fiscal year, such as 2027")
        return int(version)


@dataclass
class Download:
    parts: dict[PartName, XmlPart] = field(default_factory=dict)
    addenda: list[Addenda] = field(default_factory=list)
    _byte_count: int = 0

    def add_paths(self, paths: Iterable[Path]) -> None:
        for path in paths:
            for file in filter(_is_candidate, sorted(path.rglob("*"))) if path.is_dir() else [path]:
                self._count_bytes(file.stat().st_size, str(file))
                self._add_file(file.read_bytes(), str(file), 0)

    def _add_file(self, data: bytes, source: str, depth: int) -> None:
        if data.startswith(b"PK"):
            for name, member in self._read_members(data, source, depth):
                self._add_file(member, f"{source}/{name}", depth + 1)
        elif b"<ICD10CM." in data[:2000]:
            self._add_xml(data, source)
        elif (addenda := Addenda.parse(data.decode(errors="replace"), source)) and addenda not in self.addenda:
            self.addenda.append(addenda)

    def _read_members(self, data: bytes, source: str, depth: int) -> Iterator[tuple[str, bytes]]:
        if depth >= _MAX_ZIP_DEPTH:
            raise ClinicasError(f"{source}: zip files are nested more than {_MAX_ZIP_DEPTH} deep")
        try:
            with ZipFile(io.BytesIO(data)) as archive:
                for member in archive.infolist():
                    if member.filename.lower().endswith(_SUFFIXES):
                        self._count_bytes(member.file_size, source)
                        yield member.filename, archive.read(member)
        except BadZipFile, zlib.error, RuntimeError:
            raise ClinicasError(f"{source}: the zip file is corrupt or encrypted. Download it again.") from None

    def _count_bytes(self, size: int, source: str) -> None:
        self._byte_count += size
        if self._byte_count > limits.CODE_BOOK_DOWNLOAD_BYTES:
            raise ClinicasError(f"{source}: the inputs exceed {limits.CODE_BOOK_DOWNLOAD_BYTES:,} bytes uncompressed")

    def _add_xml(self, data: bytes, source: str) -> None:
        try:
            part = XmlPart(source, parse_xml(data), hash(data))
        except etree.XMLSyntaxError as error:
            raise ClinicasError(f"{source}, line {error.lineno}: the XML is malformed. Download it again.") from None
        if (name := _identify_part(part.root)) and self.parts.setdefault(name, part).data_hash != part.data_hash:
            raise ClinicasError(f"{self.parts[name].source} and {source} are both the {name}. Pass only one.")


def _is_candidate(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and path.is_file()


def _identify_part(root: Element) -> PartName | None:
    if root.tag == "ICD10CM.tabular":
        return "tabular list"
    if root.tag != "ICD10CM.index":
        return None
    # The two tables have no title, only column headings.
    title = (root.findtext("indexHeading/head") or root.findtext("title") or "").lower()
    names: dict[str, PartName] = {
        "substance": "drug table",
        "neoplasm": "neoplasm table",
        "external cause": "external cause index",
        "diseases": "alphabetic index",
    }
    return next((name for keyword, name in names.items() if keyword in title), None)
