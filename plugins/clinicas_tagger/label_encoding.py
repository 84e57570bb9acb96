"""Conversion between mentions and one label per token.

A contiguous mention is `S`, or `B`, any number of `I`, and `E`. Discontinuous mentions form a group around one head,
`H`. Each run of `L` to its left or `R` to its right forms a mention with it; `l` and `r` label the gaps.

    chest and abdominal pain        left atrium is dilated        injection site pain , redness
    L     l   L         H           L    L      l  H              H         H    R    r R
"""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from clinicas_tagger.linear_chain import FORBIDDEN_SCORE, Array
from clinicas_tagger.tagger_input import Fragments, TokenRange, merge_fragments

LABELS = "OSBIELlHrR"
CONTIGUOUS_LABEL_COUNT = LABELS.index("L")
"""The number of labels for a corpus without discontinuous mentions."""

_INITIAL_LABELS = "OSBLH"
_ALLOWED_SUCCESSORS = frozendict(
    dict.fromkeys("OSE", _INITIAL_LABELS), B="IE", I="IE", L="LlH", l="lLH", H="HrROSB", r="rR", R="RrOSB"
)
TRANSITION_MASK = np.array(
    [[0 if b in _ALLOWED_SUCCESSORS[a] else FORBIDDEN_SCORE for b in LABELS] for a in LABELS], np.float32
)
"""Added to each transition's score. A sentence is treated as if it were between two `O` labels."""

_LABEL_GROUP = re.compile("S|BI*E|[Ll]*H+[rR]*")
_STARTS_GROUP = np.array([[previous in "OSE" or label in "SB" for label in LABELS] for previous in LABELS])
_FRAGMENT = re.compile("L+|H+|R+")
_TO_IDS = bytes.maketrans(LABELS.encode(), bytes(range(len(LABELS))))
_TO_LABELS = bytes.maketrans(bytes(range(len(LABELS))), LABELS.encode())


def mask_boundary_labels(scores: Array, starts: Array, stops: Array) -> None:
    """Forbid, in `scores`, the labels that would continue a mention across a sentence boundary."""
    label_count = len(scores)
    scores[:, starts] += TRANSITION_MASK[0, :label_count, None]
    scores[:, stops - 1] += TRANSITION_MASK[:label_count, :1]


def to_label_ids(labels: str) -> Array:
    return np.frombuffer(labels.encode().translate(_TO_IDS), np.uint8)


def to_label_string(label_ids: Array) -> str:
    return label_ids.astype(np.uint8).tobytes().translate(_TO_LABELS).decode()


def encode_contiguous(length: int) -> str:
    return "S" * length if length < 2 else f"B{'I' * (length - 2)}E"


def find_groups(path: Array, sentence_starts: Array) -> tuple[Array, Array]:
    """Return the start index and length of each contiguous mention or group in `path`, an array of label ids."""
    previous_labels = np.concatenate(([0], path[:-1]))
    previous_labels[sentence_starts] = 0
    indexes = path.nonzero()[0]
    positions = _STARTS_GROUP[previous_labels[indexes], path[indexes]].nonzero()[0]
    return indexes[positions], np.concatenate((positions[1:], [len(indexes)])) - positions


def decode_labels(labels: str, offset: int = 0) -> list[Fragments]:
    """Return the mentions that `labels` encodes. `offset` is the token index of the first label."""
    mentions = [mention for group in _LABEL_GROUP.finditer(labels) for mention in _decode_group(group)]
    return [tuple([(offset + start, offset + stop) for start, stop in mention]) for mention in mentions]


def _decode_group(group: re.Match[str]) -> list[Fragments]:
    if "H" not in group[0]:
        return [(group.span(),)]
    fragments = list(_FRAGMENT.finditer(group.string, *group.span()))
    head = next(fragment for fragment in fragments if "H" in fragment[0])
    mentions = [merge_fragments([head.span(), fragment.span()]) for fragment in fragments if fragment is not head]
    return mentions or [(head.span(),)]


def encode_mentions(mentions: Iterable[Fragments], length: int) -> str:
    """Return `length` labels that encode as many of `mentions` as possible, and no other mention."""
    labels = ["O"] * length
    for cluster in _cluster_overlapping(mentions):
        while cluster:
            start, group = max(_enumerate_groups(cluster), key=_rank_group, default=(0, ""))
            if not group:
                break
            stop = start + len(group)
            boundary_pairs = [*labels[start - 1 : start], group[0]], [group[-1], *labels[stop : stop + 1]]
            pairs = (pair for pair in boundary_pairs if len(pair) == 2)
            if all(right in _ALLOWED_SUCCESSORS[left] and left + right != "HH" for left, right in pairs):
                labels[start:stop] = group
            cluster = [mention for mention in cluster if mention[-1][1] <= start or stop <= mention[0][0]]
    return "".join(labels)


def _cluster_overlapping(mentions: Iterable[Fragments]) -> list[list[Fragments]]:
    clusters: list[list[Fragments]] = []
    max_stop = 0
    for mention in sorted(set(mentions)):
        if mention[0][0] >= max_stop:
            clusters.append([])
        clusters[-1].append(mention)
        max_stop = max(max_stop, mention[-1][1])
    return clusters


def _rank_group(candidate: tuple[int, str]) -> tuple[int, bool, int]:
    """Return a sort key: more mentions, then contiguous, then longer, then with the head last."""
    group = candidate[1]
    return len(decode_labels(group)), "H" not in group, len(group) + ("L" in group)


def _enumerate_groups(cluster: list[Fragments]) -> list[tuple[int, str]]:
    """Return the start index and labels of each group that encodes some mentions of `cluster`."""
    contiguous = [mention[0] for mention in cluster if len(mention) == 1]
    groups = [(start, encode_contiguous(stop - start)) for start, stop in contiguous]
    partners: dict[TokenRange, list[TokenRange]] = defaultdict(list)
    for first, second in (mention for mention in cluster if len(mention) == 2):
        partners[first].append(second)
        partners[second].append(first)
    for head, fragments in partners.items():
        for start, stop in contiguous:
            if start < head[0] and stop == head[1]:
                fragments.append((start, head[0]))
            elif start == head[0] and stop > head[1]:
                fragments.append((head[1], stop))
        groups.append(_encode_group(head, fragments))
    return groups


def _encode_group(head: TokenRange, fragments: list[TokenRange]) -> tuple[int, str]:
    disjoint_fragments: list[TokenRange] = []
    for fragment in sorted(fragments):
        if not disjoint_fragments or fragment[0] > disjoint_fragments[-1][1]:
            disjoint_fragments.append(fragment)
    group_start = max_stop = min(disjoint_fragments[0][0], head[0])
    group = ""
    for start, stop in sorted([head, *disjoint_fragments]):
        gap_label, label = ("l", "L") if start < head[0] else ("l", "H") if start == head[0] else ("r", "R")
        group += gap_label * (start - max_stop) + label * (stop - start)
        max_stop = stop
    return group_start, group
