"""Reject disorder terms that are part of the name of a test, a vaccine, a scale, a service, a person or a place."""

import re
from collections.abc import Iterable

from clinicas import Annotator, Document, Many, normal_form, phrase_key
from clinicas_concepts.lexicon.entry import Entry
from clinicas_concepts.term_matcher import TokenMatch
from clinicas_types import Mention, Token

_ASSAY_WORDS = frozenset(
    phrase_key(
        "antibody ab antigen ag igg igm iga titer serology serologies immunity pcr naat dna rna swab assay test testing"
        " blot load screen screening panel vaccine vaccination immunization booster shot jab toxoid immunoglobulin"
        " immune nonimmune toxin sag sab gold series smear profile dose"
    )
)
_HEAD_WORDS = _ASSAY_WORDS.union(
    phrase_key(
        "scale questionnaire inventory index checklist score assessment diary precautions protocol bundle pads"
        " prevention awareness clinic center institute foundation society association ward team specialist educator"
    )
)
_QUALIFIERS = "surface core e virus viral western rapid skin blood breath stool carrier non rating severity risk impact"
_FOLLOWING_WORDS = _HEAD_WORDS.union(phrase_key(f"{_QUALIFIERS} a b c and / , 1"))
_HEAD = re.compile(
    rf"(?:(?:,? |/| and )[A-E12]\b){{0,3}}(?i: (?:{_QUALIFIERS.replace(' ', '|')}))?[ -](?P<head>\w++)(?!.mediated)"
)
_POSITIVE_RESULT = re.compile(
    r"(?:pcr|naat|swab|toxin|smear|test):? (?:is |was |came back )?(?:positive|detected)", re.IGNORECASE
)
_LIST_SEPARATORS = frozenset({",", "/", "&", "and", "or", ""})
_ACUTE_INFECTION_CODES = ("ICD10CM:J09", "ICD10CM:J1", "ICD10CM:U07")
_INFECTION_CODES = ("ICD10CM:A", "ICD10CM:B", "ICD10CM:G0", "ICD10CM:Z21", *_ACUTE_INFECTION_CODES)

_ORDER_VERBS = frozenset(phrase_key("check recheck order ordered request requested send draw"))
_MAX_CONTEXT_LENGTH = 40
_TARGET_WORDS = frozenset({"against", "for", "to", "who"})
_TARGET_PREFIX = re.compile(
    r"(?:(?:vaccin|immuni[sz])\w+ (?:against|for)|(?:antibod|immun)\w+ (?:to|against)|(?:any|some)(?:one|body) who) $",
    re.IGNORECASE,
)
_TITLES = "Dr Drs Mr Mrs Ms Mx Miss Prof Professor Doctor Nurse"
_TITLE_WORDS = frozenset(phrase_key(_TITLES))
_TITLE = rf"\b(?:(?:Dr|Drs|Mr|Mrs|Ms|Mx|Prof)\.|{_TITLES.replace(' ', '|')}) "
_TITLE_PREFIX = re.compile(_TITLE + "$")
_FORENAME_PREFIX = re.compile(
    rf"(?:{_TITLE}|\b(?:DR|MRS?)\. |\b(?i:name|pcp|patient|attending|provider|signed|by):? )(?:[A-Z]\w*\.? ){{1,2}}$"
    r"|(?:\b(?:was|is|with|to|from) [A-Z][a-z]+|(?<![\w./])[A-Z]\.|\b(?:Resident|Intern|Fellow|RN|NP)) $"
    r"|\b(?:DR\.?|MRS\.?|(?i:name|pcp|attending|provider|signed|signed by|surgeon|author):) $"
)
_NAME_SUFFIX = re.compile(
    r",? (?:M\.?D|D\.O|RN|NP|PA-C|PhD)\b|, (?:CT|Connecticut)\b"
    r"| (?:Hospital|Medical|Memorial|General|Building|Street|St|Road|Rd|Avenue|Ave|Lane|Drive|County|School)\b"
)
_ZIP_CODE = re.compile(r",? +\d{5}\b")
_CITY_PREFIX = re.compile(
    r"\b(?:(?:[Ll]ives|[Ll]iving|[Rr]esides|[Bb]orn|raised|works|home|hospital|clinic) (?:in|near)"
    r"|(?:[Mm]oved|[Tt]ransferred|[Tt]raveled|[Vv]isiting|originally|is) (?:to|from)) (?:[A-Z][a-z]+\.? ?){1,3}, $"
)

_REJECTED_RANGES = "rejected term ranges"
"""The key in `doc.cache`. A later step may find such a term again, without the list that it is an item of."""


class SenseFilter(Annotator):
    """Removes other steps' mentions that name a test, a scale, a service, a person or a place, as `dictionary` does."""

    name = "sense-filter"
    only_finds = True
    needs = (Token, Mention)
    gives = (Mention,)

    sources: Many[str] = ("crf", "linker")
    """The steps whose mentions are checked."""

    def process(self, doc: Document) -> None:
        for mention in [mention for mention in doc.select(Mention) if mention.source in self.sources]:
            indexes, concept = doc.tokens.get_overlapping_indexes(mention.begin, mention.end), mention.concept
            entry = Entry("", (concept and concept.name) or "", codes=tuple(concept.codes if concept else ()))
            is_rejected = (indexes.start, indexes.stop) in doc.cache.get(_REJECTED_RANGES, ())
            if is_rejected or not remove_other_senses(doc, [(indexes.start, indexes.stop, entry)]):
                doc.remove(mention, *([concept] if concept and concept.origin in self.sources else []))


def remove_other_senses(doc: Document, matches: Iterable[TokenMatch]) -> list[TokenMatch]:
    """Return the `matches` that denote a disorder in their context. Terms of custom lexicons are always retained."""
    norms, matches = doc.tokens.norms, list(matches)
    retained: list[TokenMatch] = []
    list_stop = None  # the end of a term that is the target of a test or vaccine, after which a list may continue
    for match in matches:
        start, stop, entry = match
        is_list_item = list_stop is not None and _LIST_SEPARATORS.issuperset(norms[list_stop:start])
        previous, list_stop = norms[start - 1] if start else None, None
        if entry.lexicon not in ("builtin", None):
            retained.append(match)
        elif stop < len(norms) and norms[stop] in _FOLLOWING_WORDS and (head := _find_head_word(doc, stop, entry)):
            if head in _ASSAY_WORDS:
                del retained[len(retained) - _count_coordinated_infections(norms, retained, start) :]
        elif (previous in _TARGET_WORDS and _has_prefix(doc, start, _TARGET_PREFIX)) or (
            (is_list_item or previous in _ORDER_VERBS) and _has_code(entry, _INFECTION_CODES)
        ):
            list_stop = stop
        elif not (stop - start == 1 and _is_proper_name(doc, start, entry)):
            retained.append(match)
    if len(retained) < len(matches):
        rejected = {match[:2] for match in matches} - {match[:2] for match in retained}
        doc.cache.setdefault(_REJECTED_RANGES, set()).update(rejected)
    return retained


def _has_code(entry: Entry, prefixes: tuple[str, ...]) -> bool:
    return any(code.startswith(prefixes) for code in entry.codes)


def _find_head_word(doc: Document, stop: int, entry: Entry) -> str | None:
    """Return the noun that the term before the token `stop` modifies: `antigen` in "hepatitis B surface antigen"."""
    phrase = _HEAD.match(doc.text, doc.tokens.ends[stop - 1])
    if not phrase or (head := normal_form(phrase["head"])) not in _HEAD_WORDS:
        return None
    last_word, next_word = doc.tokens.words[stop - 1 : stop + 1]
    begins_sentence = next_word.istitle() and len(next_word) > 2 and last_word.islower()
    is_pain_rating = head == "score" and last_word.lower() == "pain"
    is_positive = _POSITIVE_RESULT.match(doc.text, phrase.start("head"))
    is_diagnostic = is_positive and (head != "test" or _has_code(entry, _ACUTE_INFECTION_CODES))
    return None if begins_sentence or is_pain_rating or is_diagnostic else head


def _count_coordinated_infections(norms: list[str], previous_matches: list[TokenMatch], start: int) -> int:
    """Count the list items that share the head of the term at `start`: 2 in "measles, mumps and rubella titers"."""
    count, has_conjunction = 0, False
    for previous_start, previous_stop, entry in reversed(previous_matches):
        separators = norms[previous_stop:start]
        if not _LIST_SEPARATORS.issuperset(separators) or not _has_code(entry, _INFECTION_CODES):
            break
        has_conjunction = has_conjunction or separators != [","]
        count, start = count + 1, previous_start
    # One comma alone separates clauses: "known HIV, hepatitis B vaccine given".
    return count if has_conjunction or count > 1 else 0


def _has_prefix(doc: Document, start: int, pattern: re.Pattern[str]) -> bool:
    begin = doc.tokens.begins[start]
    return bool(pattern.search(doc.text, max(begin - _MAX_CONTEXT_LENGTH, 0), begin))


def _is_proper_name(doc: Document, index: int, entry: Entry) -> bool:
    """Return whether the one-word term at the token `index` names a person or a place."""
    tokens = doc.tokens
    if tokens.words[index][0].islower():
        return tokens.words[index - 1 : index] == ["dr"]
    word = tokens.words[index].lower()
    if len(word) == 2 and tokens.words[index - 1] == "," and _is_state(doc, index):
        return True
    if entry.name.lower().startswith((f"{word} ", f"{word}'s ")):  # an eponym: "Parkinson" for Parkinson disease
        has_suffix = _NAME_SUFFIX.match(doc.text, tokens.ends[index])
        if has_suffix or _has_prefix(doc, index, _FORENAME_PREFIX):
            return True
    follows_title = not _TITLE_WORDS.isdisjoint(tokens.norms[max(index - 2, 0) : index])
    return follows_title and _has_prefix(doc, index, _TITLE_PREFIX)


def _is_state(doc: Document, index: int) -> bool:
    """Return whether the token `index` is the state of an address: "lives in Lansing, MI" or "Lansing, MI 48910"."""
    return bool(_ZIP_CODE.match(doc.text, doc.tokens.ends[index])) or _has_prefix(doc, index, _CITY_PREFIX)
