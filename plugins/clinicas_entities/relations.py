"""The `relations` annotator."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from operator import attrgetter

from clinicas import Annotator, Document, Many, TypeName, Types
from clinicas_entities.text_windows import MAX_WINDOW_LENGTH, Pattern, get_lowercase_text
from clinicas_types import Annotation, Offsets, Relation

type _Group = list[Annotation]

_BEGIN = attrgetter("begin")
_MAX_LIST_LENGTH = 8
_APPOSITIVE_START = re.compile(r"(?:,| [-–]) ")
_APPOSITIVE_END = re.compile(r"[ \t]*(?:[.,;\r\n]|in severity|\Z)")


class RelationFinder(Annotator):
    """Links annotations to the nearest ones of another type, if the text between them matches a pattern."""

    name = "relations"

    category: str
    """The `category` of the relations."""
    heads: Many[TypeName]
    """The types that have the relation."""
    tail: TypeName
    """The type that they are linked to."""
    head_first: Pattern | None = None
    """Matches the whole lowercase text between a head and the tail after it."""
    tail_first: Pattern | None = None
    """Matches the whole lowercase text between a tail and the head after it."""
    nested: bool = False
    """Whether a tail inside a head is linked to it."""
    appositive: bool = False
    """Whether a tail that stands alone after a comma or dash, as in "COPD, severe.", is linked to the head."""
    head_separator: Pattern | None = None
    """Matches the text between the heads of a list, which share their tails."""
    tail_separator: Pattern | None = None
    """Matches the text between the tails of a list, which share their heads."""
    skip_heads: dict[str, Many[str | bool]] = {}
    """By feature name, the values for which a head gets no relation."""
    remove_unlinked: bool = False
    """Whether tails that have no head are removed."""

    def inputs(self) -> Types:
        return (*self.heads, self.tail)

    def outputs(self) -> Types:
        return (Relation, self.tail) if self.remove_unlinked else (Relation,)

    def process(self, doc: Document) -> None:
        if not (tails := doc.select(self.tail)):
            return
        heads = [head for cls in self.heads for head in doc.select(cls)]
        heads.sort(key=_BEGIN)
        pairs = dict.fromkeys(self._find_pairs(get_lowercase_text(doc), heads, tails)) if heads else {}
        existing = {(old.head, old.tail) for old in doc.select(Relation) if old.category == self.category}
        doc.extend_unchecked(
            [
                Relation(head.begin, head.end, category=self.category, head=head, tail=tail, source=self.step)
                for head, tail in pairs
                if (head, tail) not in existing and not (self.skip_heads and self._is_skipped(head))
            ]
        )
        if self.remove_unlinked:
            doc.remove(*set(tails).difference(tail for _, tail in [*pairs, *existing]))

    def _is_skipped(self, head: Annotation) -> bool:
        return any(getattr(head, name, None) in values for name, values in self.skip_heads.items())

    def _find_pairs(self, text: str, heads: _Group, tails: _Group) -> Iterator[tuple[Annotation, Annotation]]:
        tail_groups = _group_list_items(text, tails, self.tail_separator)
        group_begins = [group[0].begin for group in tail_groups]
        tail_begins = [tail.begin for tail in tails]
        head_begins = [head.begin for head in heads]
        for head_group in _group_list_items(text, heads, self.head_separator):
            begin, end = head_group[0].begin, head_group[-1].end
            linked: _Group = []
            if self.nested:  # one earlier tail may overlap the head, as "left knee" does "knee pain"
                candidates = tails[max(bisect_left(tail_begins, begin) - 1, 0) : bisect_left(tail_begins, end)]
                linked += [tail for tail in candidates if tail.end > begin]
            index = bisect_left(group_begins, begin)
            if index and _matches_gap(self.tail_first, text, tail_groups[index - 1][-1].end, begin):
                linked += tail_groups[index - 1]
            index = bisect_left(group_begins, end)
            if index < len(tail_groups) and self._follows_head(text, end, tail_groups[index]):
                has_nearer_head = bisect_left(head_begins, end) < bisect_left(head_begins, group_begins[index])
                linked += [] if has_nearer_head else tail_groups[index]
            for head, tail in product(head_group, linked) if linked else ():
                if len(spans := head.spans) == 1 or not _is_between_spans(tail, spans):
                    yield head, tail

    def _follows_head(self, text: str, head_end: int, tails: _Group) -> bool:
        begin, end = tails[0].begin, tails[-1].end
        is_appositive = self.appositive and _matches_gap(_APPOSITIVE_START, text, head_end, begin)
        return bool(is_appositive and _APPOSITIVE_END.match(text, end)) or _matches_gap(
            self.head_first, text, head_end, begin
        )


def _is_between_spans(tail: Annotation, spans: Sequence[Offsets]) -> bool:
    """Return whether `tail` is a conjunct that a head skips, as "ankle" is for "knee (and ankle) swelling"."""
    return any(first[1] <= tail.begin and tail.end <= second[0] for first, second in pairwise(spans))


def _matches_gap(pattern: Pattern | None, text: str, begin: int, end: int) -> bool:
    return bool(pattern and 0 <= end - begin <= MAX_WINDOW_LENGTH and pattern.fullmatch(text, begin, end))


def _group_list_items(text: str, annotations: Sequence[Annotation], separator: Pattern | None) -> list[_Group]:
    if not separator:
        return [[annotation] for annotation in annotations]
    groups: list[_Group] = []
    for annotation in annotations:
        can_join = groups and len(groups[-1]) < _MAX_LIST_LENGTH
        if can_join and _matches_gap(separator, text, groups[-1][-1].end, annotation.begin):
            groups[-1].append(annotation)
        else:
            groups.append([annotation])
    return groups
