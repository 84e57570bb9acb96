"""Compose discontinuous mentions whose stems equal those of a lexicon name."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count, product

from clinicas import Document
from clinicas_concepts.lexicon.entry import IGNORED_WORDS
from clinicas_concepts.linking.overlap_resolution import ComposedMention
from clinicas_concepts.linking.rule_linker import RuleLinker, Words
from clinicas_types import Mention, Offsets, Sentence

CONJUNCTIONS = frozenset({"and", "or", "/", "&", "nor"})
JOINERS = CONJUNCTIONS | {","}
_LOCATIVES = frozenset({"in", "of", "on", "over", "at"})
_ARTICLES = frozenset({"a", "the", "his", "her", "their", "my", "both"})
_MAX_SITE_TOKENS = 4
_MAX_MENTION_TOKENS = 12
_MAX_GAP_TOKENS = 6
_MAX_CONJUNCTS = 5


class MentionComposer:
    """Composes the mentions of one document. Each `range` contains token indexes."""

    def __init__(self, doc: Document, mentions: Sequence[Mention], rule_linker: RuleLinker) -> None:
        self._doc = doc
        self._tokens = doc.tokens
        self._norms = doc.tokens.norms
        self._rule_linker = rule_linker
        self._stemmer = rule_linker.stemmer
        get_indexes = self._tokens.get_overlapping_indexes
        self._ranges = [get_indexes(mention.begin, mention.end) for mention in mentions if not mention.pieces]

    @cached_property
    def _sentence_begins(self) -> set[int]:
        return set(self._doc.get_spans(Sentence).begins)

    @cached_property
    def _ranges_by_index(self) -> dict[int, range]:
        """The longest range that contains each token."""
        ranges = sorted(self._ranges, key=len)
        return {index: tokens for tokens in ranges if len(tokens) <= _MAX_MENTION_TOKENS for index in tokens}

    def find_mentions(self) -> list[ComposedMention]:
        found: list[ComposedMention] = []
        norms = self._norms
        for tokens in self._ranges:
            start, stop = tokens.start, tokens.stop
            next_word = norms[stop] if stop < len(norms) else "."
            if 1 < stop - start <= _MAX_MENTION_TOKENS:
                if not CONJUNCTIONS.isdisjoint(norms[start:stop]):
                    found += self._split_coordination(tokens)
                    continue
                if start and norms[start - 1] in JOINERS:
                    found += self._find_shared_head(tokens, self._is_covered)
                if next_word in JOINERS:
                    found += self._find_shared_site(tokens)
            if (next_word in _LOCATIVES or (next_word in JOINERS and stop - start > 2)) and self._is_term(tokens):
                found += self._find_prepositional_sites(tokens)
        for index in compress(count(), map(self._stemmer.predicates.__contains__, norms)):
            found += self._find_predicate_subject(index)
        return found

    def _find_shared_head(self, last: range, is_covered: Callable[[int], bool]) -> Iterator[ComposedMention]:
        """*Chest* and abdominal *pain*."""
        conjuncts: list[ComposedMention] = []
        start, joined = last.start, False
        while self._get_word(start - 1) in JOINERS and len(conjuncts) < _MAX_CONJUNCTS:
            stop = self._skip_words(start - 1, JOINERS, -1) + 1
            joined = joined or not CONJUNCTIONS.isdisjoint(self._norms[stop:start])
            if not joined or is_covered(stop - 1):
                break
            sites = [site for site in self._find_sites_before(stop) if not any(map(is_covered, site))]
            heads = [last[index:] for index in range(1, len(last))]
            matches = ((site, self._link_ranges(site, head)) for head in heads for site in sites)
            site, composed = next((match for match in matches if match[1]), (last, None))
            if not composed or self._is_prepositional_object(site):
                break
            conjuncts.append(composed)
            start = site.start
        yield from conjuncts

    def _find_shared_site(self, first: range) -> Iterator[ComposedMention]:
        """*Abdominal* pain and *distension*."""
        if len(first) < 2 or self._norms[first[-1]] not in self._stemmer.local_findings:
            return
        stop = first.stop
        for _ in range(_MAX_CONJUNCTS):
            index = self._skip_words(stop, JOINERS, 1)
            is_finding = self._get_word(index) in self._stemmer.local_findings
            if index == stop or not is_finding or self._get_word(index + 1) in _LOCATIVES:
                return
            stop = index + 1
            if (composed := self._link_ranges(first[:-1], range(index, stop))) and not self._is_covered(stop):
                yield composed

    def _find_prepositional_sites(self, tokens: range) -> Iterator[ComposedMention]:
        """*Pain in the chest*; and *pain* in the chest and *back*."""
        inner = [index for index in tokens[1:] if self._norms[index] in _LOCATIVES]
        finding, stop = (range(tokens.start, inner[0]) if inner else tokens), tokens.stop
        if not inner:
            if self._get_word(stop) not in _LOCATIVES or not (site_match := self._find_site_after(finding, stop + 1)):
                return
            stop = site_match[0].stop
            yield ComposedMention((self._tokens.get_offsets(tokens.start, stop),), site_match[1].link)
        for _ in range(_MAX_CONJUNCTS):
            start = self._skip_words(stop, JOINERS, 1)
            if start == stop or not (site_match := self._find_site_after(finding, start)):
                return
            stop = site_match[0].stop
            # "Pain in the chest and back is stiff" names no back pain.
            if self._get_word(stop) in self._stemmer.links - JOINERS or any(map(self._is_covered, site_match[0])):
                return
            yield site_match[1]

    def _find_predicate_subject(self, index: int) -> Iterator[ComposedMention]:
        """The *left atrium* is moderately *dilated*."""
        for stop in range(index, max(index - _MAX_GAP_TOKENS, 0), -1):
            if not self._is_linking_word(stop - 1):
                break
        else:
            return
        if self._describes_next_word(index) or (self._is_covered(index + 1) and self._is_covered(index)):
            return
        for site in self._find_sites_before(stop):
            if composed := self._link_ranges(site, range(index, index + 1)):
                yield composed
                return

    def _split_coordination(self, tokens: range) -> Iterator[ComposedMention]:
        """Split one mention that covers "chest and abdominal pain" into two."""
        if self._rule_linker.link_equivalent(self._get_words(tokens)):
            return
        joiners = [index for index in tokens if self._norms[index] in JOINERS]
        first, last = range(tokens.start, joiners[0]), range(joiners[-1] + 1, tokens.stop)
        if not (first and last):
            return
        begin, end = self._tokens.get_offsets(tokens.start, tokens.stop)
        shared_head, shared_site = self._find_shared_head(last, lambda _: False), self._find_shared_site(first)
        analyses = (last, shared_head), (first, shared_site), (first, self._find_prepositional_sites(first))
        for conjunct, others in analyses:
            parts = [composed, *others] if (composed := self._link_ranges(conjunct)) else []
            offsets = [offset for part in parts for span in part.spans for offset in span]
            if begin in offsets and end in offsets:
                yield from (part._replace(part_of=(begin, end)) for part in parts)
                return

    def _find_site_after(self, finding: range, start: int) -> tuple[range, ComposedMention] | None:
        start = last = self._skip_words(start, _ARTICLES, 1)
        while last < start + _MAX_SITE_TOKENS and self._is_content_word(last):
            last += 1
        if last == start or not self._norms[start]:
            return None
        # "Severe" and "left" stay in the mention, though few names have them.
        findings = self._get_name_ranges(finding)
        for stop in range(last, start, -1):
            site = range(start, stop)
            for name_ranges in product(findings, self._get_name_ranges(site)) if self._norms[stop - 1] else ():
                composed = self._link_ranges(*name_ranges)
                if composed and not (self._is_covered(stop - 1) and self._is_covered(stop)):
                    return site, composed._replace(spans=self._get_spans(finding, site))
        return None

    def _get_name_ranges(self, tokens: range) -> tuple[range, ...]:
        """Return `tokens` and, if it has leading modifiers, `tokens` without them."""
        stemmer, start = self._stemmer, tokens.start
        while start < tokens.stop - 1 and stemmer.modifiers.issuperset(stemmer.get_stems(self._norms[start])):
            start += 1
        return (tokens,) if start == tokens.start else (tokens, range(start, tokens.stop))

    def _find_sites_before(self, stop: int) -> list[range]:
        """Return the candidate site ranges that end at `stop`, longest first."""
        first = stop
        while first > max(stop - _MAX_SITE_TOKENS, 0) and self._is_content_word(first - 1):
            first -= 1
        return [range(start, stop) for start in range(first, stop) if self._norms[start] and self._norms[stop - 1]]

    def _is_term(self, tokens: range) -> bool:
        """A single word that is not in the lexicon may be a site that a tagger marked without its head."""
        if len(tokens) == 1:
            return bool(self._rule_linker.get_senses((self._norms[tokens.start],)))
        return 1 < len(tokens) <= _MAX_MENTION_TOKENS

    def _is_covered(self, index: int) -> bool:
        return index in self._ranges_by_index and self._is_term(self._ranges_by_index[index])

    def _is_content_word(self, index: int) -> bool:
        """Return whether the token at `index` is a content word or a hyphen."""
        word = self._get_word(index)
        return not word or (word != "a" and bool(self._stemmer.get_stems(word)))

    def _is_prepositional_object(self, site: range) -> bool:
        """As in "rash on his chest and abdominal pain"."""
        return self._get_word(site.start - 1) in _ARTICLES and self._get_word(site.start - 2) in {*_LOCATIVES, "to"}

    def _is_linking_word(self, index: int) -> bool:
        word, stemmer = self._get_word(index), self._stemmer
        return word in stemmer.links or word in stemmer.predicates or word in (":", ",") or word.endswith("ly")

    def _describes_next_word(self, index: int) -> bool:
        """As in "Heart: enlarged left ventricle"."""
        word, stemmer = self._get_word(index + 1), self._stemmer
        is_content = word.isalpha() and stemmer.get_stems(word) and word not in stemmer.adverbs
        return (
            bool(is_content) and not self._is_linking_word(index + 1) and not self._crosses_sentences(index, index + 2)
        )

    def _link_ranges(self, *ranges: range) -> ComposedMention | None:
        link = self._rule_linker.link_equivalent(self._get_words(*ranges))
        if link is None or self._crosses_sentences(ranges[0].start, ranges[-1].stop):
            return None
        return ComposedMention(self._get_spans(*ranges), link)

    def _get_spans(self, *ranges: range) -> tuple[Offsets, ...]:
        if ranges[0].stop == ranges[-1].start:
            ranges = (range(ranges[0].start, ranges[-1].stop),)
        return tuple([self._tokens.get_offsets(tokens.start, tokens.stop) for tokens in ranges])

    def _crosses_sentences(self, start: int, stop: int) -> bool:
        return not self._sentence_begins.isdisjoint(self._tokens.begins[start + 1 : stop])

    def _get_words(self, *ranges: range) -> Words:
        norms = self._norms
        return tuple([norms[index] for tokens in ranges for index in tokens if norms[index] not in IGNORED_WORDS])

    def _get_word(self, index: int) -> str:
        return self._norms[index] if 0 <= index < len(self._norms) else "."

    def _skip_words(self, index: int, words: frozenset[str], step: int) -> int:
        """Advance `index` by `step` past at most three tokens that are in `words`."""
        for _ in range(3):
            index += step if self._get_word(index) in words else 0
        return index
