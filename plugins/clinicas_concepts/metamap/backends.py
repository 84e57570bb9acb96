"""Sources of MetaMap results: saved files or a local installation."""

import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from clinicas import ClinicasError, Document, decode, read_text
from clinicas_concepts.metamap.offset_alignment import to_ascii
from clinicas_concepts.metamap.parser import Record, parse_output

_EXTENSIONS = (".json", ".xml", ".mmi", ".out")
_NO_ID = {"", "00000000", "00000000.tx", "USER"}


def _normalize_document_id(id: str) -> str:
    """Return `12` for `D:\\notes\\12.txt`, `12.txt` and `12`."""
    return PureWindowsPath(id).name.removesuffix(".txt")


class SavedFile:
    def __init__(self, path: Path) -> None:
        self._by_name: dict[str, list[Record]] = defaultdict(list)
        for record in parse_output(read_text(path), path):
            self._by_name["" if record.id in _NO_ID else _normalize_document_id(record.id)].append(record)

    def get_records(self, doc: Document) -> list[Record]:
        records = self._by_name.get(_normalize_document_id(doc.id)) or self._by_name.get("", [])
        if not records:
            doc.remark("notes with nothing under their id in MetaMap's output")
        return records


class SavedDirectory:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._files = {
            path.relative_to(directory).with_suffix("").as_posix().removesuffix(".txt"): path
            for extension in reversed(_EXTENSIONS)
            for path in directory.rglob(f"*{extension}")
        }
        if not self._files:
            raise ClinicasError(f"{directory} has no MetaMap output: expected {', '.join(_EXTENSIONS)} files")

    def get_records(self, doc: Document) -> list[Record]:
        path = self._files.get(doc.id.removesuffix(".txt")) or self._files.get(_normalize_document_id(doc.id))
        if path is None:
            raise ClinicasError(f"{self._directory} has no MetaMap output named after this note")
        return parse_output(read_text(path), path)


class Installation:
    """Runs MetaMap. The executable comes from the environment, so that a descriptor cannot run code."""

    def __init__(self, vocabularies: tuple[str, ...], disambiguate: bool, timeout: float) -> None:
        program_names = [os.environ["METAMAP"]] if os.environ.get("METAMAP") else ["metamap", "metamaplite.sh"]
        executable = next(filter(None, map(shutil.which, program_names)), None)
        if executable is None:
            raise ClinicasError(
                f"cannot find {' or '.join(program_names)}. Set the environment variable METAMAP to its path, "
                "or set the parameter `output` to saved results."
            )
        self._program = Path(executable).resolve()
        self._timeout = timeout
        sources = ",".join(vocabularies).upper()
        if "lite" in self._program.name.lower():
            self._options = ["--pipe", "--outputformat=json", *[f"--restrict_to_sources={sources}"] * bool(sources)]
        else:
            self._options = ["--silent", "--XMLn1", "--blanklines", "1000", *["-y"] * disambiguate]
            self._options += ["-R", sources] if sources else []

    def get_records(self, doc: Document) -> list[Record]:
        name = self._program.name
        try:
            result = subprocess.run(
                [self._program, *self._options],
                input=f"{to_ascii(doc.text)}\n".encode(),
                capture_output=True,
                cwd=self._program.parent,
                timeout=self._timeout,
            )
        except subprocess.TimeoutExpired:
            raise ClinicasError(f"{name} exceeded `timeout` ({self._timeout:g} s). Increase that parameter.") from None
        if result.returncode:
            # The program's output may quote the document.
            raise ClinicasError(f"{name} failed with status {result.returncode}. Are its servers running?")
        return parse_output(decode(result.stdout, name), name)
