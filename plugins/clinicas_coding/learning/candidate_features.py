"""The features of candidate codes. No feature contains a code, so the weights generalize to unseen codes.

Trained models store the feature strings of this module, so they must not change.
"""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache

from clinicas import Memo
from clinicas_coding.code_book import CodeBook
from clinicas_coding.learning.association_mining import Association, AssociationCounts, compute_similarity
from clinicas_coding.learning.candidate_generation import FeatureFamily, NoteAnalysis, NoteAnalyzer, Stems, Support

SOURCE_SEPARATOR = ": "
"""Follows the source in the name of a Support's feature."""
_AGGREGATE_PREFIX = "all grounds together" + SOURCE_SEPARATOR
_DESCENDANT_SOURCE = "a code below it"
_COUNT_BUCKETS = (0, 1, 2, 3, 5, 9, 17, 33)
_ASSERTION_FEATURES = ("negated", "uncertain", "historical", "conditional", "generic", "affirmed")
_TITLE_KEYWORDS = ("unspecified", "other", "left", "right")


@lru_cache(1024)
def _bin_count(count: int, max_count: int = _COUNT_BUCKETS[-1]) -> str:
    return f"{_COUNT_BUCKETS[bisect_right(_COUNT_BUCKETS, min(count, max_count)) - 1]}+" if count else "0"


@lru_cache(1024)
def _bin_ratio(ratio: float) -> str:
    return f"{20 * min(4, int(5 * ratio))}%+"


class Candidate:
    def __init__(self, code: str, supports: Sequence[Support]) -> None:
        self.code = code
        self.supports = sorted(supports, key=lambda support: -support.strength)
        self.best_by_source = {support.source: support for support in reversed(self.supports)}
        self.strength = self.supports[0].strength
        strong = [support for support in self.supports if support.strength >= 0.8 * self.strength]
        self.spans = sorted({span for support in strong for span in support.spans})
        self.end_offsets = {end for _, end in self.spans}
        """The end offset identifies a span, since the head of a phrase is its last word."""
        self.features = self._extract_support_features()

    def _extract_support_features(self) -> dict[str, float]:
        families = " and ".join(sorted({support.family for support in self.supports}))
        counts = f"{_bin_count(len(self.supports))} grounds", f"{_bin_count(len(self.end_offsets))} places"
        names = ("prior", f"strength {self.strength:.1f}", families, *counts)
        features = {_AGGREGATE_PREFIX + name: 1.0 for name in names}
        strengths = [support.strength for support in self.best_by_source.values()]
        features[_AGGREGATE_PREFIX + "strength"] = 3 * self.strength
        features[_AGGREGATE_PREFIX + "log strength"] = math.log(self.strength + 0.02) / 2
        features[_AGGREGATE_PREFIX + "mean strength"] = 3 * sum(strengths) / len(strengths)
        for source, support in self.best_by_source.items():
            prefix = source + SOURCE_SEPARATOR
            features[prefix + "strength"] = 3 * support.strength
            for name in ("prior", *support.features):
                features[prefix + name] = 1.0
        return features

    def compute_margin(self, competitors: Sequence[Candidate]) -> float:
        return self.strength - max((other.strength for other in competitors if other is not self), default=0)


class CandidateBuilder:
    def __init__(
        self, code_book: CodeBook, analyzer: NoteAnalyzer, counts: AssociationCounts, without: Collection[FeatureFamily]
    ) -> None:
        self._code_book, self._analyzer, self._disabled_families = code_book, analyzer, without
        self._code_counts, self.triggers = counts.codes, counts.triggers
        self._category_counts = Counter[str]()
        for code, count in counts.codes.items():
            self._category_counts[code[:3]] += count
        self._learned_supports = Memo(self._build_learned_supports, 20_000)
        self._code_features = Memo[str, list[str]](lambda code: list(self._extract_code_features(code)), 20_000)

    def build_candidates(self, note: NoteAnalysis) -> list[Candidate]:
        supports = defaultdict(list)
        for support in (*self._calibrate_supports(note.supports), *self._find_learned_supports(note)):
            if support.family not in self._disabled_families:
                supports[support.code].append(support)
        candidates = [Candidate(code, supports[code]) for code in sorted(supports)]
        competitors: defaultdict[int | str, list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            competitors[candidate.code[:3]].append(candidate)
            for end in candidate.end_offsets:
                competitors[end].append(candidate)
        for candidate in candidates:
            features: dict[FeatureFamily, Iterable[str]] = {
                "assertion": _extract_assertion_features(candidate, note),
                "titles": self._extract_title_features(candidate, note),
                "rivals": _extract_margin_features(candidate, competitors),
                "codes": self._code_features[candidate.code],
            }
            for family, names in features.items():
                if family not in self._disabled_families:
                    candidate.features |= dict.fromkeys(names, 1.0)
        return candidates

    def _calibrate_supports(self, supports: Sequence[Support]) -> Iterator[Support]:
        """Yield each of `supports` with its precision in the training corpus, and supports for its ancestors."""
        for support in supports:
            total, associations = self.triggers.get(support.trigger_key, (0, []))
            correct = next((item.joint_count for item in associations if item.code == support.code), 0)
            name = f"right {_bin_ratio(correct / total)} of {_bin_count(total, 5)} times" if total else "never proposed"
            strength = (correct + 2 * support.strength) / (total + 2)
            yield support._replace(features=[*support.features, name], strength=strength)
            for ancestor in self._find_corpus_ancestors(support.code):
                yield Support(ancestor, support.family, _DESCENDANT_SOURCE, [support.family], support.spans, 0.3)

    def is_in_corpus(self, code: str) -> bool:
        return code in self._code_counts

    def _find_corpus_ancestors(self, code: str) -> list[str]:
        """Return the prefixes of `code` in the corpus, which may use an older edition or omit seventh characters."""
        return [code[:end] for end in range(3, len(code)) if code[:end] in self._code_counts]

    def _find_learned_supports(self, note: NoteAnalysis) -> Iterator[Support]:
        for trigger in filter(self.triggers.__contains__, note.trigger_spans):
            spans = note.trigger_spans[trigger]
            for item in self._learned_supports[trigger, note.trigger_stems.get(trigger)]:
                yield Support(
                    item.code, item.family, item.source, item.features, spans, item.strength, item.explanation
                )

    def _build_learned_supports(self, key: tuple[str, Stems | None]) -> list[Support]:
        """Return the supports, without spans, of a trigger and its stems, which are None for a mere phrase."""
        trigger, stems = key
        total, associations = self.triggers[trigger]
        return [self._build_support(trigger, stems, total, association) for association in associations]

    def _build_support(self, trigger: str, stems: Stems | None, total: int, association: Association) -> Support:
        code, joint_count, best_count = association
        if trigger.endswith('"'):
            source = "a learned phrase" if stems is None else "a learned mention"
        else:
            source = "a learned proposal" if trigger.startswith(f"{code} ") else "a learned other proposal"
        stems = self._analyzer.get_stems(trigger) if stems is None else stems
        similarity = compute_similarity(stems, self._analyzer.get_descriptions(code))
        code_count = self._code_counts.get(code, joint_count)
        features = [
            f"right {_bin_ratio(joint_count / total)} of {_bin_count(total, 9)} times",
            f"{_bin_ratio(similarity)} like a description, right {_bin_ratio(joint_count / (total + 1))}",
            f"in {_bin_ratio(joint_count / code_count)} of the code's {_bin_count(code_count, 5)} notes",
        ]
        strength = (best_count + similarity) / (total + 2)
        explanation = f"{trigger} (with this code in {joint_count} of {total} notes)"
        return Support(code, "phrases", source, features, (), strength, explanation)

    def _extract_title_features(self, candidate: Candidate, note: NoteAnalysis) -> Iterator[str]:
        sentences = note.find_sentences(candidate.end_offsets)
        descriptions = self._analyzer.get_descriptions(candidate.code)
        for scope, bags in (("sentence", [sentence.stems for sentence in sentences]), ("note", [note.all_stems])):
            coverage = max((len(stems & bag) / len(stems) for stems in descriptions for bag in bags), default=0)
            yield f"{_bin_ratio(coverage)} of a description in the {scope}"
        if descriptions:
            yield f"{_bin_count(len(descriptions[0] - note.all_stems), 3)} words of the title unsaid"
        yield from sorted({f"in {sentence.section}" for sentence in sentences})

    def _extract_code_features(self, code: str) -> Iterator[str]:
        entry = self._code_book.get(code)
        yield f"a code of {_bin_count(self._code_counts.get(code, 0))} training notes"
        yield f"chapter {code[:1]}"
        yield f"{len(code)} characters"
        yield "billable" if entry and entry.billable else "not billable"
        if self._find_corpus_ancestors(code):
            yield "the corpus uses a code above it"
        if code not in self._code_counts:
            yield f"unseen, in a category of {_bin_count(self._category_counts[code[:3]])} training notes"
        if entry:
            yield f"{entry.code_class} code"
            yield from (f"'{word}' in the title" for word in _TITLE_KEYWORDS if word in entry.title.lower())


def _extract_assertion_features(candidate: Candidate, note: NoteAnalysis) -> Iterator[str]:
    mentions = {mention for end in candidate.end_offsets if (mention := note.mentions_by_offset.get(end - 1))}
    yield f"in {_bin_count(len(mentions), 3)} mentions"
    if mentions:
        for name in _ASSERTION_FEATURES:
            if all(getattr(mention, name) for mention in mentions):
                yield f"always {name}"
        if all(mention.subject != "patient" for mention in mentions):
            yield "always someone else's"
        begin_offsets = {begin for begin, _ in candidate.spans}
        is_exact = any(mention.begin in begin_offsets and mention.end in candidate.end_offsets for mention in mentions)
        yield "a whole mention" if is_exact else "part of a mention"


def _extract_margin_features(candidate: Candidate, competitors: dict[int | str, list[Candidate]]) -> Iterator[str]:
    """Yield the margins of `candidate` over the `competitors` with the same end offset or category."""
    if margins := [candidate.compute_margin(competitors[end]) for end in candidate.end_offsets]:
        yield f"leads on its words by {round(5 * max(margins)) / 5}"
        yield f"leads in {_bin_count(sum(margin > 0 for margin in margins), 3)} places"
    siblings = competitors[candidate.code[:3]]
    margin = round(5 * candidate.compute_margin(siblings)) / 5
    yield f"leads its category by {margin}" if len(siblings) > 1 else "alone in its category"
