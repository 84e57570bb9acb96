"""The file format of built-in and built code books: gzipped text with keys and values on alternate lines.

That is the fastest text format to load. Codes are upper case, and every other key is lower case.
"""

import gzip
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from clinicas import ClinicasError
from clinicas.util import write_atomically

BOOK_DIRECTORY = Path(__file__).with_name("books")
FORMAT_VERSION = 1
_SIGNATURE = "clinicas code book"
_DECODING_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error, ValueError)


def is_book_file(path: Path) -> bool:
    with suppress(*_DECODING_ERRORS), gzip.open(path) as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE.encode()
    return False


def read_book_file(path: Path) -> dict[str, str]:
    try:
        lines = gzip.decompress(path.read_bytes()).decode().split("\n")
        if (version := int(lines[1])) > FORMAT_VERSION:
            raise ClinicasError(f"{path}: the code book has format version {version}. Upgrade Clinicas.")
        return dict(zip(lines[2::2], lines[3::2], strict=True))
    except _DECODING_ERRORS:
        raise ClinicasError(f"{path}: the code book is corrupt. Run `clinicas codebook build` again.") from None


def write_book_file(path: Path, table: Mapping[str, str]) -> None:
    text = "\n".join([_SIGNATURE, str(FORMAT_VERSION), *[line for pair in table.items() for line in pair]])
    with write_atomically(path) as temp_path:
        temp_path.write_bytes(gzip.compress(text.encode(), mtime=0))
