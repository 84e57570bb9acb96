"""Pickling of a CAS. cassis classes are not picklable, and long reference chains exceed the recursion limit."""

import io
import pickle
import warnings
from functools import lru_cache
from typing import Any

from cassis import Cas, Sofa, TypeSystem
from cassis.typesystem import FeatureStructure, Type

from clinicas_types import Annotation, cassis_adapter
from clinicas_types.base import Array

_SOFA_VALUES = ("xmiID", "sofaNum", "sofaID", "sofaString", "mimeType", "sofaURI", "sofaArray")


def serialize_cas(cas: Cas, state: Any) -> tuple[tuple[Any, ...], bytes]:
    """Return the type declarations of `cas`, and a pickle of `cas` and `state`, which may refer to its structures."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump((cas.sofas, {view.sofa.sofaID: view.get_all_fs() for view in cas.views}, state))
    written_count = 0
    while pending := pickler.structures[written_count:]:
        written_count += len(pending)
        pickler.dump([(structure, _get_feature_values(structure)) for structure in pending])
    pickler.dump(None)
    return tuple(map(_describe_type, cas.typesystem.get_types())), file.getvalue()


def deserialize_cas(declarations: tuple[Any, ...], data: bytes) -> tuple[Cas, Any]:
    unpickler = _Unpickler(io.BytesIO(data), _build_typesystem(declarations))
    sofas, members, state = unpickler.load()
    for batch in iter(unpickler.load, None):
        for structure, values in batch:
            for name, value in values.items():
                setattr(structure, name, value)
    last_id = max(structure.xmiID or 0 for structure in unpickler.structures.values())
    return cassis_adapter.assemble_cas(unpickler.typesystem, sofas, members, last_id), state


def _get_feature_values(structure: Any) -> dict[str, Any]:
    names = (
        _SOFA_VALUES
        if isinstance(structure, Sofa)
        else ("xmiID", *(feature.name for feature in structure.type.all_features))
    )
    return {
        name: value for name in names if (value := getattr(structure, name, None)) is not None or name in _SOFA_VALUES
    }


class _Pickler(pickle.Pickler):
    """Writes an index instead of each feature structure. The feature values are written afterwards."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.structures: list[Any] = []
        self._indexes: dict[int, int] = {}

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, Type):
            return value.name, None, False
        if not isinstance(value, FeatureStructure | Sofa) or value.type is None:
            return None
        if id(value) not in self._indexes:
            self._indexes[id(value)] = len(self.structures)
            self.structures.append(value)
        return value.type.name, self._indexes[id(value)], isinstance(value, Array)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, typesystem: TypeSystem) -> None:
        super().__init__(file)
        self.typesystem = typesystem
        self.structures: dict[int, Any] = {}

    def persistent_load(self, pid: Any) -> Any:
        type_name, index, is_declared_array = pid
        uima_type = self.typesystem.get_type(type_name)
        if index is None:
            return uima_type
        if index not in self.structures:
            if type_name == "uima.cas.Sofa":
                self.structures[index] = cassis_adapter.create_sofa("", "")
            else:
                self.structures[index] = Array(uima_type) if is_declared_array else uima_type()
        return self.structures[index]


def _describe_type(uima_type: Type) -> tuple[Any, ...]:
    features = tuple(
        (
            cassis_adapter.get_serialized_name(feature),
            feature.rangeType.name,
            feature.elementType and feature.elementType.name,
            feature.description,
            feature.multipleReferencesAllowed,
        )
        for feature in uima_type.features
    )
    return (
        uima_type.name,
        uima_type.supertype.name,
        uima_type.description,
        features,
        cassis_adapter.get_bound_class(uima_type),
    )


@lru_cache(maxsize=16)
def _build_typesystem(declarations: tuple[Any, ...]) -> TypeSystem:
    typesystem = TypeSystem(add_document_annotation_type=False)
    for name, parent, description, _, _ in declarations:  # cassis lists a type after its parent
        typesystem.create_type(name, parent, description)
    with warnings.catch_warnings(action="ignore"):  # cassis warns about features that it renames
        for name, _, _, features, _ in declarations:
            for feature in features:
                typesystem.create_feature(name, *feature)
    classes: list[type[Annotation]] = [bound_class for *_, bound_class in declarations if bound_class]
    cassis_adapter.bind_all(typesystem, classes)
    cassis_adapter.use_plain_classes(typesystem)
    return typesystem
