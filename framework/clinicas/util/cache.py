"""In-process and on-disk caches for data that is slow to load."""

import errno
import hashlib
import importlib.util
import logging
import mmap
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import platformdirs
import xxhash

from clinicas.util.errors import ClinicasError

PRECOMPILED_PACKAGE = "clinicas_precompiled"
"""Contains the cache files of the built-in pipelines. hatch_build.py adds it to the wheel."""

_MAX_CACHE_FILES = 8
_MAX_HASHED_BYTES = 50_000_000
"""A larger source is identified by its path, size and modification time, since hashing it would delay start-up."""
_MAX_CHECKSUM_BYTES = 500_000_000
_MIN_MAPPED_BYTES = 1 << 18
_MAX_RESOURCES = 8
_WORD_RULE_SOURCES = ("text/word-forms.txt", "text/tokenizer.py", "text/normalization.py", "text/phrase_trie.py")


def resource[**Params, Result](load: Callable[Params, Result]) -> Callable[Params, Result]:
    """Decorate `load` to cache its result by arguments, until a file that a Path argument names changes."""

    results: dict[tuple[Any, ...], Result] = {}

    @wraps(load)
    def load_shared(*args: Params.args, **kwargs: Params.kwargs) -> Result:
        key = (tuple(map(get_file_signature, find_files([args, kwargs]))), args, *kwargs.items())
        if key not in results:
            # Also evict results whose files were deleted, such as a model that the server replaced.
            for age, old_key in enumerate(reversed(list(results)), 1):
                if age >= _MAX_RESOURCES or not all(Path(name).exists() for name, *_ in old_key[0]):
                    results.pop(old_key, None)
            results[key] = load(*args, **kwargs)
        return results[key]

    return load_shared


def find_paths(value: object) -> list[Path]:
    """Return every Path in the nested dictionaries, lists and tuples of `value`."""
    if isinstance(value, Path):
        return [value]
    if isinstance(value, dict):
        return find_paths(list(value.values()))
    return [path for item in value for path in find_paths(item)] if isinstance(value, list | tuple) else []


def find_files(value: object) -> list[Path]:
    """Return the existing files that the paths in `value` name, with directories expanded recursively."""
    file_groups = [sorted(path.rglob("*")) if path.is_dir() else [path] for path in find_paths(value)]
    return [path for paths in file_groups for path in paths if path.is_file()]


def get_file_signature(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns


def compute_digest(files: Iterable[Path], prefix: bytes = b"") -> str:
    digest = hashlib.sha256(prefix)
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@cache
def word_rules() -> str:
    """Return a fingerprint of `normal_form`, `phrase_key` and `pack_trie`, for files that store their results."""
    return compute_digest(Path(__file__).parent.parent / name for name in _WORD_RULE_SOURCES)


def _get_cache_key(name: str, sources: Iterable[Path]) -> str:
    paths = find_paths(list(sources))
    for path in paths:
        if not path.exists():
            raise ClinicasError(f"{path} does not exist, but is a source of the {name} cache")
    fingerprints = [
        str(get_file_signature(path)) if path.stat().st_size > _MAX_HASHED_BYTES else _compute_checksum(path)
        for path in find_files(paths)
    ]
    source_digest = xxhash.xxh3_64_hexdigest(" ".join(fingerprints).encode(errors="replace"))
    return f"{name}-{source_digest[:12]}{word_rules()[:8]}"


def _get_cache_directory() -> Path:
    return Path(os.environ.get("CLINICAS_CACHE") or platformdirs.user_cache_dir("clinicas"))


def _get_fallback_directory(create: bool) -> Path:
    """Return this user's substitute for an unwritable cache directory. Raise OSError if others can write to it."""
    user_id = os.getuid() if os.name == "posix" else 0
    suffix = xxhash.xxh32_hexdigest(os.fsencode(_get_cache_directory().absolute()))
    directory = Path(tempfile.gettempdir(), f"clinicas-cache-{user_id}-{suffix}")
    if create:
        directory.mkdir(mode=0o700, exist_ok=True)
    status = directory.lstat()
    if os.name == "posix" and (status.st_uid != user_id or status.st_mode & 0o022):
        raise PermissionError(errno.EACCES, "another user can write to it", str(directory))
    return directory


def _compute_checksum(path: Path) -> str:
    """Return the XXH3 hash of `path` or, if reading it would delay start-up, its size."""
    if (size := path.stat().st_size) > _MAX_CHECKSUM_BYTES:
        return f"{size:x}"
    if size < _MIN_MAPPED_BYTES:
        return xxhash.xxh3_64_hexdigest(path.read_bytes())
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def _iterate_search_directories() -> Iterator[Path]:
    yield _get_cache_directory()
    if spec := importlib.util.find_spec(PRECOMPILED_PACKAGE):
        yield from map(Path, spec.submodule_search_locations or ())
    with suppress(OSError):
        yield _get_fallback_directory(create=False)


def _list_files(directory: Path, prefix: str) -> list[Path]:
    """Return the paths whose names start with `prefix`. `Path.glob` would compile a pattern for each cache."""
    try:
        return [directory / name for name in os.listdir(directory) if name.startswith(prefix)]  # noqa: PTH208
    except OSError:
        return []


def _find_cache_file(key: str) -> Path | None:
    """Return the readable file for `key` whose content matches the checksum in its extension."""
    for path in (path for directory in _iterate_search_directories() for path in _list_files(directory, f"{key}.")):
        with suppress(OSError):
            if path.suffix == f".{_compute_checksum(path)}":
                return path
            path.unlink()
    return None


def _write_cache_file(directory: Path, key: str, write: Callable[[Path], object]) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory, prefix=".clinicas-") as temp_directory:
        temp_path = Path(temp_directory, key).resolve()
        write(temp_path)
        path = temp_path.replace(directory / f"{key}.{_compute_checksum(temp_path)}")
    # Several versions are retained, since other installations may use them.
    with suppress(OSError):
        versions = directory.glob(f"{key.rpartition('-')[0]}-{'[0-9a-f]' * 20}*")
        for old_path in sorted(versions, key=lambda version: version.stat().st_mtime)[:-_MAX_CACHE_FILES]:
            old_path.unlink()
    return path


def _store_cache_file(key: str, write: Callable[[Path], object]) -> Path:
    """Write to the cache directory or, if that fails, to the fallback directory."""
    directory = _get_cache_directory()
    try:
        return _write_cache_file(directory, key, write)
    except OSError as error:
        cause = f"cannot write to the cache directory {directory} ({error.strerror})"
    advice = "Set CLINICAS_CACHE to a writable directory with free space."
    try:
        path = _write_cache_file(_get_fallback_directory(create=True), key, write)
    except OSError as error:
        raise ClinicasError(f"{cause}, or to the temporary directory ({error.strerror}). {advice}") from error
    _warn_once(f"{cause}, so {path.parent} is used. {advice}")
    return path


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("clinicas").warning("warning: %s", message)


def _log_cache_build(name: str) -> None:
    logging.getLogger("clinicas").info("Building the %s cache, which later runs reuse.", name)


def cached(name: str, sources: Iterable[Path], build: Callable[[], bytes]) -> bytes:
    """Return the result of `build`, cached on disk under `name` until `sources` or `word_rules` change.

    Every path in `sources` must exist. Include the module that defines `build`. Never cache note text.
    """
    key = _get_cache_key(name, sources)
    path = _find_cache_file(key)
    return path.read_bytes() if path else _build_cache(name, key, build)


def map_cache(name: str, sources: Iterable[Path], build: Callable[[], bytes]) -> bytes | mmap.mmap:
    """Like `cached`, for data of which a run reads only a part: a large cache file is memory-mapped."""
    key = _get_cache_key(name, sources)
    if not (path := _find_cache_file(key)):
        return _build_cache(name, key, build)
    with path.open("rb") as file:
        is_small = path.stat().st_size < _MIN_MAPPED_BYTES
        return file.read() if is_small else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _build_cache(name: str, key: str, build: Callable[[], bytes]) -> bytes:
    _log_cache_build(name)
    data = build()
    try:
        _store_cache_file(key, lambda temp_path: temp_path.write_bytes(data))
    except ClinicasError as error:
        _warn_once(str(error))
    return data


def cached_file(name: str, sources: Iterable[Path], write: Callable[[Path], None]) -> Path:
    """Like `cached`, for large data: return the path of the file that `write` creates.

    If `write` raises OSError, as on a full disk, it is called again with a path in another directory.
    """
    key = _get_cache_key(name, sources)
    if path := _find_cache_file(key):
        return path
    _log_cache_build(name)
    return _store_cache_file(key, write)
