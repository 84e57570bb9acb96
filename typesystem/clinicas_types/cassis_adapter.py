"""The adapter between declared types and cassis. All access to private cassis members is in this module."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import groupby, repeat
from operator import attrgetter, setitem
from types import SimpleNamespace
from typing import Any

from cassis import Cas, Sofa, TypeSystem
from cassis import typesystem as cassis_types
from cassis.cas import IdGenerator, Utf16CodepointOffsetConverter
from cassis.typesystem import FeatureStructure, Type

from clinicas_types.base import Annotation, Array, Feature, set_unchecked
from clinicas_types.builtin import BUILT_IN

INITIAL_VIEW = "_InitialView"

_PRIMITIVES = {str: "String", int: "Integer", float: "Double", bool: "Boolean"}
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Utf16Offsets(Utf16CodepointOffsetConverter):
    """Converts between code point and UTF-16 offsets, without the two tables that cassis builds per text."""

    def __init__(self, text: str | None = None) -> None:
        self._text = text

    def create_offset_mapping(self, sofa_string: str | None) -> None:
        vars(self).clear()
        self._text = sofa_string

    @cached_property
    def astral(self) -> list[int]:
        """The offsets of the characters that take two UTF-16 code units."""
        text = self._text or ""
        return [] if text.isascii() else [match.start() for match in _ASTRAL.finditer(text)]

    @cached_property
    def _astral_utf16_offsets(self) -> list[int]:
        return [offset + preceding_count for preceding_count, offset in enumerate(self.astral)]

    def python_to_external(self, idx: Any) -> Any:
        return idx and idx + bisect_left(self.astral, idx)

    def external_to_python(self, idx: Any) -> Any:
        return idx and idx - bisect_left(self._astral_utf16_offsets, idx)


def create_sofa(name: str, text: str | None) -> Sofa:
    mime_type = None if text is None else "text/plain"
    return Sofa(_get_sofa_type(), 1, 1, name, text, mime_type, None, None, Utf16Offsets(text))


@cache
def _get_sofa_type() -> Type:
    return TypeSystem().get_type("uima.cas.Sofa")


def create_cas(typesystem: TypeSystem, sofas: Iterable[Sofa]) -> Cas:
    cas = Cas(typesystem)
    for sofa in sofas:
        install_sofa(cas, sofa)
    return cas


def install_sofa(cas: Cas, sofa: Sofa) -> None:
    """Make `sofa`, which annotations may already reference, the sofa of a view of `cas`."""
    view = cas.get_view(INITIAL_VIEW) if sofa.sofaID == INITIAL_VIEW else cas.create_view(sofa.sofaID)
    placeholder = view.get_sofa()
    sofa.xmiID, sofa.sofaNum = placeholder.xmiID, placeholder.sofaNum
    cas._sofas[sofa.sofaID] = cas._views[sofa.sofaID].sofa = sofa


def get_offset_converter(sofa: Sofa) -> Utf16Offsets:
    converter = sofa._offset_converter
    return converter if isinstance(converter, Utf16Offsets) else Utf16Offsets(sofa.sofaString)


@lru_cache(maxsize=32)
def get_typesystem(extra_types: frozenset[type[Annotation]] = frozenset()) -> TypeSystem:
    """Return the shared type system of the built-in types and `extra_types`."""
    typesystem = TypeSystem()
    bind_all(typesystem, sorted(extra_types, key=lambda annotation_type: annotation_type.type_name))
    return typesystem


@lru_cache(maxsize=256)
def get_uima_type(annotation_type: type[Annotation]) -> Type:
    """Return the UIMA type for instances of `annotation_type` that are not in a CAS."""
    return bind_type(
        get_typesystem(frozenset() if annotation_type in BUILT_IN else frozenset([annotation_type])), annotation_type
    )


def bind_all(target: TypeSystem, extra_types: Iterable[type[Annotation]] = ()) -> None:
    """Bind the built-in types and `extra_types` in `target`, so that cassis instantiates their classes."""
    for annotation_type in (*BUILT_IN, *extra_types):
        bind_type(target, annotation_type)


def bind_type(target: TypeSystem, annotation_type: type[Annotation]) -> Type:
    """Declare `annotation_type` in `target`, preserving its existing features and subtypes."""
    if annotation_type is Annotation:
        return target.get_type(annotation_type.type_name)
    if target.contains_type(annotation_type.type_name, True):
        uima_type = target.get_type(annotation_type.type_name)
        if get_bound_class(uima_type) is annotation_type:
            return uima_type
    else:
        parent = annotation_type.lineage[1]
        description = " ".join((annotation_type.__doc__ or "").split())
        uima_type = target.create_type(annotation_type.type_name, bind_type(target, parent).name, description)
    for subtype in uima_type.descendants:
        bound_class = get_bound_class(subtype)
        if bound_class is None or bound_class is annotation_type or not issubclass(bound_class, annotation_type):
            subtype._constructor = partial(_construct_annotation, annotation_type, subtype)
    for feature in annotation_type.get_features():
        _declare_feature(target, uima_type, feature)
    return uima_type


def get_bound_class(uima_type: Type) -> type[Annotation] | None:
    constructor = uima_type._constructor
    return constructor.args[0] if isinstance(constructor, partial) else None


def _declare_feature(target: TypeSystem, owner: Type, feature: Feature) -> None:
    element: Any = None
    if issubclass(feature.value_type, Annotation):
        range_name = bind_type(target, feature.value_type).name
        if feature.is_array:
            range_name, element = "uima.cas.FSArray", range_name
    else:
        range_name = f"uima.cas.{_PRIMITIVES[feature.value_type]}{'Array' * feature.is_array}"
    if feature.name == "value":
        vars(target)["typecheck"] = partial(_check_types, target)
    existing = owner.get_feature(feature.name)
    if existing is None:
        target.create_feature(owner, feature.name, range_name, element)
    elif existing.rangeType.name != range_name:
        raise ValueError(
            f"{owner.name}:{feature.name} is declared both as {existing.rangeType.name} and as {range_name}"
        )


def _check_types(typesystem: TypeSystem, structure: Any) -> Any:
    """Call `TypeSystem.typecheck`, which needs the `value()` method that a feature named `value` hides."""
    proxy: Any = SimpleNamespace(type=structure.type, xmiID=structure.xmiID, value=partial(getattr, structure))
    return TypeSystem.typecheck(typesystem, proxy)


def _construct_annotation(annotation_type: type[Annotation], uima_type: Type, **values: Any) -> Annotation:
    annotation = object.__new__(annotation_type)
    defaults = {feature.name: None for feature in uima_type.all_features}
    set_unchecked(annotation, "__dict__", {**defaults, "begin": 0, "end": 0, "type": uima_type, **values})
    return annotation


def synchronize_annotations(annotations: Iterable[Annotation], target: TypeSystem) -> None:
    """Make `annotations` valid for both cassis and annotators.

    Sets their UIMA type in `target`, None for foreign features, defaults for absent ones, and arrays for sequences.
    """
    for cls, group in groupby(annotations, attrgetter("__class__")):
        uima_type, features = bind_type(target, cls), cls.get_features()
        ranges = {feature.name: feature.rangeType for feature in uima_type.all_features}
        foreign_names = ranges.keys() - {"sofa", "begin", "end", *(feature.name for feature in features)}
        arrays = [feature.name for feature in features if feature.is_array]
        required = [feature for feature in features if not (feature.optional or feature.is_array)]
        for annotation in group:
            if annotation.type is None or annotation.type.typesystem is not target:
                set_unchecked(annotation, "type", uima_type)
                set_unchecked(annotation, "xmiID", None)
            for name in arrays:
                if type(value := getattr(annotation, name)) is not Array:
                    elements = list(getattr(value, "elements", value) or ())
                    set_unchecked(annotation, name, Array(ranges[name], elements=elements))
            for feature in required:
                if getattr(annotation, feature.name) is None:
                    set_unchecked(annotation, feature.name, feature.default)
            for name in foreign_names:
                vars(annotation).setdefault(name, None)


def create_structures(uima_type: Type, ids: Sequence[int]) -> list[Any]:
    """Return an instance of `uima_type` for each of `ids`."""
    if uima_type.name == "uima.cas.Sofa":
        structures: list[Any] = [create_sofa(INITIAL_VIEW, None) for _ in ids]
    elif cassis_types.is_predefined(uima_type):  # its class has slots, and no class attributes as defaults
        structures = [uima_type() for _ in ids]
    else:
        cls: Any = get_bound_class(uima_type) or type(uima_type())
        structures = list(map(object.__new__, repeat(cls, len(ids))))
        if issubclass(cls, Annotation):
            set_values(structures, "type", repeat(uima_type))
    set_values(structures, "xmiID", ids)
    return structures


def get_setter(uima_type: Type) -> Callable[[Any, str, Any], None]:
    """Return the fastest equivalent of `setattr` for the features of `uima_type`. It does not validate names."""
    cls = get_bound_class(uima_type)
    if cls and any(isinstance(getattr(cls, feature.name, None), property) for feature in uima_type.all_features):
        return lambda annotation, name, value: setitem(annotation.__dict__, name, value)  # such as a foreign `text`
    return set_unchecked if cls else setattr


def set_values(structures: Iterable[Any], attribute: str, values: Iterable[Any]) -> None:
    """Set `attribute` of each of `structures` to the value at the same index, without validation."""
    deque(map(set_unchecked, structures, repeat(attribute), values), 0)


def get_serialized_name(feature: cassis_types.Feature) -> str:
    """Return the name of `feature` in files. cassis appends an underscore to `type` and `self`."""
    return feature.name[:-1] if feature._has_reserved_name else feature.name


def use_plain_classes(target: TypeSystem) -> None:
    """Replace the classes that cassis generates, which take 1 ms each and reject features such as `from`."""
    for uima_type in target.get_types():
        if get_bound_class(uima_type) is None:
            uima_type._constructor_fn = partial(_create_plain_class, uima_type)


def _create_plain_class(uima_type: Type) -> type:
    defaults = dict.fromkeys([feature.name for feature in uima_type.all_features])
    base: type = cassis_types.AnnotationBase if uima_type.get_feature("sofa") else FeatureStructure
    if uima_type.typesystem.is_instance_of(uima_type, Annotation.type_name):
        base, defaults["begin"], defaults["end"] = cassis_types.Annotation, 0, 0
    defaults.update(type=uima_type, xmiID=None)

    def initialize_features(self: Any, **values: Any) -> None:
        if not values.keys() <= defaults.keys():
            raise TypeError(f"{uima_type.name} has no feature '{min(values.keys() - defaults.keys())}'")
        vars(self).update(values)

    identity = {"__eq__": object.__eq__, "__hash__": object.__hash__}
    return type(uima_type.short_name, (base,), {**defaults, **identity, "__init__": initialize_features})


def assemble_cas(target: TypeSystem, sofas: Iterable[Sofa], members: Mapping[str, list[Any]], last_id: int) -> Cas:
    """Build a CAS from loaded structures, preserving ids. `members` maps view names to their indexed structures."""
    cas = Cas(target)
    for sofa in sofas:
        if sofa.sofaID != INITIAL_VIEW:
            cas.create_view(sofa.sofaID)
        view = cas._views[sofa.sofaID]
        cas._sofas[sofa.sofaID] = view.sofa = sofa
        by_type: dict[str, list[Any]] = {}
        for member in members.get(sofa.sofaID, ()):
            by_type.setdefault(member.type.name, []).append(member)
        for name, group in by_type.items():
            view.type_index[name].update(group)
    cas._xmi_id_generator = IdGenerator(last_id + 1)
    cas._sofa_num_generator = IdGenerator(max(sofa.sofaNum for sofa in cas.sofas) + 1)
    return cas
