"""Paths of the rule coder's editable tables."""

from collections.abc import Iterable
from pathlib import Path

type Paths = tuple[Path, ...]

DATA_DIRECTORY = Path(__file__).with_name("data")


def resolve_tables(sources: Iterable[Path | str], builtin_pattern: str) -> Paths:
    """Return the paths of `sources`, with "builtin" expanded to the shipped files that match `builtin_pattern`."""
    builtin_paths = sorted(DATA_DIRECTORY.glob(builtin_pattern))
    return tuple(path for source in sources for path in ([source] if isinstance(source, Path) else builtin_paths))
