"""Applies the rules of `context-rules` to a document."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import cast, get_args

from clinicas import Document
from clinicas.text import build_overlap_test
from clinicas_entities.rule_file import Rule, RuleSet
from clinicas_entities.text_windows import find_windows, get_lowercase_text
from clinicas_types import Annotation, Assertable, Cue, Effect, Entity, Offsets, Section

_EFFECTS = frozenset(get_args(Effect))
_MAX_BEFORE_LENGTH = 70
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])?\s*")
_SINGULAR_VERB = re.compile(r"\b(?:is|was|has)\b")
_CLAUSE_END = re.compile(r"[,;]")


class RuleApplier:
    """Applies one rule set to one document."""

    def __init__(self, doc: Document, rule_set: RuleSet) -> None:
        self._doc, self._rule_set = doc, rule_set
        self._text = get_lowercase_text(doc)
        self._overlap_tests: dict[str, Callable[[int, int], bool]] = {}
        self._removed: list[Annotation] = []
        self._extended: dict[Annotation, int] = {}

    @cached_property
    def _cues(self) -> dict[tuple[Offsets, str], Cue]:
        return {((cue.begin, cue.end), cue.effect): cue for cue in self._doc.select(Cue)}

    @cached_property
    def _find_section(self) -> Callable[[int], Section | None]:
        return self._doc.finder(Section)

    def apply_rules(self, annotations: list[Annotation]) -> None:
        for annotation, left, right in zip(annotations, *self._find_contexts(annotations), strict=True):
            self._apply_to_annotation(annotation, left, right)
        if self._removed or self._extended:
            concepts = [item.concept for item in self._removed if isinstance(item, Entity) and item.concept]
            self._doc.remove(*self._removed, *concepts, *self._extended)
            for annotation, begin in self._extended.items():
                annotation.begin, annotation.sofa = begin, None
            self._doc.extend(self._extended)

    def _find_contexts(self, annotations: Sequence[Annotation]) -> tuple[list[Offsets], list[Offsets]]:
        """Return the spans in which `before` and `after` are matched, for each annotation."""
        text, separator = self._text, self._rule_set.list_separator
        windows = find_windows(self._doc, annotations)
        lefts = [(begin, item.begin) for item, (begin, _) in zip(annotations, windows, strict=True)]
        rights = [(item.end, end) for item, (_, end) in zip(annotations, windows, strict=True)]
        if not separator:
            return lefts, rights
        list_indexes, header = [], None
        for index, (begin, end) in enumerate(lefts):
            previous_end = annotations[index - 1].end if index else 0
            if index and begin == previous_end:
                if separator.fullmatch(text, begin, end):
                    lefts[index] = lefts[index - 1]
                    list_indexes.append(index)
                elif clause_end := _CLAUSE_END.search(text, begin, end):
                    rights[index - 1] = (begin, clause_end.start())
            elif header := _BULLET.fullmatch(text, begin, end) and _find_header(text, previous_end, begin, header):
                lefts[index] = header
        for index in reversed(list_indexes):
            is_last_item = lefts[index : index + 2] != [lefts[index]] * 2
            has_comma = is_last_item and text[rights[index - 1][0] : rights[index - 1][1]].rstrip().endswith(",")
            if not (has_comma or _SINGULAR_VERB.search(text, *rights[index])):
                rights[index - 1] = rights[index]
        return lefts, rights

    def _apply_to_annotation(self, annotation: Annotation, left: Offsets, right: Offsets) -> None:
        text = self._text
        left_text = text[left[0] : left[1]]  # a slice, so that `^` matches at its start
        first_match = self._rule_set.any_before.search(left_text, len(left_text) - _MAX_BEFORE_LENGTH)
        has_after_match = self._rule_set.any_after.match(text, *right) is not None
        key = text[annotation.begin : annotation.end], first_match is not None, has_after_match
        for compiled in self._rule_set.select_rules(key):
            rule, span = compiled.rule, None
            if compiled.before:
                if not (first_match and (match := compiled.before.search(left_text, first_match.start()))):
                    continue
                if rule.extend and left[1] != annotation.begin:
                    continue  # the match precedes an earlier list item
                span = left[0] + match.start(1), left[0] + match.end(1)
            if rule.where and {name: getattr(annotation, name) for name in rule.where} != rule.where:
                continue
            if rule.section and not rule.section.fullmatch(getattr(self._find_section(annotation.begin), "name", "")):
                continue
            if rule.overlaps and not self._get_overlap_test(rule.overlaps)(annotation.begin, annotation.end):
                continue
            if rule.inside and not self._is_inside(annotation, rule.inside):
                continue
            if compiled.after:
                if not (match := compiled.after.match(text, *right)):
                    continue
                span = match.span(1)
            if rule.remove:
                self._extended.pop(annotation, None)
                self._removed.append(annotation)
                return
            if rule.extend and span:
                self._extended[annotation] = min(span[0], self._extended.get(annotation, annotation.begin))
            self._set_features(annotation, rule, span)

    def _set_features(self, annotation: Annotation, rule: Rule, span: Offsets | None) -> None:
        for name, value in rule.set.items():
            setattr(annotation, name, value)
            if name in _EFFECTS and isinstance(annotation, Assertable):
                cues = [cue for cue in annotation.cues if value or cue.effect != name]
                if value and span and all(cue.effect != name for cue in cues):
                    key = span, name
                    if key not in self._cues:
                        self._cues[key] = self._doc.add(Cue(*span, effect=cast(Effect, name)))
                    cues.append(self._cues[key])
                annotation.cues = tuple(cues)

    def _is_inside(self, annotation: Annotation, type_name: str) -> bool:
        overlaps, begin, end = self._get_overlap_test(type_name), annotation.begin, annotation.end
        return overlaps(begin, end) and ((begin > 0 and overlaps(begin - 1, begin)) or overlaps(end, end + 1))

    def _get_overlap_test(self, type_name: str) -> Callable[[int, int], bool]:
        if type_name not in self._overlap_tests:
            types = [cls for cls in self._doc.types if cls.__name__ == type_name]
            spans = [(item.begin, item.end) for cls in types for item in self._doc.select(cls)]
            self._overlap_tests[type_name] = build_overlap_test(spans)
        return self._overlap_tests[type_name]


def _find_header(text: str, previous_end: int, item_begin: int, previous_header: Offsets | None) -> Offsets | None:
    """Return the line, such as "Stop taking:", that introduces the list item at `item_begin`."""
    begin = max(previous_end, item_begin - _MAX_BEFORE_LENGTH)
    preceding = text[begin:item_begin].rstrip()
    if preceding.endswith(":"):
        return begin + preceding.rfind("\n") + 1, begin + len(preceding)
    return previous_header if text.count("\n", previous_end, item_begin) == 1 else None
