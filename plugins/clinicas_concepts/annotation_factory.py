"""Creates annotations of any type from lexicon entries, whose table cells become feature values."""

import re
from typing import Any

from pydantic import TypeAdapter, ValidationError

from clinicas import ClinicasError, normalize_header
from clinicas_concepts.lexicon.entry import Entry
from clinicas_concepts.lexicon.lexicon import Lexicon
from clinicas_types import Annotation, Entity

_ARRAY_SEPARATOR = re.compile(r"\s*[;|]\s*")


class AnnotationFactory:
    def __init__(self, annotation_type: type[Annotation], lexicon: Lexicon, step_name: str) -> None:
        """Raise ClinicasError if a term file of `lexicon` has an invalid value for a feature of `annotation_type`."""
        self.annotation_type = annotation_type
        self._lexicon, self._step_name = lexicon, step_name
        self._is_entity = issubclass(annotation_type, Entity)
        primitives = [feature for feature in annotation_type.get_features() if not feature.is_reference]
        self._adapters = [(feature, TypeAdapter(feature.hint)) for feature in primitives]
        self._values: dict[tuple[str, ...], dict[str, Any]] = {}
        for entry in lexicon.iterate_imported_entries():
            self._parse_values(entry, dict(entry.features))

    def create_annotation(self, begin: int, end: int, entry: Entry) -> Annotation:
        key = (entry.id, *entry.features, *entry.features.values())
        if (values := self._values.get(key)) is None:
            values = self._values[key] = self._parse_values(entry, self._collect_cells(entry))
        if self._is_entity:
            values = values | {"concept": entry.create_concept(begin, end, self._step_name), "source": self._step_name}
        return self.annotation_type(begin, end, **values)

    def _collect_cells(self, entry: Entry) -> dict[str, str]:
        """Return the non-empty cells of `entry`. For an Entity, a same-named entry of another lexicon adds others."""
        entries = [entry]
        if self._is_entity and entry.lexicon != "builtin":
            names = filter(None, [entry.features.get("ingredient"), entry.name])
            entries += [
                other for name in names for other in self._lexicon.find_by_term(name) if other.lexicon != entry.lexicon
            ]
        cells = {"name": entry.name, "cui": entry.cui or "", "concept": entry.cui or entry.name}
        return cells | {column: cell for other in reversed(entries) for column, cell in other.features.items() if cell}

    def _parse_values(self, entry: Entry, cells: dict[str, str]) -> dict[str, Any]:
        values = {}
        for feature, adapter in self._adapters:
            if cell := cells.get(normalize_header(feature.name)):
                try:
                    value = tuple(filter(None, _ARRAY_SEPARATOR.split(cell))) if feature.is_array else cell
                    values[feature.name] = adapter.validate_python(value)
                except ValidationError:
                    raise ClinicasError(
                        f"{entry.lexicon}: the term '{entry.terms[0].text}' has {feature.name} '{cell}', "
                        f"but {self.annotation_type.__name__}.{feature.name} must be {feature.expected}"
                    ) from None
        return values
