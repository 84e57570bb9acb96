"""The import rules: layers, plugin isolation and no cycles. Lazy and function-level imports count too."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from subprocess import check_output
from sys import executable

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ("util", "text", "document", "components", "pipeline", "io", "runtime", "training", "evaluation")
"""The framework packages, lowest first. All other framework modules form the top layer."""
TYPE_SYSTEM_API = ("clinicas_types", "clinicas_types.cassis_adapter")


def find_modules():
    modules = {"clinicas_pipelines": ROOT / "pipelines/__init__.py"}
    for tier in ("typesystem", "framework", "plugins"):
        for path in (ROOT / tier).rglob("*.py"):
            parts = path.relative_to(ROOT / tier).with_suffix("").parts
            modules[".".join(parts).removesuffix(".__init__")] = path
    return modules


def parse_imports(source, package):
    """Yield `(module, name)` for each import in `source`. `name` is None if a whole module is imported."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((module, alias.name) for alias in node.names)


def find_internal_imports(importer):
    path = MODULES[importer]
    package = importer if path.name == "__init__.py" else importer.rpartition(".")[0]
    return [(module, name) for module, name in parse_imports(path.read_bytes(), package) if module in MODULES]


MODULES = find_modules()
IMPORTS = {importer: find_internal_imports(importer) for importer in MODULES}


def resolve_module(module, name):
    return f"{module}.{name}" if f"{module}.{name}" in MODULES else module


def get_top_level_package(module):
    return module.partition(".")[0]


def get_layer_index(module):
    if get_top_level_package(module) == "clinicas_types":
        return -1
    subpackage = get_top_level_package(module.partition(".")[2])
    return LAYERS.index(subpackage) if subpackage in LAYERS else len(LAYERS)


def is_import_allowed(importer, module, name):
    importer_package, imported_package = get_top_level_package(importer), get_top_level_package(module)
    if imported_package not in ("clinicas", "clinicas_types"):
        return imported_package == importer_package
    if importer_package in ("clinicas", "clinicas_types"):
        return get_layer_index(resolve_module(module, name)) <= get_layer_index(importer)
    if imported_package == "clinicas_types":
        return module in TYPE_SYSTEM_API
    if name is None:
        return module == "clinicas"
    return module.count(".") <= 1 and name in getattr(import_module(module), "__all__", ())


def test_imports_follow_the_layers():
    assert ("clinicas.util.errors", "ClinicasError") in IMPORTS["clinicas.document.document"]
    violations = [
        f"{importer} imports {module}:{name}"
        for importer, imports in IMPORTS.items()
        for module, name in imports
        if not is_import_allowed(importer, module, name)
    ]
    assert not violations, "\n".join(violations)


def test_modules_have_no_import_cycle():
    graph = {importer: {resolve_module(*target) for target in imports} for importer, imports in IMPORTS.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


@pytest.mark.parametrize(
    ("importer", "source"),
    [
        ("clinicas.util.cache", "lazy from clinicas.text import spans"),
        ("clinicas.document.document", "def render():\n    from ..components.registry import get_registry"),
        ("clinicas.io.inputs", "import clinicas"),
        ("clinicas.cli.main", "import clinicas_web"),
        ("clinicas_types.base", "from clinicas.util.errors import suggest"),
        ("clinicas_web.page", "from clinicas_text import patterns"),
        ("clinicas_web.page", "from clinicas.text.spans import merge_spans"),
        ("clinicas_web.page", "from clinicas.util import cache"),
        ("clinicas_web.page", "import clinicas.util.cache"),
        ("clinicas_web.page", "from clinicas_types.base import Array"),
    ],
)
def test_violation_is_detected(importer, source):
    [(module, name)] = parse_imports(source, importer.rpartition(".")[0])
    assert not is_import_allowed(importer, module, name)


@pytest.mark.parametrize("package", ["clinicas", *(f"clinicas.{layer}" for layer in (*LAYERS, "cli"))])
def test_lazy_exports_resolve(package):
    module = import_module(package)
    assert [name for name in getattr(module, "__all__", ()) if not hasattr(module, name)] == []


def test_importing_clinicas_loads_no_heavy_dependency():
    script = "import sys, clinicas; print(*sys.modules.keys() & {'cassis', 'numpy', 'pydantic'})"
    assert check_output([executable, "-c", script], text=True).split() == []
