"""Open the built-in lexicon, stored lexicons and term files as one Lexicon."""

import lzma
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import orjson

from clinicas import ClinicasError, cached_file, resource
from clinicas_concepts.lexicon import entry, store
from clinicas_concepts.lexicon.entry import Entry
from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_concepts.lexicon.store import Store, is_lexicon_file, write_store
lazy from clinicas_concepts.lexicon.importers.dispatch import read_entries

BUILTIN_LEXICON_PATH = Path(__file__).parent.parent / "data" / "disorders.jsonl.xz"


@resource
def open_lexicon(sources: tuple[Path | str, ...] = ("builtin",)) -> Lexicon:
    """Each of `sources` is `builtin`, a file from `clinicas lexicon build`, or a term file."""
    stores: list[Store] = []
    for source in sources:
        stores.append(_open_store(source, Lexicon(stores)))
    return Lexicon(stores)


def _open_store(source: Path | str, base_lexicon: Lexicon) -> Store:
    if source == "builtin":
        return _open_cached_store("builtin", BUILTIN_LEXICON_PATH, lambda: _read_packaged_entries(BUILTIN_LEXICON_PATH))
    path = Path(source)
    if not path.exists():
        raise ClinicasError(f"{path} does not exist")
    if path.name.endswith(".jsonl.xz"):
        return _open_cached_store("builtin", path, lambda: _read_packaged_entries(path), path.name.partition(".")[0])
    if not is_lexicon_file(path):
        return Store.from_entries(read_entries(path, base_lexicon), path.name)
    file_store = Store.from_path(path, path.name)
    return file_store if file_store.is_current else _open_cached_store(path.name, path, lambda: file_store)


def _read_packaged_entries(path: Path) -> Iterator[Entry]:
    with lzma.open(path) as lines:
        yield from (Entry.from_row(orjson.loads(line)) for line in lines)


def _open_cached_store(
    name: str, source: Path, get_entries: Callable[[], Iterable[Entry]], cache_name: str = "lexicon"
) -> Store:
    """Return a cached store of the entries, indexed with the current normalization rules."""
    dependencies = [source, Path(entry.__file__), Path(store.__file__)]
    return Store.from_path(cached_file(cache_name, dependencies, lambda path: write_store(path, get_entries())), name)
