"""Copies streams and gzip files to plain files, which every reader supports."""

import gzip
import shutil
import sys
import zlib
from pathlib import Path

from clinicas.util import limits
from clinicas.util.errors import ClinicasError

STANDARD_INPUT = "-"
GZIP_SUFFIX = ".gz"

_BLOCK_BYTES = 1 << 20


def is_stream(path: Path) -> bool:
    return str(path) == STANDARD_INPUT or (path.exists() and not path.is_file() and not path.is_dir())


def copy_stream(path: Path, copy_path: Path) -> None:
    """Copy the stream `path`, since readers seek and read twice. Gzip data is decompressed."""
    with sys.stdin.buffer if str(path) == STANDARD_INPUT else path.open("rb") as stream, copy_path.open("wb") as file:
        shutil.copyfileobj(stream, file)
    with copy_path.open("rb") as file:
        is_compressed = file.read(2) == b"\x1f\x8b"
    if is_compressed:
        compressed_path = copy_path.rename(copy_path.with_suffix(GZIP_SUFFIX))
        decompress_file(compressed_path, copy_path)
        compressed_path.unlink()


def strip_gzip_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == GZIP_SUFFIX else path


def decompress_file(path: Path, output_path: Path, head_only: bool = False) -> None:
    """Decompress the gzip file `path`. With `head_only`, write only enough to detect its format."""
    max_size = max(limits.GZIP_BYTES, limits.GZIP_RATIO * path.stat().st_size)
    try:
        with gzip.open(path) as source, output_path.open("wb") as output:
            while block := source.read(_BLOCK_BYTES):
                output.write(block)
                if head_only:
                    break
                if output.tell() > max_size:
                    raise ClinicasError(f"it expands past the limit of {max_size:,} bytes. Decompress it first.")
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise ClinicasError("this is not a gzip file, or it is truncated or corrupt") from None
