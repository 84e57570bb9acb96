"""Remove classes of terms that cause false positives or link to the wrong concept."""

import re
from collections.abc import Collection

from clinicas_concepts.building.concept_merger import LABEL, ConceptBuilder, ConceptMerger, get_term_key
from clinicas_concepts.lexicon.entry import MatchConstraint, is_acronym

Key = tuple[str, ...]

_SEVERITY = {"mild", "moderate", "severe", "profound", "marked", "slight", "minimal", "extreme", "significant"}
_DISEASE_SUFFIXES = ("itis", "osis", "iasis", "oma", "ia", "pathy", "ism", "rrhea", "pnea", "megaly", "ness", "cele")
_RECURRENT = re.compile(r"recurr|frequent|repeat|multiple|suscept|predispos|episod|chronic|intermitt|relaps|period")
_MALIGNANT = re.compile(r"cancer|carcinoma|malignan|sarcoma")


def filter_terms(merger: ConceptMerger, genes: Collection[str]) -> None:
    terms = [(builder, key, text) for builder in merger.by_id.values() for key, text in builder.surface_forms.items()]
    words = {word for _, _, text in terms for word in text.split() if word.islower()}
    modifiers = {word for _, key, _ in terms for word in key[:-1]}
    sites = {key[-1] for _, key, _ in terms if key[-2:-1] == ("of",)}

    def should_remove(builder: ConceptBuilder, key: Key, text: str) -> bool:
        if is_acronym(text):
            # Short acronyms are ambiguous. The common ones are in the curated terms.
            min_length = 5 if text.isalpha() and all(map(_is_rare, merger.by_key[key])) else 4
            return sum(map(str.isalnum, text)) < min_length or text.upper() in genes or text.lower() in words
        if not key or key[-1] in (",", ";", ":") or _is_compound(key, merger) or _is_numbered_subtype(key, merger):
            return True
        if builder.votes[key] >= LABEL:
            return False
        if len(key) == 1 and not key[0].endswith(_DISEASE_SUFFIXES):
            return len(text) < 7 or text.upper() in genes or key[0] in modifiers or key[0] in sites
        return _is_site_name(key, builder) or _is_broader_term(key, builder)

    for builder, key, _ in [term for term in terms if should_remove(*term)]:
        merger.remove_term(builder, key)
    for builder in merger.by_id.values():
        for key, text in builder.surface_forms.items():
            if is_acronym(text):
                builder.constraints[key] = MatchConstraint(surface_forms=(text,), not_in_uppercase=text.isalpha())


def _is_rare(builder: ConceptBuilder) -> bool:
    """Match concepts that neither MeSH nor ICD names. Their acronyms more often mean something else: PTCA, PSIS."""
    return not any(record.id.startswith(("MSH:D", "ICD")) for record in builder.records)


def _is_compound(key: Key, merger: ConceptMerger) -> bool:
    """Match terms such as "severe pain" and "nausea and vomiting", whose parts are separate mentions."""
    if key[0] in _SEVERITY:
        return bool(merger.by_key.get(key[1:]))
    is_pair = len(key) == 3 and key[1] in ("and", "or", "/")
    return is_pair and bool(merger.by_key.get(key[:1]) and merger.by_key.get(key[2:]))


def _is_numbered_subtype(key: Key, merger: ConceptMerger) -> bool:
    """Match numbered subtypes, since a number after "diarrhea" is a count. "Trisomy 21" is exempt."""
    is_subtype = len(key) == 2 and key[1].isdigit() and bool(merger.by_key.get(key[:1]))
    return is_subtype and not key[0].endswith(("somy", "matosis", "covid"))


def _is_site_name(key: Key, builder: ConceptBuilder) -> bool:
    """Match anatomical sites: Mondo lists "pituitary gland" as a synonym of "inflammation of pituitary gland"."""
    heads = ("inflammation", "neoplasm", "tumor")
    keys = [(*key, "inflammation"), *((head, "of", *key) for head in heads)]
    is_site = not builder.surface_forms.keys().isdisjoint(keys)
    return is_site and not key[-1].endswith(_DISEASE_SUFFIXES)


def _is_broader_term(key: Key, builder: ConceptBuilder) -> bool:
    """Match broader synonyms, such as "lung infection" for a recurrent one, or "bone tumor" for a cancer."""
    name, text = get_term_key(builder.name), " ".join(key)
    if name[:1] == ("recurrent",):
        return not _RECURRENT.search(text)
    is_growth = not {"tumor", "neoplasm"}.isdisjoint(key)
    return name[-1:] == ("cancer",) and is_growth and not _MALIGNANT.search(text)
