"""Merge the records of several terminologies into concepts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from clinicas_concepts.building.name_normalization import normalize_name
from clinicas_concepts.lexicon.entry import MatchConstraint, compute_term_key
from clinicas_concepts.lexicon.importers.obo import Record

get_term_key = cache(compute_term_key)

LABEL, SYNONYM, BORROWED, CURATED = 4, 1, 0, 100
"""The votes that a term receives from each occurrence in a source."""

_SOURCE_WEIGHTS = {"HPO": 150, "DOID": 72, "MONDO": 60}
"""The relative reliability of each source's CUI cross-references."""

_NON_SUBTYPE_PREFIX = re.compile("non|pre|post-|pseudo|impending|threatened|suspected|aborted|experimental")


@dataclass(eq=False)
class ConceptBuilder:
    id: str
    name: str
    cui: str | None = None
    semantic_type: str | None = None
    records: list[Record] = field(default_factory=list)
    listed_by: Record | None = None
    """A record that lists the CUI, if no record selects it."""
    codes: list[str] = field(default_factory=list)
    parents: list[ConceptBuilder] = field(default_factory=list)
    surface_forms: dict[tuple[str, ...], str] = field(default_factory=dict)
    votes: Counter[tuple[str, ...]] = field(default_factory=Counter)
    constraints: dict[tuple[str, ...], MatchConstraint] = field(default_factory=dict)

    def get_rank_key(self, key: tuple[str, ...]) -> tuple[float, str]:
        """Return a sort key for the senses of the term `key`. Lower CUIs tend to be the more common concepts."""
        votes: float = self.votes[key]
        if self.cui and votes:
            is_hpo_duplicate = self.cui.startswith("C402") and votes < CURATED
            age = sum(self.cui < limit for limit in ("C0050000", "C0300000", "C1000000", "C3000000"))
            is_billing_class = "C0152000" < self.cui < "C0162000" and votes < CURATED
            votes = min(votes, 2 if is_hpo_duplicate else LABEL if is_billing_class else votes) + 1 + 0.4 * age
        return -votes, self.cui or self.id


class ConceptMerger:
    def __init__(self) -> None:
        self.by_id: dict[str, ConceptBuilder] = {}
        self.by_record_id: dict[str, ConceptBuilder] = {}
        self.by_key: dict[tuple[str, ...], list[ConceptBuilder]] = defaultdict(list)
        self._by_code: dict[str, list[ConceptBuilder]] = defaultdict(list)

    def add_ontologies(self, records: list[Record], likely: dict[str, str], certain: dict[str, str]) -> None:
        """Add each record under the CUI that best matches its name. `likely` and `certain` map CUIs to names."""
        names = likely | certain
        support: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for record in records:
            for cui in record.cuis:
                # High CUIs are mostly source-specific terms that UMLS did not merge.
                divisor = len(record.cuis) * (3 if cui > "C1800000" else 1)
                support[cui][get_term_key(record.name)] += _SOURCE_WEIGHTS[record.id.partition(":")[0]] // divisor
        for cui, name in names.items():
            support[cui][get_term_key(name)] += 600

        def rank_cui(cui: str, record: Record) -> tuple[bool, int, str]:
            name_support = support[cui][get_term_key(record.name)]
            return name_support < max(support[cui].values()), -name_support, cui

        def get_valid_cuis(record: Record) -> list[str]:
            return [cui for cui in record.cuis if cui not in certain or _has_common_stem(record, certain[cui])]

        with_cuis = filter(get_valid_cuis, records)
        selections = [(min(rank_cui(cui, record) for cui in get_valid_cuis(record)), record) for record in with_cuis]
        for (_, _, cui), record in sorted(selections, key=lambda selection: selection[0][:2]):
            builder = self.get_or_create(cui, record.name, cui)
            if not builder.records or _has_common_name(record, builder):
                self._add_record(record, builder)
        unselected = {cui: record for record in records for cui in record.cuis if cui not in self.by_id}
        for cui, record in unselected.items():
            builder = self.get_or_create(cui, names.get(cui, record.name), cui)
            builder.listed_by = record
            for text in normalize_name(builder.name):
                self.add_term(builder, text, LABEL if cui in names else BORROWED)
        self.add_without_cui(record for record in records if record.id not in self.by_record_id)

    def add_cuis(self, names: dict[str, str]) -> None:
        """Assign each CUI in `names` to the concept with that name, if the concept has no CUI."""
        for cui, name in names.items():
            builder = self.find_best_match(name)
            if builder and not builder.cui and builder.votes[get_term_key(name)] >= LABEL and cui not in self.by_id:
                self.by_id[cui] = self.by_id.pop(builder.id)
                builder.id = builder.cui = cui

    def add_without_cui(self, records: Iterable[Record]) -> None:
        """Merge each record into the concept with a matching cross-reference or name, or else create a concept."""
        for record in records:
            self._add_record(record, self._find_merge_target(record) or self.get_or_create(record.id, record.name))

    def link_parents(self) -> None:
        for builder in self.by_id.values():
            # Use one source: the union of all links would make cardiac arrest a descendant of heart failure.
            records = builder.records or list(filter(None, [builder.listed_by]))
            best_rank = min(map(_get_source_rank, records))
            ids = [id for record in records if _get_source_rank(record) == best_rank for id in record.parents]
            builder.parents += filter(None, map(self.by_record_id.get, ids))

    def link_by_name(self) -> None:
        """Add parents by name: ICD and MeSH group by cause, and lack "neonatal heart failure is-a heart failure"."""
        for builder in self.by_id.values():
            modifier, _, rest = builder.name.lower().partition(" ")
            is_classification = all(record.id.startswith(("ICD", "MSH")) for record in builder.records)
            is_subtype = " " in rest and not _NON_SUBTYPE_PREFIX.match(modifier)
            if is_classification and is_subtype and (parent := self.find_best_match(rest)):
                builder.parents += [parent] if parent.semantic_type else []

    def merge_duplicates(self) -> None:
        """For ids that share a name, copy the codes to the top-ranked concept and make it the parent of the others."""
        for key, competitors in self.by_key.items():
            named = [builder for builder in competitors if builder.votes[key] >= LABEL]
            if len(named) < 2:
                continue
            first, *duplicates = sorted(named, key=lambda builder: builder.get_rank_key(key))
            for duplicate in duplicates:
                if not duplicate.cui or key == get_term_key(duplicate.name) == get_term_key(first.name):
                    first.codes += [code for code in duplicate.codes if code not in first.codes]
                    first.parents = first.parents or duplicate.parents[:]
                    duplicate.parents.append(first)

    def get_or_create(self, id: str, name: str, cui: str | None = None) -> ConceptBuilder:
        return self.by_id.setdefault(id, ConceptBuilder(id, next(iter(normalize_name(name)), name), cui))

    def find_best_match(self, text: str) -> ConceptBuilder | None:
        key = get_term_key(text)
        return min(self.by_key.get(key, ()), key=lambda builder: builder.get_rank_key(key), default=None)

    def add_term(self, builder: ConceptBuilder, text: str, votes: int) -> None:
        key = get_term_key(text)
        if key not in builder.surface_forms:
            builder.surface_forms[key] = text
            self.by_key[key].append(builder)
        builder.votes[key] += votes

    def remove_term(self, builder: ConceptBuilder, key: tuple[str, ...]) -> None:
        del builder.surface_forms[key], builder.votes[key]
        self.by_key[key].remove(builder)

    def _find_merge_target(self, record: Record) -> ConceptBuilder | None:
        linked = [*self._by_code.get(record.id, ()), *filter(None, map(self.by_record_id.get, record.references))]
        names = normalize_name(record.name)
        linked = [builder for builder in linked if not _has_sibling(record, builder)]
        if record.id.startswith("ICD"):
            linked = []  # links to ICD are to the code that a disease is billed under
            names += record.synonyms
        for key in map(get_term_key, names):
            named = [other for other in self.by_key.get(key, ()) if other in linked or _can_merge(record, other, key)]
            if named:
                return min(named, key=lambda builder: builder.get_rank_key(key))
        equivalent = [builder for builder in linked if _is_mondo(*builder.records, record)]
        return equivalent[0] if len(set(equivalent)) == 1 else None

    def _add_record(self, record: Record, builder: ConceptBuilder) -> None:
        builder.records.append(record)
        self.by_record_id[record.id] = builder
        for code in record.codes:
            if "#" not in code and code not in builder.codes:
                builder.codes.append(code)
                self._by_code[code].append(builder)
        labels = {get_term_key(text): text for text in normalize_name(record.name)}
        synonyms = {get_term_key(text): text for synonym in record.synonyms for text in normalize_name(synonym)}
        for key, text in (synonyms | labels).items():
            is_label = key in labels and not (record.id.startswith("ICD") and len(builder.records) > 1)
            self.add_term(builder, text, LABEL if is_label else SYNONYM)
            if is_label and builder.votes[key] > builder.votes[get_term_key(builder.name)]:
                builder.name = builder.surface_forms[key]


def _get_source_rank(record: Record) -> int:
    """Return the rank of the record's source; 0 has the strictest is-a links."""
    return ["MONDO", "DOID", "HPO", "ICD10CM", "MSH"].index(record.id.partition(":")[0])


def _has_common_stem(record: Record, name: str) -> bool:
    stems = {word[:4] for text in (record.name, *record.synonyms) for word in get_term_key(text)}
    return any(word[:4] in stems for word in get_term_key(name) if word not in ("syndrome", "disease", "of"))


def _has_common_name(record: Record, builder: ConceptBuilder) -> bool:
    """Return whether `record` shares a name with `builder`. Otherwise its CUI is wrong or inexact."""
    keys = {get_term_key(text) for name in (record.name, *record.synonyms) for text in normalize_name(name)}
    is_name_subset = set(get_term_key(record.name)) <= set(get_term_key(builder.name))
    return is_name_subset or not keys.isdisjoint(builder.surface_forms)


def _has_sibling(record: Record, builder: ConceptBuilder) -> bool:
    """Return whether `builder` has another Mondo record. Mondo's distinction outweighs a cross-reference."""
    return _is_mondo(record) and _is_mondo(*builder.records)


def _can_merge(record: Record, builder: ConceptBuilder, key: tuple[str, ...]) -> bool:
    """Return whether the term `key` justifies a merge. A synonym is insufficient for an ontology record."""
    if builder.votes[key] >= LABEL:
        return True
    if record.id.startswith("MSH"):
        return builder.votes[key] > 0 and not any(code.startswith("MSH:D") for code in builder.codes)
    return record.id.startswith("ICD") and builder.votes[key] > 0


def _is_mondo(*records: Record) -> bool:
    """Return whether any of `records` is from Mondo, the only source whose cross-references are equivalences."""
    return any(record.id.startswith("MONDO") for record in records)
