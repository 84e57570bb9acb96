"""Read the curated terms in terms/. docs/lexicons.md describes the format."""

import re
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

from clinicas import ClinicasError, Settings, normal_form, read_yaml
from clinicas_concepts.building.concept_merger import CURATED, LABEL, ConceptBuilder, ConceptMerger, get_term_key
from clinicas_concepts.lexicon.entry import LINE_BOUNDARY, SHORTHAND_PREFIX, MatchConstraint

TERMS_DIRECTORY = Path(__file__).with_name("terms")

_LINE = re.compile(r"(?P<name>[^:<]+?)(?: (?P<id>C\d{7}\??|new))?(?: < (?P<parents>[^:]+))?(?:: (?P<terms>.+))?")


class _Context(Settings):
    after: str = ""
    before: str = ""
    not_after: str = ""
    not_before: str = ""
    only_before: str = ""
    not_near: str = ""


class _Contexts(Settings):
    terms: dict[str, _Context]


class CuratedConcept(NamedTuple):
    name: str
    id: str | None
    """A CUI, or `new`. A question mark after a CUI marks it as model-labelled."""
    parents: list[str]
    terms: list[str]
    semantic_type: str


def read_curated_cui_names() -> dict[str, str]:
    return {item.id: item.name for item in read_curated_concepts() if item.id and item.id != "new"}


def add_curated_terms(merger: ConceptMerger) -> None:
    added = []
    for item in read_curated_concepts():
        builder = _resolve_concept(merger, item)
        for term in item.terms:
            add_curated_term(merger, builder, term)
        added.append((item, builder))
    for item, builder in added:
        for name in item.parents:
            builder.parents.append(get_by_name(merger, name))
    _add_blocks(merger)


def remove_excluded_links(merger: ConceptMerger) -> None:
    for line in read_lines(TERMS_DIRECTORY / "not-kinds.txt"):
        name, _, others = line.partition(": ")
        excluded_parent = get_by_name(merger, name)
        for builder in (get_by_name(merger, other) for other in _split_list(others)):
            builder.parents = [parent for parent in builder.parents if parent is not excluded_parent]


def get_by_name(merger: ConceptMerger, name: str) -> ConceptBuilder:
    if (builder := merger.find_best_match(name)) is None:
        raise ClinicasError(f"unknown concept '{name}'")
    return builder


def read_curated_concepts(pattern: str = "*.terms") -> Iterator[CuratedConcept]:
    for path in sorted(TERMS_DIRECTORY.glob(pattern)):
        for semantic_type, line in _expand_lines(path):
            if (parts := _LINE.fullmatch(line)) is None:
                raise ClinicasError(f"{path.name}: expected `Name CUI < Parent: term, term`, not `{line}`")
            terms = [parts["name"], *_split_list(parts["terms"])]
            yield CuratedConcept(parts["name"], parts["id"], _split_list(parts["parents"]), terms, semantic_type)


def _split_list(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def read_lines(path: Path) -> list[str]:
    """Return the lines of `path` without comments. An indented line continues the previous line."""
    lines = re.sub(r"\n +", " ", path.read_text("utf-8")).splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _expand_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield `(semantic_type, line)`, expanding a line with `{sites}` once for each member of that list."""
    semantic_type = "T047"
    lists: dict[str, list[str]] = {}
    for line in read_lines(path):
        if heading := re.fullmatch(r"\[(T\d{3})\]", line):
            semantic_type = heading[1]
        elif definition := re.fullmatch(r"\{(\w+)\} = (.+)", line):
            lists[definition[1]] = [item for name in _split_list(definition[2]) for item in lists.get(name, [name])]
        elif use := re.search(r"\{(\w+)\}", line):
            yield from ((semantic_type, _fill_template(line, use[0], member)) for member in lists[use[1]])
        else:
            yield semantic_type, line


def _fill_template(line: str, slot: str, member: str) -> str:
    """Substitute `member` for `slot`. In `femur/femoral`, the first word names the concept; others add terms."""
    head, _, terms = line.replace(slot, "{}").partition(": ")
    patterns = [head.partition(" < ")[0], *_split_list(terms)]
    words = member.split("/")
    return f"{head.format(words[0])}: {', '.join(pattern.format(word) for word in words for pattern in patterns)}"


def _resolve_concept(merger: ConceptMerger, item: CuratedConcept) -> ConceptBuilder:
    if item.id in (None, "new"):
        existing = None if item.id else _find_existing(merger, item)
        builder = existing or merger.get_or_create(f"TERM:{item.name.lower()}", item.name)
    elif item.id in merger.by_id:
        builder = merger.by_id[item.id]
    else:
        raise ClinicasError(f"{item.name}: no source has {item.id}")
    if item.id or max(builder.votes.values(), default=0) < CURATED:
        builder.name = item.name
    builder.semantic_type = builder.semantic_type or item.semantic_type
    return builder


def _find_existing(merger: ConceptMerger, item: CuratedConcept) -> ConceptBuilder | None:
    """Return the existing concept that matches the name or a term of `item`, preferring one with a CUI."""
    broader = [merger.find_best_match(parent) for parent in item.parents]
    by_name = merger.find_best_match(item.name)
    matches = [(merger.find_best_match(term), get_term_key(term)) for term in item.terms]
    by_terms = [match for match, key in matches if match and match.cui and LABEL <= match.votes[key] < CURATED]
    candidates = [builder for builder in (by_name, *by_terms) if builder and builder not in broader]
    return min(candidates, key=lambda builder: builder.cui is None, default=None)


def add_curated_term(merger: ConceptMerger, builder: ConceptBuilder, term: str) -> None:
    text = term.lstrip("=")
    key = get_term_key(text)
    merger.add_term(builder, text, CURATED)
    builder.surface_forms[key] = text
    builder.constraints.pop(key, None)
    if term != text:
        others = (text.title(), text.upper(), f"{text.upper()}s") if text.islower() else (f"{text}s",)
        builder.constraints[key] = MatchConstraint((text, *others), not_in_uppercase=term.startswith("=="))
    elif text.isalpha() and text.isupper() and key != (text.lower(),):
        # Normalization would treat SIRS as the plural of sir.
        builder.constraints[key] = MatchConstraint(surface_forms=(text, text.lower(), text.title()))


def add_contexts(merger: ConceptMerger) -> None:
    for text, context in read_yaml(TERMS_DIRECTORY / "contexts.yaml", _Contexts).terms.items():
        key = get_term_key(text)
        neighbors: dict[str, Any] = {
            side: tuple(word if word in (LINE_BOUNDARY, "-") else normal_form(word) for word in words.split())
            for side, words in context
        }
        for builder in merger.by_key[key]:
            builder.constraints[key] = builder.constraints.get(key, MatchConstraint())._replace(**neighbors)


def add_shorthand(merger: ConceptMerger) -> None:
    """Add an entry for each line of shorthand.txt, and for every permutation of three or more letters."""
    for line in read_lines(TERMS_DIRECTORY / "shorthand.txt"):
        letters, _, names = line.partition(": ")
        separator = re.split(r"\w+", letters)[1]
        parts = list(
            zip(letters.split(separator), [get_by_name(merger, name) for name in _split_list(names)], strict=True)
        )
        for ordered_parts in permutations(parts) if len(parts) > 2 else [parts]:
            text = separator.join(letter for letter, _ in ordered_parts)
            if (id := SHORTHAND_PREFIX + text) not in merger.by_id:
                builder = merger.get_or_create(id, text)
                builder.semantic_type, builder.parents = "T184", [concept for _, concept in ordered_parts]
                merger.add_term(builder, text, CURATED)


def _add_blocks(merger: ConceptMerger) -> None:
    for line in read_lines(TERMS_DIRECTORY / "blocked.txt"):
        for text in _split_list(line):
            key = get_term_key(text)
            for builder in list(merger.by_key[key]):
                merger.remove_term(builder, key)
            merger.add_term(merger.get_or_create(f"BLOCKED:{text}", text), text, CURATED)
