"""The declaration of annotation types: a class whose typed attributes are its UIMA features."""

import copyreg
import dataclasses
import keyword
from collections.abc import Sequence
from functools import cache, wraps
from itertools import count
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Literal,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import cassis.typesystem
from cassis import Sofa

Offsets = tuple[int, int]

_CAS_ATTRIBUTES = frozenset({"sofa", "type", "xmiID"})
_METHOD_NAMES = {"get", "set", "get_features", "get_targets"}
_CLASS_ATTRIBUTES = {"lineage", "lineage_mask", "type_bit", "references"}
_RESERVED_NAMES = _CAS_ATTRIBUTES | _METHOD_NAMES | _CLASS_ATTRIBUTES | {"self", "text", "spans"}
_INT32_RANGE = range(-(2**31), 2**31)
_type_numbers = count()

set_unchecked: Any = object.__setattr__
"""Sets an attribute of an annotation without validating its name, for hot paths."""


class UnknownFeatureError(AttributeError):
    """An assignment to a feature that the annotation's type lacks. The message contains no feature values."""


@dataclasses.dataclass(frozen=True)
class Feature:
    """One declared feature. `value_type` is str, int, float, bool or an annotation class."""

    name: str
    value_type: type
    default: Any = None
    optional: bool = False
    is_array: bool = False
    choices: tuple[Any, ...] = ()

    @classmethod
    def from_hint(cls, name: str, hint: Any, default: Any) -> Feature:
        optional = get_origin(hint) is UnionType and NoneType in get_args(hint)
        if optional and len(get_args(hint)) == 2:
            hint = next(member for member in get_args(hint) if member is not NoneType)
        is_array = get_origin(hint) is Sequence
        if is_array:
            (hint,) = get_args(hint)
        choices = get_args(hint) if get_origin(hint) is Literal else ()
        value_type = type(choices[0]) if choices else hint
        is_reference = isinstance(value_type, type) and issubclass(value_type, Annotation)
        if value_type not in (str, int, float, bool) and not is_reference:
            raise TypeError(
                f"Feature '{name}' cannot be stored in a CAS. Use str, int, float, bool, a Literal, "
                "an annotation type, or a Sequence of one of these."
            )
        return cls(name, value_type, None if default is dataclasses.MISSING else default, optional, is_array, choices)

    @property
    def hint(self) -> Any:
        element_type: Any = Literal[self.choices] if self.choices else self.value_type
        return Sequence[element_type] if self.is_array else element_type

    @property
    def is_reference(self) -> bool:
        return issubclass(self.value_type, Annotation)

    @property
    def expected(self) -> str:
        element_type = " or ".join(map(repr, self.choices)) or self.value_type.__name__
        description = f"a sequence of {element_type}" if self.is_array else element_type
        return f"{description} or None" if self.optional else description

    def accepts(self, value: Any) -> bool:
        if value is None:
            return self.optional
        if self.is_array:
            if type(value) is tuple and self.value_type is str and not self.choices:  # fast path for Concept.codes
                return {str}.issuperset(map(type, value)) or all(map(self._accepts_element, value))
            return isinstance(value, tuple | list | Array) and all(map(self._accepts_element, value))
        return self._accepts_element(value)

    def _accepts_element(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        if self.value_type is int:
            return type(value) is int and value in _INT32_RANGE
        return isinstance(value, self.value_type) or (self.value_type is float and type(value) is int)


class Array(cassis.typesystem.FSArrayBase):
    """The value of a sequence feature inside a CAS: both a cassis array and a Python sequence."""

    elements: list[Any]

    def __len__(self) -> int:
        return len(self.elements)

    def __iter__(self) -> Any:
        return iter(self.elements)

    def __getitem__(self, key: Any) -> Any:
        return self.get(key) if isinstance(key, str) else self.elements[key]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Array | list | tuple) and self.elements == list(other)

    def __repr__(self) -> str:
        return repr(self.elements)

    __hash__ = object.__hash__


class _LazyReferences:
    """A descriptor that replaces itself on first access, when forward references can be resolved."""

    def __get__(self, annotation: Any, owner: Any) -> Any:
        owner.references = tuple(
            (feature.name, feature.is_array) for feature in owner.get_features() if feature.is_reference
        )
        return owner.references


def _optimize_constructor(cls: Any) -> None:
    """Replace the dataclass `__init__` of `cls` with one that bypasses `__setattr__` and stores no default value."""
    fields = dataclasses.fields(cls)
    if hasattr(cls, "__post_init__") or not all(f.init and f.default_factory is dataclasses.MISSING for f in fields):
        return
    positional = [field.name for field in fields if not field.kw_only]
    keywords = [field.name for field in fields if field.kw_only]
    parameters = ", ".join([*positional, "*", *keywords] if keywords else positional)
    # Writing to `__dict__` instead would be faster here, but CPython then reads every attribute more slowly.
    lines = [f"def __init__(_self_, {parameters}):", "_set_ = _bind_(_self_)"]
    namespace: dict[str, Any] = {"_bind_": set_unchecked.__get__}
    for field in fields:
        namespace[f"_default_{field.name}"] = getattr(cls, field.name, dataclasses.MISSING)
        condition = f"if {field.name} is not _default_{field.name}: " if field.kw_only else ""
        lines.append(f"{condition}_set_({field.name!r}, {field.name})")
    exec("\n    ".join(lines), namespace)
    constructor = namespace["__init__"]
    constructor.__defaults__, constructor.__kwdefaults__ = cls.__init__.__defaults__, cls.__init__.__kwdefaults__
    cls.__init__ = wraps(cls.__init__)(constructor)


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(dataclasses.field,))
class _DeclarativeBase(cassis.typesystem.Annotation):
    def __init_subclass__(cls, name: str | None = None) -> None:
        cls.type_name = name or f"{cls.__module__.partition('.')[0]}.type.{cls.__name__}"
        cls.lineage = tuple(base for base in cls.__mro__ if "type_name" in vars(base))
        cls.type_bit = 1 << next(_type_numbers)
        cls.lineage_mask = sum(base.type_bit for base in cls.lineage)
        cls.references = cast(Any, _LazyReferences())
        has_custom_constructor = "__init__" in vars(cls)
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=True)
        cls._assignable_names = _CAS_ATTRIBUTES.union(field.name for field in dataclasses.fields(cast(Any, cls)))
        if not has_custom_constructor:
            _optimize_constructor(cls)

    _assignable_names: ClassVar[frozenset[str]]
    type_name: ClassVar[str]
    lineage: ClassVar[tuple[Any, ...]]
    """This type and its supertypes."""
    type_bit: ClassVar[int]
    lineage_mask: ClassVar[int]
    """The `type_bit` of each type in `lineage`, for fast tests of which types a document has."""
    references: ClassVar[tuple[tuple[str, bool], ...]]
    """`(name, is_array)` for each feature whose values are annotations."""

    if not TYPE_CHECKING:  # a visible __setattr__ would stop type checkers from reporting unknown features
        type = xmiID = sofa = None  # set by cassis when the annotation is added to a CAS

        def __setattr__(self, name, value):
            if name not in self._assignable_names:
                _validate_attribute_name(self, name)
            set_unchecked(self, name, value)


def _validate_attribute_name(annotation: Any, name: str) -> None:
    """Raise UnknownFeatureError unless `name` is private, a property, or a foreign UIMA feature."""
    cls = type(annotation)
    if name.startswith("_") or name in vars(annotation) or isinstance(getattr(cls, name, None), property):
        return
    features = annotation.type.all_features if annotation.type else dataclasses.fields(cls)
    names = sorted({feature.name for feature in features} - _CAS_ATTRIBUTES)
    if name not in names:
        message = f"{cls.__name__} has no feature '{name}'. Choose from: {', '.join(names)}."
        raise UnknownFeatureError(message, name=name, obj=annotation)


class Annotation(_DeclarativeBase, name="uima.tcas.Annotation"):
    """A span of text, `text[begin:end]`. Subclass it to declare a type:

    class Smoking(Annotation):
        status: Literal["current", "former", "never"]
        packs: float | None = None
    """

    begin: int = dataclasses.field(default=0, kw_only=False)
    end: int = dataclasses.field(default=0, kw_only=False)

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def spans(self) -> Sequence[Offsets]:
        """The `(begin, end)` spans that the annotation covers."""
        return ((self.begin, self.end),)

    @property
    def text(self) -> str:
        """The covered text, with a space between discontinuous spans."""
        if self.sofa is None:
            raise ValueError(f"This {type(self).__name__} has no text until it is added to a document.")
        full_text = self.sofa.sofaString or ""
        spans = self.spans
        if len(spans) == 1:
            return full_text[spans[0][0] : spans[0][1]]
        return " ".join([full_text[begin:end] for begin, end in spans])

    @classmethod
    def get_features(cls) -> tuple[Feature, ...]:
        """Return the declared features, inherited ones first."""
        return _resolve_features(cls.lineage[0])

    def get_targets(self) -> list[Annotation]:
        """Return the annotations that the reference features point to."""
        targets: list[Annotation] = []
        for name, is_array in self.references:
            if (value := getattr(self, name)) is not None:
                targets += value if is_array else (value,)
        return targets

    def __repr__(self) -> str:
        # No covered text: a repr may be logged.
        non_default = [
            f"{feature.name}={value!r}"
            for feature in self.get_features()
            if (value := getattr(self, feature.name)) != feature.default and not feature.is_reference
        ]
        return f"{type(self).__name__}({', '.join([str(self.begin), str(self.end), *non_default])})"

    __str__ = __repr__

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: tuple(value) if type(value) is Array else value
            for name, value in vars(self).items()
            if name in self._assignable_names and name not in _CAS_ATTRIBUTES
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


@cache
def declare_type(
    name: str, parent: type[Annotation], features: tuple[Feature, ...], description: str = ""
) -> type[Annotation]:
    """Create a subtype of `parent` at run time. All of its `features` are optional."""
    for feature in features:  # the names are interpolated into generated code
        if not (feature.name.isascii() and feature.name.isidentifier()) or keyword.iskeyword(feature.name):
            raise TypeError(f"{name} cannot have a feature called {feature.name!r}: choose a single word.")
    hints = {feature.name: feature.hint | None for feature in features}
    body = {"__annotations__": hints, "__doc__": description or name, "__module__": __name__, **dict.fromkeys(hints)}
    body["_declaration"] = (name, parent, features, description)
    annotation_type = cast(type[Annotation], _DynamicType(name.rpartition(".")[2], (parent,), body, name=name))
    annotation_type.get_features()  # validates the feature names and types
    return annotation_type


class _DynamicType(type):
    """The metaclass of `declare_type` results. They are not importable, so they are pickled as their declaration."""


copyreg.pickle(_DynamicType, lambda annotation_type: (cast(Any, declare_type), vars(annotation_type)["_declaration"]))


@cache
def _resolve_features(annotation_type: type[Annotation]) -> tuple[Feature, ...]:
    fields = dataclasses.fields(annotation_type)[2:]
    if reserved_names := _RESERVED_NAMES.intersection(field.name for field in fields):
        raise TypeError(
            f"{annotation_type.__name__} cannot have a feature called '{min(reserved_names)}': choose another name."
        )
    hints = get_type_hints(annotation_type, localns={annotation_type.__name__: annotation_type, "Sofa": Sofa})
    return tuple(Feature.from_hint(field.name, hints[field.name], field.default) for field in fields)
