"""Generates api.md from the signatures and docstrings of the public names: `python docs/generate_api.py`."""

import ast
import copy
import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from itertools import zip_longest
from pathlib import Path

import clinicas

PAGE_PATH = Path(__file__).with_name("api.md")
HEADER = """# API reference

The public Python names, generated from the source by `python docs/generate_api.py`. For an introduction, see
[Python](python.md) and [plugins](plugins.md). For annotators, formats and their parameters, see the
[component reference](reference.md)."""
PUBLIC_DUNDER_METHODS = ("__init__", "__call__", "__getitem__", "__iter__", "__len__", "__contains__")
MAX_VALUE_LENGTH = 80


@cache
def parse_module(module_name: str) -> ast.Module:
    """The source is parsed, not inspected, to preserve type aliases and the docstrings of attributes."""
    return ast.parse(Path(find_spec(module_name).origin).read_text("utf-8"))


def iterate_definitions(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt, str]]:
    """Yield the name, node and docstring of each definition in `body`."""
    for node, next_node in zip_longest(body, body[1:]):
        match node, next_node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef(), _:
                yield node.name, node, ast.get_docstring(node) or ""
            case (
                ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
                | ast.TypeAlias(name=ast.Name(id=name)),
                _,
            ):
                match next_node:
                    case ast.Expr(value=ast.Constant(value=str(docstring))):
                        yield name, node, inspect.cleandoc(docstring)
                    case _:
                        yield name, node, ""


def find_definition(module_name: str, name: str) -> tuple[ast.AST, str]:
    """Return the node and docstring that define `name`, following imports from `module_name`."""
    body = parse_module(module_name).body
    definitions = {key: (node, docstring) for key, node, docstring in iterate_definitions(body)}
    if name in definitions:
        return definitions[name]
    for node in body:
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            if (alias.asname or alias.name) == name:
                source = resolve_name("." * node.level + (node.module or ""), find_spec(module_name).parent)
                if source != module_name:
                    return find_definition(source, alias.name)
    submodule = parse_module(f"{module_name}.{name}")
    return submodule, ast.get_docstring(submodule) or ""


def format_signature(node: ast.AST) -> str:
    """Return the declaration of `node` without its body. A long value is elided."""
    node = copy.copy(node)
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
        node.body, node.decorator_list = [], []
        signature = ast.unparse(node).strip().removesuffix(":")
        if {"property", "cached_property"}.intersection(decorators):
            return f"{node.name}: {ast.unparse(node.returns)}"
        return "".join(f"@{name} " for name in decorators if name.endswith("method")) + signature
    if node.value and len(ast.unparse(node.value)) > MAX_VALUE_LENGTH:
        node.value = ast.Constant(...)
    return ast.unparse(node)


def render_members(body: list[ast.stmt]) -> str:
    members = {}
    for name, node, docstring in iterate_definitions(body):
        if (not name.startswith("_") or name in PUBLIC_DUNDER_METHODS) and name != "model_config":
            description = f": {' '.join(docstring.split())}" if docstring else ""
            members.setdefault(name, f"- `{format_signature(node)}`{description}")  # a getter precedes its setter
    return "\n".join(members.values())


def get_public_names() -> dict[str, list[str]]:
    """Return the public names of each module: its `__all__`. A subpackage without one is internal."""
    subpackages = [f"clinicas.{module.name}" for module in pkgutil.iter_modules(clinicas.__path__)]
    modules = map(importlib.import_module, ["clinicas", "clinicas_types", *sorted(subpackages)])
    return {module.__name__: module.__all__ for module in modules if hasattr(module, "__all__")}


def render_page() -> str:
    blocks = [HEADER]
    for module_name, names in get_public_names().items():
        blocks.append(f"## `{module_name}`")
        for name in sorted(names, key=str.casefold):
            node, docstring = find_definition(module_name, name)
            signature = "" if isinstance(node, ast.Module) else f"```python no-run\n{format_signature(node)}\n```"
            members = render_members(node.body) if isinstance(node, ast.ClassDef | ast.Module) else ""
            blocks += [f"### `{name}`", signature, docstring, members]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), "utf-8", newline="\n")
