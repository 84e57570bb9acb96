"""Translates the keys of one criterion to SQL predicates on an annotation. Every value is a bound parameter."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from clinicas import ConceptInfo, Terminology, get_custom_features
from clinicas.pipeline import Alternatives, parse_feature_condition
from clinicas.util import NumberRange
from clinicas_cohorts.query import Criterion
from clinicas_types import ASSERTION_VALUES, Annotation, Assertable, Code, Measurement, Medication, Mention

_CODE_RANGE = re.compile(r"([A-Z0-9]+)(?:[-–]([A-Z0-9]+))?")
_COLUMNS = frozendict(
    {name: name for name in (*ASSERTION_VALUES, "affirmed", "text")}
    | {"concept.cui": "concept", "concept.name": "concept_name"}
)
_DEFAULTS = frozendict(
    negated="negated IS NOT TRUE",
    uncertain="uncertain IS NOT TRUE",
    conditional="conditional IS NOT TRUE",
    generic="generic IS NOT TRUE",
    subject="coalesce(subject, 'patient') = 'patient'",
)
IS_ABOUT_PATIENT = " AND ".join(_DEFAULTS[name] for name in ("uncertain", "conditional", "generic", "subject"))
IS_ACTIVE = "(features ->> 'status') NOT IN ('stopped', 'allergy')"

MACROS = r"""
CREATE MACRO format_number(number) AS regexp_replace(number, '\.0$', '');
CREATE MACRO is_within(low, high, lower_bound, upper_bound) AS low >= lower_bound AND high <= upper_bound;
CREATE MACRO get_number(features, key) AS try_cast(features ->> key AS DOUBLE);
CREATE MACRO get_midpoint(f) AS (get_number(f, 'value') + coalesce(get_number(f, 'upper'), get_number(f, 'value'))) / 2;
CREATE MACRO get_bound(f, strict, inclusive, opposite, infinity) AS CASE
    WHEN get_midpoint(f) IS NULL THEN NULL
    WHEN (f ->> 'comparator') IN (strict, inclusive) THEN infinity::DOUBLE
    WHEN (f ->> 'comparator') = opposite THEN nextafter(get_midpoint(f), -infinity::DOUBLE)
    ELSE get_midpoint(f) END;
CREATE MACRO get_elements(value) AS CASE
    WHEN json_type(value) = 'ARRAY' AND json_array_length(value) > 0 THEN value ->> '$[*]'
    WHEN json_type(value) = 'ARRAY' THEN ['']
    ELSE [value ->> '$'] END;
CREATE MACRO get_suffixes(words) AS [array_to_string(words[i:], ' ') FOR i IN range(1, len(words) + 1)];
"""
"""`get_bound` is the SQL form of `NumberRange.from_result`."""


class Parameters(dict[str, Any]):
    """The values that SQL statements refer to, by placeholder name."""

    def bind_value(self, value: object) -> str:
        name = f"p{len(self)}"
        self[name] = value
        return f"${name}"

    def bind_strings(self, values: Iterable[str]) -> str:
        return f"{self.bind_value(sorted(set(values)))}::VARCHAR[]"

    def select_used(self, statement: str) -> dict[str, Any]:
        return {name: self[name] for name in re.findall(r"\$(p\d+)", statement)}


def join_sql(operator: str, predicates: Iterable[str]) -> str:
    """Join `predicates` with AND or OR. The result is never NULL, so it can be negated."""
    joined = f" {operator} ".join(f"({predicate})" for predicate in predicates)
    return f"coalesce({joined}, false)" if joined else str(operator == "AND")


def match_values(elements: str, expected: Alternatives, parameters: Parameters) -> str:
    """Return a predicate that is true if any of `elements`, a SQL list of strings, is one of `expected`."""
    texts = parameters.bind_strings(item for item in expected if isinstance(item, str))
    tests = [f"list_contains({texts}, lower(trim(coalesce(v, ''))))"]
    tests += _match_ranges("try_cast(v AS DOUBLE)", "try_cast(v AS DOUBLE)", expected, parameters)
    return f"list_bool_or([{join_sql('OR', tests)} FOR v IN {elements}])"


def _match_ranges(low: str, high: str, expected: Alternatives, parameters: Parameters) -> list[str]:
    ranges = [map(parameters.bind_value, item) for item in expected if isinstance(item, NumberRange)]
    return [f"is_within({low}, {high}, {lower}::DOUBLE, {upper}::DOUBLE)" for lower, upper in ranges]


class PredicateBuilder:
    """Its methods raise ValueError for an unknown concept, feature or value."""

    def __init__(
        self, criterion: Criterion, annotation_type: type[Annotation], terminology: Terminology, parameters: Parameters
    ) -> None:
        self._criterion, self._type = criterion, annotation_type
        self._terminology, self._parameters = terminology, parameters

    def build_topic_predicate(self) -> str:
        """Select the annotations that the criterion is about, whatever they assert."""
        criterion, bind_value = self._criterion, self._parameters.bind_value
        if self._type is Code:
            predicates = ["code IS NOT NULL"]
            predicates += [self._match_codes(criterion.code)] if criterion.code else []
            predicates += [f"NOT {self._match_codes(criterion.exclude)}"] if criterion.exclude else []
            return join_sql("AND", predicates)
        predicates = ["is_mention" if self._type is Mention else f"type = {bind_value(self._type.__name__)}"]
        predicates += [self._match_concepts(criterion.concept)] if criterion.concept else []
        predicates += [f"NOT {self._match_concepts(criterion.exclude)}"] if criterion.exclude else []
        if self._type is Measurement and "name" in criterion.where:
            predicates.append(self._match_feature("name"))
        if self._type is Medication:
            predicates += [self._match_feature(key) for key in ("ingredient", "drug_classes") if key in criterion.where]
        return join_sql("AND", predicates)

    def build_match_predicate(self) -> str:
        """Select, among the annotations of the topic, those that meet `where` and the defaults that it omits."""
        where = self._criterion.where
        predicates = list(map(self._match_feature, where))
        if issubclass(self._type, Assertable) and "affirmed" not in where:
            overridden = {"conditional" if key == "planned" else key for key in where}
            predicates += [predicate for key, predicate in _DEFAULTS.items() if key not in overridden]
        if self._type is Medication and "status" not in where:
            predicates += [] if "historical" in where else [IS_ACTIVE, "historical IS NOT TRUE"]
        if self._criterion.sections:
            predicates.append(f"list_contains({self._parameters.bind_strings(self._criterion.sections)}, section)")
        return join_sql("AND", predicates)

    def _match_feature(self, path: str) -> str:
        expected = parse_feature_condition(self._type, path, self._criterion.where[path])
        if self._type is Measurement and path == "value":
            low, high = "get_bound(features, '<', '<=', '>', '-inf')", "get_bound(features, '>', '>=', '<', 'inf')"
            tests = _match_ranges(low, high, expected, self._parameters)
            return join_sql("OR", tests + ["get_midpoint(features) IS NULL"] * ("" in expected))
        if path in _COLUMNS:
            return match_values(f"[{_COLUMNS[path]}::VARCHAR]", expected, self._parameters)
        if self._type is Code and path in ("system", "score"):
            return match_values(f"[{path}::VARCHAR]", expected, self._parameters)
        if self._type is Code or path not in get_custom_features(self._type):
            raise ValueError(f"a cohort query cannot test {self._type.__name__}.{path}")
        key = self._parameters.bind_value(f"$.{path}")
        return match_values(f"get_elements(json_extract(features, {key}))", expected, self._parameters)

    def _match_codes(self, references: Sequence[str]) -> str:
        tests = []
        for reference in references:
            if not (match := _CODE_RANGE.fullmatch(re.sub(r"[.\s*]", "", reference.upper()))):
                raise ValueError(f"'{reference}' is not a code, or a range such as I20-I25")
            first, last = match[1], match[2] or match[1]
            if first[: len(last)] > last:
                raise ValueError(f"the range '{reference}' is not ascending")
            last += "~" if self._criterion.descendants else ""  # sorts after every character of a code
            bounds = " AND ".join(map(self._parameters.bind_value, (first, last)))
            tests.append(f"replace(upper(code), '.', '') BETWEEN {bounds}")
        return join_sql("OR", tests)

    def _match_concepts(self, references: Sequence[str]) -> str:
        members: list[ConceptInfo] = []
        for reference in references:
            if not (concepts := self._terminology.get_concept_descendants(reference, self._type)):
                raise ValueError(
                    f"no {self._type.__name__} concept is named '{reference}'. Check its spelling, its type (`has`), "
                    "and that --pipeline has its lexicon"
                )
            members += concepts if self._criterion.descendants else concepts[:1]
        bind_strings = self._parameters.bind_strings
        # A trained linker outputs corpus ids, such as D006333 or OMIM:106300.
        codes = [code for member in members for code in member.codes if code.startswith(("MSH:", "OMIM:"))]
        ids = bind_strings([*(member.id for member in members), *(code.removeprefix("MSH:") for code in codes)])
        names = bind_strings(member.names[0].lower() for member in members)
        terms = [name for member in members for name in member.names]
        tests = [
            f"concept IN (SELECT unnest({ids}))",
            f"contains(concept, '|') AND list_has_any(split(concept, '|'), {ids})",
            f"(concept IS NULL AND lower(concept_name) IN (SELECT unnest({names})))",
        ]
        if self._type is Mention and self._criterion.descendants:  # "florid CHF" has no concept, but ends in a term
            suffixes = "get_suffixes(split(text, ' ')) || get_suffixes(split(lower(text), ' '))"
            forms = bind_strings(
                term if term[1:] != term[1:].lower() and " " not in term else term.lower() for term in terms
            )
            tests.append(f"CASE WHEN is_mention AND concept IS NULL THEN list_has_any({suffixes}, {forms}) END")
        if self._type is Medication:
            labels = "split(lower(features ->> 'ingredient'), ' / ')"
            if self._criterion.descendants:
                labels = f"list_concat({labels}, [lower(c) FOR c IN features ->> '$.drug_classes[*]'])"
            lowercase_terms = bind_strings(map(str.lower, terms))
            tests.append(f"CASE WHEN type = 'Medication' THEN list_has_any({labels}, {lowercase_terms}) END")
        return join_sql("OR", tests)
