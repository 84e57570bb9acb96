"""The sentence splitter."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from clinicas import Annotator, Document, Sources, resource
from clinicas.text import SpanLists
from clinicas_text.form_fields import find_form_field_ends
from clinicas_text.layout import get_layout
from clinicas_text.line_patterns import BULLET, FORM_ANSWER, LABEL
from clinicas_text.phrase_file import read_groups, resolve_sources
from clinicas_types import Column, Section, Sentence

_BOUNDARY_CANDIDATE = re.compile(
    r"""[.!?\n•。](?:
      (?<=[a-zX]{4}[^lxpf]\.)\s++(?=[A-Z])(?P<plain>)    # the common case, for speed
    | (?<=\n)\s*+(?P<line>)
    | (?<=•)
    | (?<=。)\s*+
    | (?<![.!?]{2})[.!?]*+["'”’)\]]*+[^\S\n]++(?=\S)(?P<stop>)
    | (?<=[a-z)]{2}\.)(?=[A-Z][a-z])                     # a missing space
    )""",
    re.VERBOSE,
)
_RUN_IN_CANDIDATE = re.compile(
    r" (?<=[\w)%+] )(?P<spaces> *+)(?=(?P<word>[A-Z][\w/]*+)(?P<label>(?: [A-Za-z]++)?+ ?:)?)"
)
_NAME_OR_LAST_WORD = re.compile(
    r"\w++(?:['’.,;]|$|-[A-Z]| (?:[A-Z]|disease|syndrome|sign|test|palsy|lymphoma|virus|infection)\b)"
)
_ANSWER = re.compile(rf"(?:(?:A|Answer|Patient|Pt): *)?{FORM_ANSWER} *(?:[.,;\n]|$)")
_FORM_ROW = re.compile(rf"{FORM_ANSWER}(?:  |\t| [A-Z][a-z])")
_FORM_LINE = re.compile(rf"(?:[-–:?=\t*\]☐☑☒□] *|  |\.\. |^\S+ (?:\S+ )?){FORM_ANSWER}$")
_DOTTED_ABBREVIATION = re.compile(r"(?:[a-z]\.)*[a-z]")
_MIN_WRAPPED_LINE_LENGTH = 50
_MIN_FLATTENED_LENGTH = 200
_WORD_LABELS = ("title", "abbreviation", "joining", "continuing", "starting", "modifier")


@resource
def _load_words(paths: tuple[Path, ...]) -> dict[str, set[str]]:
    words: dict[str, set[str]] = {label: set() for label in _WORD_LABELS}
    for path in paths:
        for group in read_groups(path):
            for label in map(" ".join, group.labels):
                group.validate_labels([label], words)
                words[label].update(phrase.lower().rstrip(".") for phrase in group.phrases)
    return words


class SentenceSplitter(Annotator):
    """Splits the text into sentences, list items and form lines. Existing sentences are preserved."""

    name = "sentences"
    gives = (Sentence,)

    words: Sources = ("builtin",)
    """Files of abbreviations, and of words that join a wrapped line to the next."""

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        return _load_words(resolve_sources(self.words, "sentences.txt"))

    def process(self, doc: Document) -> None:
        if doc.select(Sentence):
            return
        layout, sections = get_layout(doc), doc.select(Section)
        text = layout.plain_text
        boundaries = {0, len(text), *find_form_field_ends(text)}
        for part in (*sections, *doc.select(Column)):
            boundaries.update((part.begin, part.end))
        if layout.is_flattened:
            boundaries.update(self._find_run_in_boundaries(text))
            for section in sections:
                if text[section.begin : section.begin + section.body][-1:].isalpha():
                    boundaries.add(section.begin + section.body)
        spans = SpanLists([], [])
        for begin, end in pairwise(sorted(boundaries)):
            self._split_part(text[begin:end].rstrip(), begin, spans)
        doc.add_spans(Sentence, spans)

    def _split_part(self, text: str, offset: int, spans: SpanLists) -> None:
        """Append to `spans` the sentences of `text`, which begins at `offset` and does not end with whitespace."""
        begins, ends = spans
        start = len(text) - len(text.lstrip())
        for match in _BOUNDARY_CANDIDATE.finditer(text, start):
            group_name = match.lastgroup
            if group_name == "plain":
                begins.append(offset + start)
                ends.append(offset + match.start() + 1)
                start = match.end()
                continue
            if group_name == "stop" and not self._is_terminator(text, start, match):
                continue
            if group_name == "line" and self._is_wrapped(text, match):
                continue
            boundary = match.start() if match[0] == "•" else match.end()
            if length := len(text[start:boundary].rstrip()):
                begins.append(offset + start)
                ends.append(offset + start + length)
            start = boundary
        if start < len(text):
            begins.append(offset + start)
            ends.append(offset + len(text))

    def _find_run_in_boundaries(self, text: str) -> Iterator[int]:
        """Yield the offset of each capitalized word that started a line before line breaks became spaces."""
        has_many_lines = len(text) >= _MIN_FLATTENED_LENGTH and text.count(":") > 1
        for match in _RUN_IN_CANDIDATE.finditer(text):
            word, offset = match["word"], match.end()
            previous = text[max(match.start() - 20, 0) : match.start()].rpartition(" ")[2]
            if previous.lower() in self._words["joining"] and previous not in ("A", "No"):
                continue
            if _ANSWER.match(text, offset) or _FORM_ROW.match(text, offset) or previous.istitle():
                continue
            is_starter = word.istitle() and word.lower() in self._words["starting"]
            if is_starter:
                yield offset
            elif has_many_lines and previous.lower() not in self._words["modifier"]:
                is_common_word = word.istitle() and len(word) > 2 and not _NAME_OR_LAST_WORD.match(text, offset)
                if match["spaces"] or match["label"] or (is_common_word and previous.islower()):
                    yield offset

    def _is_terminator(self, text: str, start: int, stop: re.Match[str]) -> bool:
        offset, following = stop.start(), text[stop.end()]
        if text[offset] == "?":
            # Excludes the uncertainty cue in "? pneumonia", and a question followed by its answer.
            return text[offset - 1 : offset].isalnum() and not _ANSWER.match(text, stop.end())
        if text[offset + 1] == "." and (_ANSWER.match(text, stop.end()) or following in "[☐☑☒□"):
            return False  # the dotted line of a form
        word = text[max(offset - 12, start) : offset].rpartition(" ")[2].lstrip("(").lower()
        if word in self._words["title"] or (word.isdigit() and len(word) == offset - start < 3):
            return False
        if word == "no":
            return not following.isdigit()
        return following.isupper() or not (word in self._words["abbreviation"] or _DOTTED_ABBREVIATION.fullmatch(word))

    def _is_wrapped(self, text: str, gap: re.Match[str]) -> bool:
        offset, next_begin = gap.span()
        line = text[max(offset - 140, 0) : offset].rpartition("\n")[2].strip()
        if not line or gap[0].count("\n") > 2 or BULLET.match(text, next_begin):
            return False
        if LABEL.match(text, next_begin):
            return line[-1] == "?" and bool(_ANSWER.match(text, next_begin))
        next_line = text[next_begin : next_begin + 120].partition("\n")[0]
        last_word = line.rpartition(" ")[2]
        if gap[0].count("\n") > 1:
            return last_word in self._words["joining"] and len(line) >= _MIN_WRAPPED_LINE_LENGTH
        if last_word[-1] == "-" and last_word[-2:-1].isalpha() and (next_line[0].islower() or line.isupper()):
            return True
        if last_word.lower() in ("non-", "anti-"):
            return True
        if last_word[-1] in ".!?:;":
            is_answered = last_word[-1] in ":?" and bool(_ANSWER.match(next_line))
            return is_answered or last_word[:-1].lower() in self._words["title"]
        if _FORM_LINE.search(line):
            return False
        if last_word[-1] in ",/(" or (last_word != "A" and last_word.lower() in self._words["joining"]):
            return True
        if next_line.partition(" ")[0] in self._words["continuing"]:
            return True
        if next_line[0].islower() or next_line[0] == "(" or (line.isupper() and next_line.isupper()):
            overflows = len(line) + len(next_line.partition(" ")[0]) >= len(next_line)
            return len(line) >= _MIN_WRAPPED_LINE_LENGTH or (overflows and "." in next_line and next_line[0].islower())
        return False
