"""Build the type system for a file from its declared types, the Clinicas types and inferred types."""

import keyword
import re
import warnings
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any, cast

from cassis import TypeSystem
from cassis.typesystem import is_predefined

from clinicas import ClinicasError, Types
from clinicas_exchange.cas import type_descriptors
from clinicas_exchange.cas.type_descriptors import CUSTOM_TYPE_MARKER, TypeEntry, merge_types, read_descriptor
from clinicas_types import BUILT_IN, ENTITY_TYPES, Annotation, Feature, cassis_adapter, declare_type

Descriptors = tuple[bytes | str, ...]

_NAME = re.compile(r"[^\W\d_]\w*")
_PYTHON_TYPES = {"uima.cas.String": str, "uima.cas.Integer": int, "uima.cas.Double": float, "uima.cas.Boolean": bool}


@dataclass(frozen=True, eq=False)
class Schema:
    typesystem: TypeSystem
    descriptors: Descriptors
    types: Types
    declared: tuple[TypeEntry, ...] = ()
    inferred: tuple[TypeEntry, ...] = ()
    """Inferred from the file, with string features only. Never written to a descriptor."""

    def __reduce__(self) -> tuple[Any, ...]:
        return get_schema, (self.descriptors, self.types, self.inferred)

    @cached_property
    def names(self) -> frozenset[tuple[str, str]]:
        return type_descriptors.collect_names([*self.declared, *self.inferred])


def get_schema(descriptors: Descriptors, types: Types = (), inferred: tuple[TypeEntry, ...] = ()) -> Schema:
    """Return the cached schema for the descriptors. cassis instantiates the pipeline's `types` as their classes."""
    return _build_schema(descriptors, cast(Hashable, types), inferred)


@lru_cache(maxsize=64)
def _build_schema(descriptors: Descriptors, types: Types, inferred: tuple[TypeEntry, ...]) -> Schema:
    declared = merge_types(entry for descriptor in descriptors for entry in read_descriptor(descriptor))
    typesystem = TypeSystem()
    try:
        with warnings.catch_warnings(action="ignore"):  # duplicate or renamed features
            _create_types(typesystem, declared)
            cassis_adapter.bind_all(typesystem, _add_custom_classes(declared, types))
            _create_types(typesystem, inferred)
    except CycleError as error:
        raise ClinicasError(f"the type system cannot be used: {error.args[1][0]} is its own supertype") from None
    except (ValueError, TypeError) as error:
        raise ClinicasError(f"the type system cannot be used: {error}") from None
    cassis_adapter.use_plain_classes(typesystem)
    return Schema(typesystem, descriptors, types, declared, inferred)


def _create_types(typesystem: TypeSystem, entries: tuple[TypeEntry, ...]) -> None:
    by_name = {entry.name: entry for entry in entries if not is_predefined(entry.name)}
    parents_first = TopologicalSorter({name: [entry.parent] for name, entry in by_name.items()}).static_order()
    ordered = [by_name[name] for name in parents_first if name in by_name]
    for entry in ordered:
        for name in (*entry.name.split("."), *(feature.name for feature in entry.features)):
            if not _NAME.fullmatch(name) or name == "xmiID":
                raise ValueError(f"{name!r}, in {entry.name!r}, is not a name that UIMA allows")
        ranges = [name for feature in entry.features for name in (feature.range, feature.element or feature.range)]
        for used in (entry.parent, *ranges):
            if used not in by_name and not typesystem.contains_type(used, True):
                raise ValueError(
                    f"{entry.name} needs the type '{used}', which is not declared. "
                    "Imports are not followed: pass each file with a separate --typesystem."
                )
    for entry in ordered:
        if not typesystem.contains_type(entry.name, True):
            typesystem.create_type(entry.name, entry.parent, entry.description)
    for entry in ordered:
        owner = typesystem.get_type(entry.name)
        for feature in entry.features:
            if owner.get_feature(feature.name) is None:
                element: Any = typesystem.get_type(feature.element) if feature.element else None
                typesystem.create_feature(
                    owner, feature.name, feature.range, element, feature.description, feature.multiple_references
                )


def _add_custom_classes(declared: tuple[TypeEntry, ...], types: Types) -> Types:
    """Return `types` and a class for each custom type in `declared` that another pipeline wrote."""
    existing: Types = (Annotation, *BUILT_IN, *ENTITY_TYPES, *types)
    classes = {cls.type_name: cls for cls in existing}
    pending = [entry for entry in declared if _is_custom_type(entry)]
    for _ in range(len(pending)):  # a type may depend on a later one
        for entry in pending:
            if entry.name not in classes:
                with suppress(KeyError):
                    classes[entry.name] = _create_class(entry, classes)
    return tuple(classes.values())


def _is_custom_type(entry: TypeEntry) -> bool:
    names = [feature.name for feature in entry.features]
    has_valid_names = all(name.isidentifier() and not keyword.iskeyword(name) for name in names)
    return has_valid_names and entry.description.endswith(CUSTOM_TYPE_MARKER)


def _create_class(entry: TypeEntry, classes: dict[str, type[Annotation]]) -> type[Annotation]:
    value_types: dict[str, type] = {**_PYTHON_TYPES, **classes}
    features = []
    for feature in entry.features:
        value_type = value_types[feature.element or feature.range.removesuffix("Array")]
        features.append(Feature(feature.name, value_type, is_array=feature.range.endswith("Array")))
    description = entry.description.removesuffix(CUSTOM_TYPE_MARKER)
    return declare_type(entry.name, classes[entry.parent].lineage[0], tuple(features), description)
