"""Replace a file or directory so that readers never see partial content."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path. The file or directory created there replaces `path`, unless the block raises."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".clinicas-") as directory:
        temp_path = Path(directory, "new").resolve()
        yield temp_path
        replace_path(temp_path, path, temp_path.with_name("replaced"))


def replace_path(temp_path: Path, path: Path, backup_path: Path) -> None:
    """Move `temp_path` to `path`, preserving the mode of `path`. A replaced directory is moved to `backup_path`."""
    if temp_path.is_file():
        with temp_path.open("r+b") as file:
            os.fsync(file.fileno())
    if path.exists():
        shutil.copymode(path, temp_path)
    if temp_path.is_dir() and path.is_dir():
        path.rename(backup_path)  # rename(2) cannot replace a non-empty directory
    try:
        temp_path.replace(path)
    except OSError:
        if backup_path.exists():
            backup_path.rename(path)
        raise
