"""Imports the plugins and calls their hooks. A broken installed plugin is a warning, and a broken file an error."""

import importlib.util
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import EntryPoint, distributions, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import pluggy

from clinicas.components import hooks
from clinicas.util.debug import print_debug_traceback
from clinicas.util.errors import ClinicasError
from clinicas.util.lazy_imports import enable_lazy_imports
from clinicas.util.memoize import Memo
from clinicas.util.yaml_file import enable_yaml_cache

BUILTIN_PACKAGE = "clinicas"
_ENTRY_POINT_GROUP = "clinicas"


class Plugin(NamedTuple):
    package: str
    source: EntryPoint | Path
    module: ModuleType
    components: Mapping[str, list[Any]]
    """The result of each hook, by its name. A built-in plugin's hook is called on first access."""


class PluginSet:
    """The built-in plugins, then the other installed ones, then `files`."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.warnings: list[str] = []
        self._plugins: list[Plugin] = []
        sources: list[tuple[str, EntryPoint | Path]] = [
            *_find_installed_plugins(),
            *((path.name, path) for path in files),
        ]
        for package, source in sources:
            with self.report_failure(package, source):
                module = _import_file(source) if isinstance(source, Path) else source.load()
                if package == BUILTIN_PACKAGE:
                    enable_yaml_cache(Path(str(module.__file__)).parent)
                self._plugins.append(Plugin(package, source, module, _register_hooks(module, package)))

    def __iter__(self) -> Iterator[Plugin]:
        return iter(self._plugins)

    @contextmanager
    def report_failure(self, package: str, source: EntryPoint | Path) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(source, Path):
                raise ClinicasError(f"{source}: the plugin failed to load: {error!r}") from error
            print_debug_traceback(error, f"the plugin {source.module} failed to load")
            self.warnings.append(f"the plugin {source.module} of {package} failed to load: {error!r}")


def _register_hooks(module: ModuleType, package: str) -> Mapping[str, list[Any]]:
    # One manager per plugin attributes each component to its package, and isolates failures.
    manager = pluggy.PluginManager(hooks.hookimpl.project_name)
    manager.add_hookspecs(hooks)
    manager.register(module)
    manager.check_pending()

    def call_hook(name: str) -> list[Any]:
        return [item for items in getattr(manager.hook, name)() for item in items]

    return Memo(call_hook) if package == BUILTIN_PACKAGE else {name: call_hook(name) for name in vars(manager.hook)}


def _find_installed_plugins() -> list[tuple[str, EntryPoint]]:
    """Return each plugin with its package name, sorted, since installers write entry points in different orders."""
    # Reading the name of a distribution imports the email package, so it is avoided for the built-in plugins.
    builtin = {entry_point for dist in distributions(name=BUILTIN_PACKAGE) for entry_point in dist.entry_points}
    plugins = []
    for entry_point in entry_points(group=_ENTRY_POINT_GROUP):
        if entry_point in builtin:
            enable_lazy_imports([entry_point.module])
            plugins.append((BUILTIN_PACKAGE, entry_point))
        else:
            plugins.append((entry_point.dist.name if entry_point.dist else entry_point.module, entry_point))
    return sorted(plugins, key=lambda pair: (pair[0] != BUILTIN_PACKAGE, pair[0], pair[1].name))


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"clinicas_plugin_{path.stem.replace('-', '_')}", path)
    if spec is None or spec.loader is None:
        raise ImportError("a plugin file must end in .py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
