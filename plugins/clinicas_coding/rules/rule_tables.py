"""The tables of clinical rules. Their codes belong to ICD-10-CM or to the active code book."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from clinicas import Memo, cached, resource, suggest
from clinicas.util import read_rows
from clinicas_coding.code_book import ICD10, CodeBook, load_code_book
from clinicas_coding.code_ranges import CodeSet, CodeSetIndex, sort_bounds
from clinicas_coding.data_files import Paths

_ATTRIBUTES = (
    *("chronic", "maintained", "status", "allergy", "event", "curable", "passing", "operation", "encounter"),
    *("infection", "nonspecific", "terse", "shown", "siteless", "incidental", "pregnancy", "newborn", "unlisted"),
    "underlying",
)
_CACHE_SOURCES = Path(__file__), Path(__file__).parents[1] / "code_ranges.py"
_OPTIONAL_COMBINATION_COLUMNS = ("with", "unless", "says", "drops", "system", "note")


class CodeReference(NamedTuple):
    """A code and its ICD-10-CM equivalent, which the rule tables refer to."""

    code: str
    icd10: str

    def is_in(self, codes: CodeSet) -> bool:
        return self.icd10 in codes or self.code in codes


class CombinationRule(NamedTuple):
    blocking_codes: CodeSet
    replaced_codes: CodeSet
    required_text: str
    result_code: str
    system: str
    note: str


class HistoryRule(NamedTuple):
    personal_code: str
    family_code: str


class CodeRules(NamedTuple):
    """The attributes of one code, and the indexes of the table rows that apply to it."""

    attributes: frozenset[str]
    is_symptom: bool
    history: HistoryRule | None
    diagnosis_rows: frozenset[int]
    explained_rows: frozenset[int]
    primary_rows: frozenset[int]
    secondary_rows: frozenset[int]


class AttributeTable:
    """The tables of the `traits` parameter."""

    def __init__(self, paths: Paths) -> None:
        bounds = cached("code-traits", [*paths, *_CACHE_SOURCES], lambda: _compile_attributes(paths))
        self._index = CodeSetIndex(*orjson.loads(bounds))
        self._attributes = Memo[frozenset[int], frozenset[str]](
            lambda rows: frozenset(_ATTRIBUTES[row] for row in rows)
        )

    def get_attributes(self, reference: CodeReference) -> frozenset[str]:
        # ICD-9-CM V and E codes collide with ICD-10-CM codes, so only a numeric code is looked up directly.
        code = reference.code if reference.code[0].isdigit() else reference.icd10
        return self._attributes[self._index.find_rows(code, reference.icd10)]


class RuleTables:
    def __init__(self, code_book: CodeBook, traits: Paths, history: Paths, explains: Paths, combinations: Paths):
        self._code_book, self._attribute_table = code_book, load_attribute_table(traits)
        cache_name = f"code-rules-{code_book.cache_name}"
        sources = [code_book.path, *history, *explains, *combinations, *_CACHE_SOURCES]
        tables = orjson.loads(
            cached(cache_name, sources, lambda: _compile_rules(code_book, history, explains, combinations))
        )
        self._history_rules = [HistoryRule(*row) for row in tables["history"]]
        self.combinations = [
            CombinationRule(CodeSet(tuple(blocking)), CodeSet(tuple(replaced)), *cells)
            for blocking, replaced, *cells in tables["combinations"]
        ]
        self._indexes = [CodeSetIndex(*bounds) for bounds in tables["indexes"]]
        self.get_rules = Memo(self._find_rules).__getitem__

    def _find_rules(self, reference: CodeReference) -> CodeRules:
        history_rows, *rows = [index.find_rows(*reference) for index in self._indexes]
        history = self._history_rules[max(history_rows)] if history_rows else None
        is_symptom = self._code_book[reference.code].code_class == "symptom"
        return CodeRules(self._attribute_table.get_attributes(reference), is_symptom, history, *rows)


def _compile_attributes(paths: Paths) -> bytes:
    cells = defaultdict(list)
    for attribute, codes in read_rows(paths, _parse_attribute_row, ("trait", "codes")):
        cells[attribute].append(codes)
    return orjson.dumps(sort_bounds(CodeSet.parse(" ".join(cells[attribute])) for attribute in _ATTRIBUTES))


def _compile_rules(code_book: CodeBook, history: Paths, explains: Paths, combinations: Paths) -> bytes:
    """Return the validated rows as JSON, with an index for each column of codes in the field order of CodeRules."""

    def validate_code(code: str) -> str:
        is_valid = not (code and code_book.is_builtin) or code in code_book or code_book.map_from_icd10(code)
        if not is_valid and code not in load_code_book(ICD10):
            raise ValueError(
                f"{code} is not a code of {code_book.system}" + f" or {ICD10}" * (code_book.system != ICD10)
            )
        return code

    def parse_history_row(codes: str, personal: str, family: str) -> tuple[CodeSet, list[str]]:
        return CodeSet.parse(codes), [validate_code(personal), validate_code(family)]

    def parse_combination_row(
        code: str, gives: str, with_: str, unless: str, says: str, drops: str, system: str, note: str
    ) -> tuple[CodeSet, CodeSet, list[Any]]:
        primary, secondary, blocking, replaced = map(CodeSet.parse, (code, with_ or code, unless, drops))
        return primary, secondary, [blocking.bounds, replaced.bounds, says, validate_code(gives), system, note]

    history_rows = list(read_rows(history, parse_history_row, ("codes", "personal", "family")))
    explanations = list(read_rows(explains, _parse_explanation_row, ("diagnosis", "explains")))
    combination_rows = list(
        read_rows(combinations, parse_combination_row, ("code", "gives"), _OPTIONAL_COMBINATION_COLUMNS)
    )
    columns = (
        [codes for codes, _ in history_rows],
        [diagnoses for diagnoses, _ in explanations],
        [explained for _, explained in explanations],
        [primary for primary, _, _ in combination_rows],
        [secondary for _, secondary, _ in combination_rows],
    )
    return orjson.dumps(
        {
            "history": [cells for _, cells in history_rows],
            "combinations": [cells for _, _, cells in combination_rows],
            "indexes": list(map(sort_bounds, columns)),
        }
    )


def _parse_attribute_row(attribute: str, codes: str) -> tuple[str, str]:
    if attribute not in _ATTRIBUTES:
        raise ValueError(f"invalid trait '{attribute}'. {suggest(attribute, _ATTRIBUTES)}")
    CodeSet.parse(codes)
    return attribute, codes


def _parse_explanation_row(diagnosis: str, explains: str) -> tuple[CodeSet, CodeSet]:
    return CodeSet.parse(diagnosis), CodeSet.parse(explains)


load_attribute_table = resource(AttributeTable)
load_rule_tables = resource(RuleTables)
