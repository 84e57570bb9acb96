"""Generate candidate ids for a mention, and their features."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import log, log1p, sqrt
from sys import intern

from clinicas import Memo
from clinicas_concepts.lexicon.entry import Entry, compute_term_key
from clinicas_concepts.linking import feature_names as names
from clinicas_concepts.linking.id_mapping import IdMapper, get_id_prefix, split_id
from clinicas_concepts.linking.mention_normalizer import NormalizedMention
from clinicas_concepts.linking.model import Model
from clinicas_concepts.linking.name_index import NameIndex
from clinicas_concepts.linking.rule_linker import Words
from clinicas_concepts.linking.stemmer import Phrase
from clinicas_concepts.linking.tfidf_search import TfidfSearch, build_postings, compute_norms

LabeledName = tuple[str, str]
"""A name's normal forms, and its id."""
HeldOut = Collection[LabeledName]

_LEXICON_NEIGHBOR_COUNT = 40
_CORPUS_NEIGHBOR_COUNT = 25
_MAX_ANCESTOR_DEPTH = 3
_MAX_SUBSTITUTIONS = 4
_CACHE_SIZE = 25_000
_PHRASE_CACHE_SIZE = 1_500
"""In training, a phrase recurs in many documents. Its lexicon candidates take about 20 kB."""


@dataclass(slots=True)
class Candidate:
    features: dict[str, float] = field(default_factory=dict)
    entry: Entry | None = None
    """The entry that the rule linker matched, if it has this id."""
    nearest: tuple[float, Phrase] | None = None
    """The cosine similarity of the nearest name, and that name."""

    def add_features(self, features: Mapping[str, float]) -> None:
        """Keep the maximum value of each feature."""
        for key, value in features.items():
            if value > self.features.get(key, 0):
                self.features[intern(key)] = value

    def update_nearest(self, cosine: float, name: Phrase) -> None:
        if not self.nearest or cosine > self.nearest[0]:
            self.nearest = cosine, name


CandidateMap = dict[str, Candidate]


class CandidateGenerator:
    """During training, `held_out` excludes the names contributed by the mention's own document."""

    def __init__(self, model: Model, index: NameIndex) -> None:
        self.id_mapper = IdMapper(model.id_prefixes, index.lexicon)
        self._index = index
        self._stemmer = index.stemmer
        self._search = TfidfSearch(index)
        self._parse_name = Memo[str, Phrase](
            lambda name: index.stemmer.parse_phrase(name.split()), _CACHE_SIZE
        ).__getitem__
        self._get_ancestor_ids = Memo(self._find_ancestor_ids, _CACHE_SIZE).__getitem__
        self._get_name_stems = Memo(self._collect_name_stems, _CACHE_SIZE).__getitem__
        self._get_lexicon_candidates = Memo(self._find_lexicon_candidates, _PHRASE_CACHE_SIZE).__getitem__
        self._corpus_counts: dict[str, dict[str, int]] = defaultdict(dict)
        self._id_counts: Counter[str] = Counter()
        self._stem_counts: Counter[tuple[str, str]] = Counter()
        for words, id, count in model.names:
            self._corpus_counts[words][id] = count
            self._id_counts[id] += count
            self._stem_counts.update(dict.fromkeys(self._pair_ids_with_stems([(words, id)]), count))
        self._prefix_counts = Counter(map(get_id_prefix, self._id_counts))
        self._names = list(self._corpus_counts)
        self._postings = build_postings(self._parse_name(words).bag for words in self._names)
        self._norms = compute_norms(self._postings)

    def generate_ids(self, query: NormalizedMention, held_out: HeldOut = ()) -> CandidateMap:
        candidates: CandidateMap = defaultdict(Candidate)
        phrase = self._stemmer.parse_phrase(tuple(map(self._index.spell_corrector.correct_spelling, query.words)))
        self._add_exact_matches(query, candidates, held_out)
        for id, neighbor in self._get_lexicon_candidates(phrase).items():
            candidates[id].add_features(neighbor.features)
            candidates[id].nearest = neighbor.nearest
        self._add_corpus_neighbors(phrase, candidates, held_out)
        held_out_ids, held_out_stems = Counter(id for _, id in held_out), Counter(self._pair_ids_with_stems(held_out))
        for id, candidate in candidates.items():
            id_count, lexicon_stems = self._id_counts[id] - held_out_ids[id], self._get_name_stems(id)
            corpus_stems = {stem for stem in phrase.stems if self._stem_counts[id, stem] > held_out_stems[id, stem]}
            prefix_idf = log((len(self._id_counts) + 1) / (self._prefix_counts[get_id_prefix(id)] + 1))
            features = {
                names.SEEN_ID: id_count > 0,
                names.ID_FREQUENCY: log1p(id_count) / 3,
                names.RARE_ID_PREFIX: prefix_idf / 3,
                names.COMPOSITE_ID: len(split_id(id)) > 1,
                names.LEXICON_COVERAGE: self._compute_coverage(phrase.stems, lexicon_stems),
                names.CORPUS_COVERAGE: self._compute_coverage(phrase.stems, corpus_stems),
                names.TOTAL_COVERAGE: self._compute_coverage(phrase.stems, corpus_stems | lexicon_stems),
                names.HEAD_COVERED: phrase.head in lexicon_stems or phrase.head in corpus_stems,
            }
            candidate.add_features(features)
            if candidate.nearest:
                candidate.add_features(self._compare_stems(phrase, candidate.nearest[1]))
        return dict(candidates)

    def count_corpus_ids(self, words: Words, held_out: HeldOut = ()) -> dict[str, int]:
        """Return the number of training documents for each id of the exact name `words`."""
        name = " ".join(words)
        counts = {id: count - ((name, id) in held_out) for id, count in self._corpus_counts.get(name, {}).items()}
        return {id: count for id, count in counts.items() if count}

    def _add_exact_matches(self, query: NormalizedMention, candidates: CandidateMap, held_out: HeldOut) -> None:
        forms = {query.surface_words: names.CORPUS_ABBREVIATION_MATCH, query.words: names.CORPUS_MATCH}
        for words, key in forms.items():
            id_counts = self.count_corpus_ids(words, held_out)
            for id, count in id_counts.items():
                candidates[id].add_features({key: count / (sum(id_counts.values()) + 0.5)})
        if link := query.link:
            for index, (id, depth) in enumerate(self._get_ancestor_ids(link.entry.id)):
                if depth:
                    candidates[id].add_features({names.ANCESTOR_RULE_SCORE: link.score / depth})
                else:
                    candidates[id].add_features({names.RULE_SCORE: link.score, names.RULE_EXACT: link.score == 1})
                    candidates[id].add_features({names.RULE_FIRST_ID: index == 0})
                    candidates[id].entry = link.entry

    def _find_lexicon_candidates(self, phrase: Phrase) -> CandidateMap:
        candidates: CandidateMap = defaultdict(Candidate)
        for row in self._search.search_lexicon(phrase.bag, _LEXICON_NEIGHBOR_COUNT):
            name = self._parse_name(row.words)
            if self._stemmer.are_contradictory(phrase.stems, name.stems):
                continue
            similarity = self._compute_similarity(phrase, name, names.LEXICON_SIMILARITY)
            for id, depth in self._get_ancestor_ids(row.entry):
                candidates[id].update_nearest(similarity[names.LEXICON_COSINE] / (1 + depth), name)
                if depth:
                    candidates[id].add_features({names.ANCESTOR_COSINE: similarity[names.LEXICON_COSINE] / sqrt(depth)})
                else:
                    candidates[id].add_features(similarity)
        return candidates

    def _add_corpus_neighbors(self, phrase: Phrase, candidates: CandidateMap, held_out: HeldOut) -> None:
        votes: dict[str, float] = defaultdict(float)
        for index in self._search.find_nearest(self._postings.get, self._norms, phrase.bag, _CORPUS_NEIGHBOR_COUNT):
            name = self._parse_name(self._names[index])
            if self._stemmer.are_contradictory(phrase.stems, name.stems):
                continue
            similarity = self._compute_similarity(phrase, name, names.CORPUS_SIMILARITY)
            id_counts = self.count_corpus_ids(tuple(self._names[index].split()), held_out)
            for id, count in id_counts.items():
                share = count / max(id_counts.values())
                candidates[id].add_features({key: share * value for key, value in similarity.items()})
                candidates[id].update_nearest(similarity[names.CORPUS_COSINE], name)
                votes[id] += share * similarity[names.CORPUS_COSINE] ** 2
        for id, vote in votes.items():
            candidates[id].add_features({names.NEIGHBOR_VOTES: vote / (sum(votes.values()) + 0.5)})

    def _compute_similarity(self, phrase: Phrase, name: Phrase, keys: Sequence[str]) -> dict[str, float]:
        name_coverage = self._compute_coverage(name.stems, phrase.stems)
        mention_coverage = self._compute_coverage(phrase.stems, name.stems) if name_coverage == 1 else 0
        bag, name_bag = phrase.bag, name.bag
        head_coverage = name_coverage * (phrase.head == name.head)
        values = (
            self._search.compute_cosine(bag, name_bag),
            bag == name_bag,
            mention_coverage,
            name_coverage,
            head_coverage,
        )
        return dict(zip(keys, values, strict=True))

    def _compare_stems(self, phrase: Phrase, name: Phrase) -> dict[str, float]:
        """Return features for differing stems: `-acute` removed, `+cancer` added, `damage=injury` substituted."""
        removed = [stem for stem in phrase.stems if stem not in name.stems]
        added = [stem for stem in name.stems if stem not in phrase.stems]
        pairs = product(removed, added) if len(removed) * len(added) <= _MAX_SUBSTITUTIONS else ()
        edits = [*(f"-{stem}" for stem in removed), *(f"+{stem}" for stem in added), *map("=".join, pairs)]
        features = dict.fromkeys(edits, 1.0)
        for keys, stems, head in (names.REMOVED_STEMS, removed, phrase.head), (names.ADDED_STEMS, added, name.head):
            content_count = len(set(stems) - self._stemmer.modifiers - self._stemmer.fillers)
            features |= zip(keys, (log1p(content_count), not content_count, head in stems), strict=True)
        return features

    def _compute_coverage(self, stems: Sequence[str], reference: Collection[str]) -> float:
        """Return the IDF-weighted fraction of `stems` that is in `reference`."""
        get_idf = self._search.get_idf
        return sum([get_idf(stem) for stem in stems if stem in reference]) / (sum(map(get_idf, stems)) or 1)

    def _find_ancestor_ids(self, entry_id: str) -> list[tuple[str, int]]:
        """Return `(id, depth)` for the entry `entry_id` and its nearest ancestors that have ids."""
        depths: dict[str, int] = {}
        level = [entry_id]
        for depth in range(_MAX_ANCESTOR_DEPTH + 1):
            entries = list(filter(None, map(self._index.lexicon.get_entry, level)))
            for id in (id for entry in entries for id in self.id_mapper.get_ids(entry)):
                depths.setdefault(id, depth)
            if depth and depths:
                break
            level = list(dict.fromkeys(parent for entry in entries for parent in entry.parents))
        return list(depths.items())

    def _collect_name_stems(self, id: str) -> frozenset[str]:
        entries = [entry for part in split_id(id) for entry in self.id_mapper.find_entries(part)]
        keys = [compute_term_key(name) for entry in entries for name in entry.names]
        return frozenset(stem for key in keys for stem in self._stemmer.parse_phrase(key).stems)

    def _pair_ids_with_stems(self, labeled_names: Iterable[LabeledName]) -> list[tuple[str, str]]:
        return [(id, stem) for words, id in labeled_names for stem in set(self._parse_name(words).stems)]
