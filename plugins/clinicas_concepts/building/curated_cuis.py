"""Apply terms/cuis.txt: the CUIs of common concepts for which the sources have none, or a less suitable one."""

from clinicas_concepts.building.concept_merger import CURATED, ConceptBuilder, ConceptMerger, get_term_key
from clinicas_concepts.building.curated_terms import (
    CuratedConcept,
    add_curated_term,
    get_by_name,
    read_curated_concepts,
)


def assign_curated_cuis(merger: ConceptMerger) -> None:
    replacements: dict[ConceptBuilder, ConceptBuilder] = {}
    for item in read_curated_concepts("cuis.txt"):
        cui = item.id.rstrip("?") if item.id and item.id != "new" else None
        builder = _resolve_concept(merger, item, cui)
        for term in item.terms:
            _move_term(merger, builder, term)
        builder.parents += [get_by_name(merger, name) for name in item.parents]
        if cui and cui != builder.cui:
            if duplicate := merger.by_id.get(cui):
                _merge_concept(merger, duplicate, builder)
                replacements[duplicate] = builder
            builder.codes += [f"UMLS:{builder.cui}"] if builder.cui else []
            merger.by_id[cui] = merger.by_id.pop(builder.id)
            builder.id = builder.cui = cui
    for builder in merger.by_id.values():
        builder.parents = [replacements.get(parent, parent) for parent in builder.parents]


def _resolve_concept(merger: ConceptMerger, item: CuratedConcept, cui: str | None) -> ConceptBuilder:
    """Return the concept with the name of `item`. If that name is only a synonym, create a child concept for it."""
    existing = merger.find_best_match(item.name)
    if existing and existing.semantic_type is None:
        existing = None
    if existing and (get_term_key(existing.name) == get_term_key(item.name) or (cui and cui == existing.cui)):
        return existing
    builder = merger.get_or_create(f"TERM:{item.name.lower()}", item.name)
    builder.semantic_type = existing.semantic_type if existing else item.semantic_type
    if existing:
        builder.parents.append(existing)
        builder.codes += [code for code in existing.codes if code.startswith(("ICD", "MSH"))]
    return builder


def _move_term(merger: ConceptMerger, builder: ConceptBuilder, term: str) -> None:
    key = get_term_key(term.lstrip("="))
    for other in [other for other in merger.by_key[key] if other is not builder and other.votes[key] >= CURATED]:
        merger.remove_term(other, key)
    add_curated_term(merger, builder, term)


def _merge_concept(merger: ConceptMerger, duplicate: ConceptBuilder, builder: ConceptBuilder) -> None:
    """Move the terms, codes and parents of `duplicate`, which has the same CUI, to `builder`."""
    for key, text in list(duplicate.surface_forms.items()):
        if votes := duplicate.votes[key]:  # a term without votes was borrowed from another concept
            if key in duplicate.constraints and key not in builder.surface_forms:
                builder.constraints[key] = duplicate.constraints[key]
            merger.add_term(builder, text, votes)
        merger.remove_term(duplicate, key)
    if duplicate.records:
        print(f"{duplicate.id}: merged '{duplicate.name}' into '{builder.name}'")
        builder.records += duplicate.records
        builder.codes += [code for code in duplicate.codes if code not in builder.codes]
        builder.parents += duplicate.parents
