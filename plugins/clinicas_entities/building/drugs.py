"""Derives the ingredients, classes and product names of drugs."""

import re
from collections.abc import Iterable, Mapping
from itertools import permutations

from clinicas_entities.building.concept import ConceptRecord

_SEPARATOR = " / "
_SALTS = "hydrochloride|hcl|sodium|potassium|calcium|sulfate|succinate|tartrate|besylate|maleate|fumarate|mesylate"
_SALT_SUFFIX = re.compile(rf" (?:{_SALTS}|acetate|bromide|citrate|phosphate|propionate)$")
_FORMS = (
    "injection|topical|ophthalmic|otic|nasal|oral|inhalation|inhaler|transdermal|vaginal|rectal|buccal|sublingual"
    "|urogenital|patch|cream|gel|gum|lozenge|spray|eye drop|capsule|tablet|implant"
)
_FORM_SUFFIX = re.compile(rf" (?:{_FORMS})s?\b.*")


def merge_drugs(curated: list[ConceptRecord], imported: Iterable[ConceptRecord], stems: Mapping[str, str]) -> None:
    """Add `imported` to `curated`, and complete the classes and terms of both. `stems` maps name endings to classes."""
    by_term = {term.lower(): record for record in curated for term in record.terms}

    def find_generic_name(name: str) -> str:
        record = by_term.get(name) or by_term.get(_SALT_SUFFIX.sub("", name))
        return record.name if record else name

    for record in imported:
        names = map(find_generic_name, re.split(r"/| and ", _FORM_SUFFIX.sub("", record.name)))
        record.terms = [_FORM_SUFFIX.sub("", term) for term in record.terms]
        record.name = _SEPARATOR.join(sorted(names))
        if existing := by_term.get(record.name.lower()):
            existing.terms += record.terms
            existing.codes += [] if any(code.startswith("DRUGBANK") for code in existing.codes) else record.codes
        else:
            by_term[record.name] = record
            curated.append(record)
    for record in curated:
        ingredients = record.name.split(_SEPARATOR)
        if len(ingredients) > 1:
            record.terms += [joiner.join(names) for names in permutations(ingredients) for joiner in "/-"]
            # "aspirin and dipyridamole" is more often two drugs than one product.
            record.terms = [term for term in record.terms if " and " not in term]
        elif not record.is_class and record.cui:
            record.terms += [f"{record.name} {salt}" for salt in _SALTS.split("|")]
        if not record.labels:
            classes = [_find_classes(name, by_term, stems) for name in ingredients]
            record.labels = list(dict.fromkeys(label for labels in classes for label in labels))


def _find_classes(name: str, by_term: Mapping[str, ConceptRecord], stems: Mapping[str, str]) -> list[str]:
    if name in by_term and by_term[name].labels:
        return by_term[name].labels
    name = _SALT_SUFFIX.sub("", name)
    return next((classes.split("; ") for stem, classes in stems.items() if re.search(f"(?:{stem})$", name)), [])
