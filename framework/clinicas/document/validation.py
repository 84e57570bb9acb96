"""Validation of offsets and feature values. It runs on every `add`, so the common case has a compiled fast path."""

from collections.abc import Callable

from clinicas.util.errors import ClinicasError
from clinicas.util.memoize import Memo
from clinicas_types import Annotation, Feature


def validate_annotation(annotation: Annotation, text_length: int) -> None:
    """Raise ClinicasError if `annotation` has offsets outside `0..text_length`, or an invalid feature value."""
    begin, end = annotation.begin, annotation.end
    if type(begin) is not int or type(end) is not int or not 0 <= begin <= end <= text_length:
        raise ClinicasError(
            f"{type(annotation).__name__}({begin!r}, {end!r}) does not fit: offsets must be "
            f"Python integers with 0 <= begin <= end <= {text_length}"
        )
    if not _FAST_VALIDATORS[type(annotation)](annotation):
        for feature in annotation.get_features():
            if not feature.accepts(getattr(annotation, feature.name)):
                raise ClinicasError(f"{type(annotation).__name__}.{feature.name} must be {feature.expected}")


def _compile_validator(annotation_type: type[Annotation]) -> Callable[[Annotation], bool]:
    """Return a predicate over all features of `annotation_type`, compiled as a single expression."""
    features = annotation_type.get_features()
    allowed = {f"allowed_{feature.name}": feature.choices or feature.value_type for feature in features}
    expression = " and ".join(map(_format_condition, features)) or "True"
    validator: Callable[[Annotation], bool] = eval(f"lambda a: {expression}", allowed)
    return validator


def _format_condition(feature: Feature) -> str:
    """Return the source of a sufficient, but not necessary, condition for a valid value of `feature`."""
    value, allowed = f"a.{feature.name}", f"allowed_{feature.name}"
    if feature.is_array and (feature.choices or feature.value_type is int):
        condition = f"{value} == ()"
    elif feature.is_array:
        condition = f"{value} == () or type({value}) is tuple and {{*map(type, {value})}} == {{{allowed}}}"
    elif feature.choices:
        condition = f"{value} in {allowed}"
    else:
        condition = f"type({value}) is {allowed}" + f" and abs({value}) < 2**31" * (feature.value_type is int)
    return f"({value} is None or {condition})" if feature.optional else f"({condition})"


_FAST_VALIDATORS = Memo(_compile_validator, 1000)
