"""Derive semantic types, which no public source provides, from positions in the source hierarchies."""

import re
from functools import cache

from clinicas_concepts.building.concept_merger import ConceptBuilder
from clinicas_concepts.lexicon.importers.obo import Record

# The first matching rule applies. Patterns match MeSH tree numbers, ICD-10-CM codes, or ontology terms and ancestors.
_RULES = [
    ("T191", r"C04|MONDO:0005070|DOID:(162|0060072)$|HPO:HP:0002664|ICD10CM:(C|D[0-4])"),
    ("T037", r"C26|C25\.723|MONDO:0021178|ICD10CM:(S|T[0-6])"),
    ("T048", r"F03|MONDO:0002025"),
    ("T184", r"C23\.888"),
    ("T019", r"C16\.131|ICD10CM:Q"),
    ("T190", r"C23\.300"),
    ("T046", r"C23\.550(?!\.291)"),
    ("T184", r"ICD10CM:R[0-6]"),
    ("T048", r"F01|ICD10CM:F|DOID:150$"),
    ("T047", r"MONDO|DOID|C\d|MSH|ICD10CM:[^R]"),
    ("T048", r"HPO:HP:0000708"),
    ("T184", r"HPO:HP:0025142"),
    ("T033", r""),
]


def assign_types(builders: list[ConceptBuilder], records: list[Record], tree_numbers: dict[str, list[str]]) -> None:
    parents = {record.id: record.parents for record in records}

    @cache
    def find_rule_index(id: str) -> int:
        positions = tree_numbers.get(id, [id])
        first = next(index for index, (_, rule) in enumerate(_RULES) if any(map(re.compile(rule).match, positions)))
        inherits = id.startswith(("MONDO", "DOID", "HPO"))
        return min([first, *(find_rule_index(parent) for parent in parents.get(id, ()) if inherits)])

    for builder in builders:
        ids = [record.id for record in builder.records or filter(None, [builder.listed_by])]
        # Prefer MeSH and ICD-10-CM, since an ontology term has many ancestors.
        classified = [id for id in ids if id.startswith(("MSH:D", "ICD10CM"))]
        builder.semantic_type = _RULES[min(map(find_rule_index, classified or ids))][0]
