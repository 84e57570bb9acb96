"""The components of the installed plugins. A broken or conflicting plugin affects only pipelines that use it."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from clinicas.components.annotator import Annotator
from clinicas.components.extraction import TextExtractor, apply_extractors
from clinicas.components.formats import Reader, Writer
from clinicas.components.plugins import BUILTIN_PACKAGE, PluginSet
from clinicas.document.document import Document
from clinicas.util.cache import cached
from clinicas.util.errors import ClinicasError, suggest
from clinicas_types import BUILT_IN, Annotation


class Entry[Item](NamedTuple):
    item: Item
    package: str


class ComponentRegistry[Item]:
    """The components of one category, by name, imported on first use. `package:name` resolves a name conflict."""

    def __init__(
        self,
        category: str,
        plugins: PluginSet,
        get_item_name: Callable[[Item], str] = attrgetter("name"),
        builtin_items: Iterable[Item] = (),
    ) -> None:
        self.category = category
        self._hook_name = f"clinicas_{category}s"
        self._plugins = plugins
        self._get_item_name = get_item_name
        self._builtin_items = builtin_items

    @cached_property
    def entries(self) -> dict[str, list[Entry[Item]]]:
        entries = {self._get_item_name(item): [Entry(item, BUILTIN_PACKAGE)] for item in self._builtin_items}
        for plugin in self._plugins:
            with self._plugins.report_failure(plugin.package, plugin.source):
                for item in plugin.components[self._hook_name]:
                    self._add_entry(entries.setdefault(self._get_item_name(item), []), Entry(item, plugin.package))
        return entries

    def _add_entry(self, entries: list[Entry[Item]], new_entry: Entry[Item]) -> None:
        item, package = new_entry
        if any(entry.item == item for entry in entries):
            return
        if entries:
            name = self._get_item_name(item)
            self._plugins.warnings.append(
                f"{package} and {entries[0].package} both have the {self.category} '{name}'. "
                f"Write '{package}:{name}' to choose that of {package}."
            )
        entries.append(new_entry)

    def get(self, name: str) -> Item:
        package, _, unqualified_name = name.rpartition(":")
        matches = [entry for entry in self.entries.get(unqualified_name, ()) if package in ("", entry.package)]
        if not matches:
            notes = "".join(f"\nNote: {warning}" for warning in self._plugins.warnings)
            raise ClinicasError(f"unknown {self.category} '{name}'. {suggest(name, self.entries)}{notes}")
        # Installing a plugin never changes what a built-in name means.
        if len(matches) > 1 and matches[0].package != BUILTIN_PACKAGE:
            choices = " or ".join(f"'{entry.package}:{unqualified_name}'" for entry in matches)
            raise ClinicasError(f"several plugins have the {self.category} '{unqualified_name}'. Write {choices}.")
        return matches[0].item

    def get_name(self, item: Item) -> str:
        """Return the name for which `get` returns `item`."""
        name = self._get_item_name(item)
        entries = self.entries.get(name, [])
        package = next((entry.package for entry in entries if entry.item == item), BUILTIN_PACKAGE)
        return name if len(entries) < 2 or package == BUILTIN_PACKAGE else f"{package}:{name}"

    def find_by_extension(self, path: Path) -> Item | None:
        """Return the first reader or writer that declares the file extension of `path`."""
        return next((item for item in self if path.name.lower().endswith(getattr(item, "endings", ()))), None)

    @cached_property
    def items(self) -> list[Item]:
        """The first component of each name."""
        return [entries[0].item for entries in self.entries.values()]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)


class AnnotatorRegistry(ComponentRegistry[type[Annotator]]):
    """Finds a built-in annotator in a cached index, so that a pipeline imports only the annotators that it uses."""

    @cached_property
    def _builtin_references(self) -> dict[str, str]:
        """`plugin:Class` by annotator name."""
        plugins = [plugin for plugin in self._plugins if plugin.package == BUILTIN_PACKAGE]

        def build_index() -> bytes:
            pairs = ((plugin.module, cls) for plugin in plugins for cls in plugin.components[self._hook_name])
            return orjson.dumps({cls.name: f"{module.__name__}:{cls.__name__}" for module, cls in pairs})

        sources = [Path(__file__), *(Path(str(plugin.module.__file__)) for plugin in plugins)]
        return dict(orjson.loads(cached("annotators", sources, build_index)))

    def get(self, name: str) -> type[Annotator]:
        reference = self._builtin_references.get(name)
        return pkgutil.resolve_name(reference) if reference else super().get(name)

    def get_name(self, item: type[Annotator]) -> str:
        return item.name if self.is_builtin(item) else super().get_name(item)

    def is_builtin(self, item: type[Annotator]) -> bool:
        return getattr(item, "name", None) in self._builtin_references and self.get(item.name) is item


class Registry:
    def __init__(self, plugin_files: Iterable[Path] = ()) -> None:
        self.plugin_files = tuple(plugin_files)
        plugins = self._plugins = PluginSet(self.plugin_files)
        self.packages = list(dict.fromkeys(plugin.package for plugin in plugins if not isinstance(plugin.source, Path)))
        self.annotators = AnnotatorRegistry("annotator", plugins)
        self.types = ComponentRegistry[type[Annotation]]("type", plugins, attrgetter("__name__"), BUILT_IN)
        self.readers = ComponentRegistry[type[Reader]]("reader", plugins)
        self.extractors = ComponentRegistry[type[TextExtractor]]("extractor", plugins)
        self.writers = ComponentRegistry[type[Writer]]("writer", plugins)
        self.pipelines = ComponentRegistry[Path]("pipeline", plugins, attrgetter("stem"))
        self.commands = ComponentRegistry[Callable[..., object]](
            "command", plugins, lambda item: item.__name__.replace("_", "-")
        )

    @property
    def warnings(self) -> list[str]:
        """The load failures, and the name conflicts in the categories that have been used."""
        return self._plugins.warnings

    @property
    def has_external_plugins(self) -> bool:
        """Whether a plugin other than the built-in ones is loaded."""
        return any(plugin.package != BUILTIN_PACKAGE for plugin in self._plugins)

    @property
    def component_registries(self) -> list[ComponentRegistry[Any]]:
        return [self.pipelines, self.annotators, self.readers, self.extractors, self.writers, self.types, self.commands]

    def extract_text(self, doc: Document) -> Document:
        """Return `doc`, or a copy with plain text if it has markup and no annotations with offsets."""
        return apply_extractors(doc, self.extractors.items)

    def __reduce__(self) -> tuple[Any, ...]:
        return get_registry, self.plugin_files


_get_cached_registry = lru_cache(maxsize=8)(Registry)


def get_registry(*plugin_files: str | Path) -> Registry:
    """Return the cached registry of the installed plugins and `plugin_files`."""
    return _get_cached_registry(tuple(Path(file).resolve() for file in plugin_files))
