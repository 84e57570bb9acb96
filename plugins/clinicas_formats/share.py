"""ShARe/CLEF pipe files: `report.txt||Disease_Disorder||C0000737||344||358`, with a directory of notes."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from clinicas import ClinicasError, DataPath, Document, FolderWriter, Memo, Origin, Output, Raw, get_assertion_labels
from clinicas.document import NO_CONCEPT
from clinicas_formats.corpus_base import PRESENT, CorpusReader, has_assertions, parse_assertions, warn_omitted_types
from clinicas_formats.text import read_first_line, read_note
from clinicas_types import Offsets

_LINE = re.compile(r"([^|]+)\|\|([^|]+)\|\|(.*?)((?:\|\|[0-9]{1,9}\|\|[0-9]{1,9})+)")
_ASSERTIONS_SUFFIX = ".assertions"

type _Record = tuple[str, str, tuple[Offsets, ...]]
"""A label, a concept and spans."""


def _read_records(path: Path) -> dict[str, list[_Record]]:
    by_note: dict[str, list[_Record]] = {}
    for line_number, line in enumerate(read_note(path).splitlines(), 1):
        if match := _LINE.fullmatch(line.strip()):
            offsets = list(map(int, match[4].split("||")[1:]))
            spans = tuple(zip(offsets[::2], offsets[1::2], strict=True))
            by_note.setdefault(match[1], []).append((match[2], match[3], spans))
        elif line.strip():
            raise ClinicasError(f"{path}, line {line_number}: expected NOTE||LABEL||CUI||BEGIN||END")
    return by_note


class ShareReader(CorpusReader):
    """ShARe pipe files. Their notes are searched for in the same directory, its parent, and subdirectories of both."""

    name = "share"
    endings = (".pipe", ".pipe.txt")

    notes: DataPath | None = None
    """The directory of the notes that ShARe pipe files refer to."""

    @cached_property
    def _subdirectories(self) -> Memo[Path, list[Path]]:
        return Memo(lambda directory: list(directory.glob("*/")), 100)

    def can_read(self, path: Path) -> bool:
        return super().can_read(path) or (path.suffix == ".txt" and b"||Disease_Disorder||" in read_first_line(path))

    def get_companion_files(self, path: Path) -> Iterable[Path]:
        try:
            notes = [self._find_note(name, path) for name in _read_records(path)]
        except ClinicasError:
            notes = []
        return [path.with_suffix(_ASSERTIONS_SUFFIX), *filter(None, notes)]

    def _find_note(self, name: str, pipe_path: Path) -> Path | None:
        base, subdirectories = pipe_path.resolve().parent, self._subdirectories
        nearby = (directory for parent in (base, base.parent) for directory in (parent, *subdirectories[parent]))
        paths = (directory / re.split(r"[/\\]", name)[-1] for directory in ([self.notes] if self.notes else nearby))
        return next((path for path in paths if path.is_file() and not self.can_read(path)), None)

    def split(self, path: Path, name: str) -> Iterator[Raw]:
        assertions_path = path.with_suffix(_ASSERTIONS_SUFFIX)
        assertions = _read_records(assertions_path) if assertions_path.exists() else {}
        for note, records in _read_records(path).items():
            data = (self._find_note(note, path), records, assertions.get(note, []))
            yield Raw(note.removesuffix(".txt"), Origin(str(path)), data)

    def parse(self, raw: Raw) -> Document:
        note, records, assertions = raw.data
        if note is None:
            raise ClinicasError("note file not found. Set the directory of notes with --notes.")
        doc = Document(read_note(note), raw.id)
        values = {spans: parse_assertions(labels.split(",")) for _, labels, spans in assertions}
        for label, concept, spans in records:
            self.add_mention(doc, label, spans, concept=concept, values=values.get(spans))
        return doc


class ShareWriter(FolderWriter):
    """ShARe: NAME.txt and NAME.pipe. The format has no assertion values, so they go in NAME.assertions."""

    name = "share"

    def render(self, doc: Document) -> Output:
        concepts, assertions = [], []
        for mention in doc.mentions:
            offsets = "".join(f"||{begin}||{end}" for begin, end in mention.spans)
            concepts.append(f"||Disease_Disorder||{mention.get('concept.cui') or NO_CONCEPT}{offsets}\n")
            if has_assertions(mention):
                assertions.append(f"||Assertion||{','.join(get_assertion_labels(mention)) or PRESENT}{offsets}\n")
        if count := sum(not mention.affirmed for mention in doc.mentions):
            doc.remark(f"mentions that are not affirmed, which only the {_ASSERTIONS_SUFFIX} files show", count)
        warn_omitted_types(doc, "ShARe")
        files = {".txt": doc.text.encode(), ".pipe": "".join(concepts).encode()}
        if assertions:
            files[_ASSERTIONS_SUFFIX] = "".join(assertions).encode()
        return Output(files=files)

    def finish(self, parts: Iterable[bytes], directory: Path) -> None:
        """Prefix each line with the file name of its note, which `render` does not know."""
        for path in [*directory.glob("*.pipe"), *directory.glob(f"*{_ASSERTIONS_SUFFIX}")]:
            note = path.with_suffix(".txt").name.encode()
            path.write_bytes(b"".join(note + line for line in path.read_bytes().splitlines(keepends=True)))
