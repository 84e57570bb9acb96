"""Makes every import statement in selected packages lazy, so that unused code is not loaded."""

import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


def enable_lazy_imports(packages: Iterable[str]) -> None:
    """Apply to the modules of the top-level `packages` that are not loaded yet.

    `sys.set_lazy_imports` would also affect third-party plugins and libraries that import for side effects.
    """
    _finder.packages.update(packages)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


class _LazyImportFinder:
    def __init__(self) -> None:
        self.packages: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in self.packages else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _LazyImportLoader(name, spec.loader.path)
        return spec


class _LazyImportLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__lazy_modules__"] = _AllModules()
        super().exec_module(module)


class _AllModules:
    def __contains__(self, name: str) -> bool:
        return True


_finder = _LazyImportFinder()
