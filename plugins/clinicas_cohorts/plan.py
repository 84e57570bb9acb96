"""Compiles a query to its leaf criteria and a SQL expression that combines them."""

from dataclasses import dataclass
from pathlib import Path

from clinicas import Pipeline, YamlFile, normalize_header, suggest
from clinicas.util import parse_expected_value
from clinicas_cohorts.predicates import Parameters, PredicateBuilder, join_sql, match_values
from clinicas_cohorts.query import Criterion, Query
from clinicas_types import ASSERTION_VALUES, Annotation, Code, Medication, Mention

type Keys = tuple[str | int, ...]

FIXED_COLUMNS = ("patient", "in_cohort", "notes", "first_date", "last_date")


@dataclass(frozen=True)
class Leaf:
    """A criterion on annotations, or on notes if `annotation_type` is None. The predicates are SQL."""

    index: int
    name: str
    criterion: Criterion
    annotation_type: type[Annotation] | None
    topic_predicate: str
    match_predicate: str
    note_predicate: str

    @property
    def list_key(self) -> str | None:
        """The key of the list that has the annotations in a JSON record."""
        if self.annotation_type is None:
            return None
        if issubclass(self.annotation_type, Mention):
            return "mentions"
        return "codes" if self.annotation_type is Code else "annotations"

    @property
    def uses_latest(self) -> bool:
        asks_status = not {"status", "affirmed", *ASSERTION_VALUES}.isdisjoint(self.criterion.where)
        default = "latest" if self.annotation_type is Medication and not asks_status else "any"
        return (self.criterion.occurrence or default) == "latest"


class QueryPlan:
    def __init__(self, file: YamlFile, query: Query, pipeline: Pipeline) -> None:
        self._file, self._pipeline = file, pipeline
        self.parameters = Parameters()
        self.leaves: list[Leaf] = []
        self.meta_keys: set[str] = set()
        self.has_windows = any(item.dates or item.days for item in query.iterate_criteria())
        self.membership_predicate = self._compile_criterion(query, (), [])

    def _compile_criterion(self, criterion: Criterion, keys: Keys, inherited: list[str]) -> str:
        predicates = []
        try:
            note_predicates = inherited + self._build_note_predicates(criterion)
            if criterion.type_name or not criterion.has_children:
                self.leaves.append(leaf := self._create_leaf(criterion, join_sql("AND", note_predicates)))
                predicates.append(f"result{leaf.index}.note_count >= {self.parameters.bind_value(criterion.min_notes)}")
        except ValueError as error:
            raise self._file.create_error(keys, str(error)) from None
        for key, operator, children in (("all", "AND", criterion.all), ("any", "OR", criterion.any)):
            nested = [
                self._compile_criterion(item, (*keys, key, i), note_predicates) for i, item in enumerate(children)
            ]
            predicates += [join_sql(operator, nested)] if nested else []
        if criterion.not_:
            predicates.append(f"NOT {self._compile_criterion(criterion.not_, (*keys, 'not'), note_predicates)}")
        return join_sql("AND", predicates)

    def _build_note_predicates(self, criterion: Criterion) -> list[str]:
        bind_value, predicates = self.parameters.bind_value, []
        for key, values in criterion.meta.items():
            self.meta_keys.add(key)
            is_key = f"regexp_replace(lower(k), '[^\\pL\\pN]', '', 'g') = {bind_value(normalize_header(key))}"
            elements = f"[[meta ->> k FOR k IN json_keys(meta) IF {is_key}][1]]"
            predicates.append(match_values(elements, list(map(parse_expected_value, values)), self.parameters))
        if dates := criterion.dates:
            predicates.append(f"day BETWEEN {bind_value(dates.start)} AND {bind_value(dates.until)}")
        if days := criterion.days:
            indexes = {leaf.name: leaf.index for leaf in self.leaves}
            if days.of not in indexes:
                raise ValueError(f"no earlier criterion is named '{days.of}'. {suggest(days.of, indexes)}")
            index_date = (
                f"(SELECT first_date FROM result{indexes[days.of]} AS r WHERE r.patient_key = notes.patient_key)"
            )
            predicates.append(f"day - {index_date} BETWEEN {bind_value(days.start)} AND {bind_value(days.until)}")
        return predicates

    def _create_leaf(self, criterion: Criterion, note_predicate: str) -> Leaf:
        index, name = len(self.leaves), self._select_name(criterion)
        if criterion.type_name is None:
            return Leaf(index, name, criterion, None, "false", "true", note_predicate)
        types = {cls.__name__: cls for cls in (Mention, Code, *self._pipeline.types)}
        if (annotation_type := types.get(criterion.type_name)) is None:
            raise ValueError(f"the pipeline has no type '{criterion.type_name}'. {suggest(criterion.type_name, types)}")
        builder = PredicateBuilder(criterion, annotation_type, self._pipeline.terminology, self.parameters)
        topic, match = builder.build_topic_predicate(), builder.build_match_predicate()
        return Leaf(index, name, criterion, annotation_type, topic, match, note_predicate)

    def _select_name(self, criterion: Criterion) -> str:
        used_names = {*FIXED_COLUMNS, *(leaf.name for leaf in self.leaves)}
        if criterion.name in used_names:
            raise ValueError(f"the name '{criterion.name}' is already in use")
        name = criterion.name or " or ".join(criterion.concept or criterion.code) or criterion.has or "matching notes"
        return f"{name} {len(self.leaves) + 1}" if name in used_names else name


def read_query(path: Path) -> tuple[YamlFile, Query]:
    file = YamlFile.read(path)
    return file, file.validate(Query)
