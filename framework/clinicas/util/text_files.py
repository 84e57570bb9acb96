"""Text files in UTF-8, UTF-16 or Windows-1252, with any line endings."""

import io
from pathlib import Path
from typing import BinaryIO, TextIO

lazy from charset_normalizer import from_bytes

from clinicas.util import limits
from clinicas.util.errors import ClinicasError

_BLOCK_BYTES = 1 << 20
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a zip or Office file",
    b"\xd0\xcf\x11\xe0": "an old Word or Excel file",
    b"\x1f\x8b": "a gzip file",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}


def _detect_encoding(sample: bytes, source: object) -> str:
    for signature, file_type in _SIGNATURES.items():
        if sample.startswith(signature):
            raise ClinicasError(f"{source}: this is {file_type}, not plain text. Save it as text first.")
    matches = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, preemptive_behaviour=False)
    # Prefer the strictest encoding that decodes the sample.
    candidates = {name for match in matches for name in match.could_be_from_charset}
    encoding = next((name for name in ("utf_8", "utf_16", "cp1252") if name in candidates), None)
    if encoding is None or (encoding != "utf_16" and sample.count(0) * 50 > len(sample)):
        raise ClinicasError(f"{source}: this is a binary file, or text in an unknown encoding. Save it as UTF-8.")
    return "utf_8_sig" if encoding == "utf_8" else encoding


def decode(data: bytes, source: object) -> str:
    """Decode `data`, preserving line endings, since offsets count them. `source` names the input in errors."""
    return data.decode(_detect_encoding(data, source))


def read_text(path: Path, limit: int | None = None) -> str:
    """Return the decoded content of `path`. `limit` is the maximum size in bytes."""
    if limit is not None and (size := path.stat().st_size) > limit:
        raise ClinicasError(f"{path}: the file has {size:,} bytes, and the limit is {limit:,}")
    return decode(path.read_bytes(), path)


class _LineLimitedReader(io.TextIOWrapper):
    def __next__(self) -> str:  # type: ignore[override]
        line = self.readline(limits.LINE_CHARACTERS + 1)
        if len(line) > limits.LINE_CHARACTERS:
            raise ClinicasError(
                f"{self.name}: a line is longer than the limit of {limits.LINE_CHARACTERS:,} characters"
            )
        if not line:
            raise StopIteration
        return line


def open_text(path: Path) -> TextIO:
    """Open `path` for reading line by line. Undecodable bytes become lone surrogates."""
    file = path.open("rb")
    try:
        encoding = _detect_encoding(_read_encoding_sample(file), path)
    except ClinicasError:
        file.close()
        raise
    file.seek(0)
    return _LineLimitedReader(file, encoding, errors="surrogateescape", newline="")


def _read_encoding_sample(file: BinaryIO) -> bytes:
    """Return the first non-ASCII block of `file`, extended to a character boundary, or else the first block."""
    first_block = block = file.read(_BLOCK_BYTES)
    while block and block.isascii():
        block = file.read(_BLOCK_BYTES)
    for _ in range(_BLOCK_BYTES):
        if block[-2:].isascii() or not (extra_bytes := file.read(2)):
            break
        block += extra_bytes
    return block or first_block
