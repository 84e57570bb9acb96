"""Assignment of cues to the assertable annotations of a batch. Token and sentence indexes count through the batch."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise
from operator import itemgetter

from clinicas import Document, Memo, Phrases, normalize_header
from clinicas.document import Evidence, get_token_columns
from clinicas.text import CueScope, TokenRange
from clinicas_text.assertion.cue_matcher import CueMatcher, Targets
from clinicas_text.assertion.cues import CueLexicon, WordClass
from clinicas_text.assertion.list_items import ListFinder, scan_list_item
from clinicas_types import Effect, Section, Sentence

type _Target = tuple[int, int, Evidence]
"""The token range of the last fragment of an annotation, and its evidence."""

_get_start = itemgetter(0)
_get_section_key = Memo(normalize_header, 1000).__getitem__


class CueResolver:
    def __init__(self, docs: Sequence[Document], lexicon: CueLexicon) -> None:
        self._docs, self._lexicon = docs, lexicon
        columns = get_token_columns(docs)
        self._tokens, self._matcher = columns.joined, CueMatcher(columns, lexicon)
        self._sentence_spans = [doc.get_spans(Sentence) for doc in docs]
        self._first_sentences = list(accumulate([len(spans.begins) for spans in self._sentence_spans], initial=0))
        self._sentences = columns.get_token_ranges(self._sentence_spans)
        self._targets: dict[int, list[_Target]] = defaultdict(list)
        """The targets of each sentence, in text order."""

    def collect_evidence(self, targets_by_doc: Sequence[Targets]) -> list[list[Evidence]]:
        """Return the effects on each target of each document, with the nearest cue for each effect."""
        if not (self._sentences and self._tokens):
            return [[{} for _ in spans] for spans, _ in targets_by_doc]
        evidence_by_doc = self._add_targets(targets_by_doc)
        for doc, sentence_range in zip(self._docs, pairwise(self._first_sentences), strict=True):
            if sections := doc.select(Section):
                self._apply_sections(doc, sections, *sentence_range)
        inherited_scopes = self._find_list_scopes() | self._find_anaphoric_scopes()
        resolvers = self._matcher.match_sentences([self._sentences[index] for index in self._targets])
        for (index, targets), resolver in zip(self._targets.items(), resolvers, strict=True):
            for effect, cue, _ in inherited_scopes.get(index, ()):
                self._apply_cue(effect, cue, scan_list_item(effect, resolver), targets)
            for effect, cue, ranges in resolver.find_scopes(targets[0][0], targets[-1][0]):
                self._apply_cue(effect, cue, ranges, targets)
        for index, start, stop, effects in self._match_openings(self._lexicon.afterthoughts):
            if previous := self._targets.get(index - 1):
                for effect in effects:
                    self._apply_cue(effect, (start, stop), [previous[-1][:2]], previous)
        return evidence_by_doc

    def _add_targets(self, targets_by_doc: Sequence[Targets]) -> list[list[Evidence]]:
        """Mask the targets and assign them to their sentences. Return their evidence, which is still empty."""
        evidence_by_doc: list[list[Evidence]] = []
        ranges = iter(self._matcher.mask_targets(targets_by_doc))
        for number, (spans, _) in enumerate(targets_by_doc):
            sentence_begins = self._sentence_spans[number].begins
            evidence_by_doc.append(evidence := list[Evidence]())
            for start, stop in islice(ranges, len(spans)):
                evidence.append({})
                if start < stop and (count := bisect_right(sentence_begins, self._tokens.begins[start])):
                    self._targets[self._first_sentences[number] + count - 1].append((start, stop, evidence[-1]))
        for sentence_targets in self._targets.values():
            if len(sentence_targets) > 1:
                sentence_targets.sort(key=_get_start)
        return evidence_by_doc

    def _apply_cue(
        self, effect: Effect, cue: TokenRange | None, scope: list[TokenRange], targets: list[_Target]
    ) -> None:
        begins, ends = self._tokens.begins, self._tokens.ends
        for start, stop in scope:
            first, last = bisect_left(targets, start, key=_get_start), bisect_left(targets, stop, key=_get_start)
            if first and start < stop and start < targets[first - 1][1]:
                first -= 1  # the scope only needs to contain the last token of a target
            if cue is None:
                for _, _, evidence in targets[first:last]:
                    evidence.pop(effect, None)
            elif first < last:
                scope_offsets = begins[min(start, targets[first][0])], ends[max(stop, targets[last - 1][1]) - 1]
                offsets = (begins[cue[0]], ends[cue[1] - 1]), scope_offsets
                for _, _, evidence in targets[first:last]:
                    evidence[effect] = offsets

    def _apply_sections(self, doc: Document, sections: list[Section], first_sentence: int, sentence_stop: int) -> None:
        section_effects = self._lexicon.section_effects
        if not any(_get_section_key(section.name) in section_effects for section in sections):
            return
        find_section, sentence_begins = doc.finder(Section), doc.get_spans(Sentence).begins
        for index in filter(self._targets.__contains__, range(first_sentence, sentence_stop)):
            section = find_section(sentence_begins[index - first_sentence])
            if not (section and (effects := section_effects.get(key := _get_section_key(section.name)))):
                continue
            body_begin, (start, stop) = section.begin + section.body, self._sentences[index]
            start = bisect_left(self._tokens.begins, body_begin, start, stop)
            exception = next(self._lexicon.section_exceptions[key].find(self._tokens.norms, range(start, stop)), None)
            for target_start, target_stop, evidence in self._targets[index]:
                if start <= target_start and target_stop <= (exception[0] if exception else stop):
                    evidence |= dict.fromkeys(effects, ((section.begin, body_begin), (body_begin, section.end)))

    def _find_list_scopes(self) -> dict[int, list[CueScope]]:
        """Return the open scopes of list headers, such as "Return if:", by the sentence index of each list item."""
        header_ends = set(self._matcher.find_words(WordClass.LIST_HEADER_END))
        if not header_ends:
            return {}
        headers = [index for index, (_, stop) in enumerate(self._sentences) if stop - 1 in header_ends]
        resolvers = self._matcher.match_sentences([self._sentences[index] for index in headers])
        finders = Memo[int, ListFinder](lambda doc_index: ListFinder(self._docs[doc_index]))
        inherited: dict[int, list[CueScope]] = {}
        for index, header in zip(headers, resolvers, strict=True):
            scopes = header.find_scopes(header.stop, header.stop, only_types=("clause", "list"))
            if open_scopes := [scope for scope in scopes if any(stop >= header.stop - 1 for _, stop in scope[2])]:
                doc_index = bisect_right(self._first_sentences, index) - 1
                item_count = finders[doc_index].count_items(index - self._first_sentences[doc_index])
                inherited |= dict.fromkeys(range(index + 1, index + 1 + item_count), open_scopes)
        return inherited

    def _find_anaphoric_scopes(self) -> dict[int, list[CueScope]]:
        """Return the scopes that a sentence continues, by its index: "Risks were explained. These include ..."."""
        if not (anaphors := list(self._match_openings(self._lexicon.anaphors))):
            return {}
        resolvers = self._matcher.match_sentences([self._sentences[index - 1] for index, *_ in anaphors])
        inherited: dict[int, list[CueScope]] = {}
        for (index, start, stop, effects), previous in zip(anaphors, resolvers, strict=True):
            scopes = previous.find_scopes(previous.stop, previous.stop)
            if continued := [scope for scope in scopes if scope[0] in effects and scope[1] and scope[2]]:
                inherited[index] = continued
                self._matcher.skip_tokens(start, stop)
        return inherited

    def _match_openings(self, phrases: Phrases[Sequence[Effect]]) -> Iterator[tuple[int, int, int, Sequence[Effect]]]:
        """Yield the index and the match of each sentence that opens with one of `phrases`, and follows another."""
        norms = self._tokens.norms
        for index, (start, stop) in enumerate(self._sentences):
            if start < stop and norms[start] in phrases.first_words:
                match = phrases.match_at(norms, start, self._matcher.get_document_stop(start))
                if match and self._first_sentences[bisect_left(self._first_sentences, index)] != index:
                    yield index, *match
