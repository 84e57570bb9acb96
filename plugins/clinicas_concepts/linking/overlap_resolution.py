"""Resolve overlaps between composed and existing mentions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clinicas.text import build_overlap_test, collect_offsets
from clinicas_concepts.linking.rule_linker import Link
from clinicas_types import Mention, Offsets


class ComposedMention(NamedTuple):
    spans: tuple[Offsets, ...]
    link: Link
    part_of: Offsets | None = None
    """The offsets of the mention that this was split from."""


def resolve_overlaps(
    candidates: Iterable[ComposedMention], mentions: Sequence[Mention]
) -> tuple[list[ComposedMention], list[Mention]]:
    """Return the `candidates` to add and the `mentions` they replace. Longer and input mentions take precedence."""
    longest_first = sorted(candidates, key=lambda composed: -sum(end - begin for begin, end in composed.spans))
    if not longest_first:
        return [], []
    mentions_at = _index_by_offset(mentions, [span for composed in longest_first for span in composed.spans])
    added_at: dict[int, list[set[int]]] = defaultdict(list)
    added: list[ComposedMention] = []
    replaced: list[Mention] = []
    for composed in longest_first:
        offsets = collect_offsets(composed.spans)
        overlapping = dict.fromkeys(mention for offset in sorted(offsets) for mention in mentions_at[offset])
        split = [mention for mention in overlapping if mention.spans == (composed.part_of,)]
        others = {mention: collect_offsets(mention.spans) for mention in overlapping if mention not in split}
        if any(mention.source is None for mention in overlapping) or any(other > offsets for other in others.values()):
            continue
        replaced += [*split, *(mention for mention, other in others.items() if other < offsets)]
        if offsets not in others.values() and not any(other >= offsets for other in added_at[min(offsets)]):
            added.append(composed)
            for offset in offsets:
                added_at[offset].append(offsets)
    return added, list(dict.fromkeys(replaced))


def _index_by_offset(mentions: Sequence[Mention], spans: Sequence[Offsets]) -> dict[int, list[Mention]]:
    overlaps = build_overlap_test(spans)
    by_offset = defaultdict(list)
    for mention in mentions:
        for offset in collect_offsets(mention.spans) if overlaps(mention.begin, mention.end) else ():
            by_offset[offset].append(mention)
    return by_offset
