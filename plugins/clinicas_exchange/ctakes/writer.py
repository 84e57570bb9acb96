"""Write XMI with cTAKES types only, since cTAKES rejects a file with any other type."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from clinicas import Document, Memo, Output
from clinicas.util import pause_garbage_collection
from clinicas_exchange.cas.loaded_cas import LoadedCas
from clinicas_exchange.cas.serialization_plan import SerializationPlan, View
from clinicas_exchange.cas.type_descriptors import TypeEntry
from clinicas_exchange.cas.xmi_writer import Values, XmiSerializer, format_attributes
from clinicas_exchange.ctakes import sidecar, types
from clinicas_exchange.ctakes.mention_writer import MentionWriter
from clinicas_exchange.ctakes.reader import is_from_ctakes
from clinicas_exchange.directory_writer import UimaDirectoryWriter
from clinicas_exchange.spans import find_gaps, get_offsets
from clinicas_types import Annotation, Offsets, Section, Sentence, cassis_adapter

_PUNCTUATION = set(".,:;!?'\"()[]{}-/\\`")


class CtakesWriter(UimaDirectoryWriter):
    """XMI with cTAKES types. Data with no cTAKES equivalent, such as document codes, goes to a sidecar file."""

    name = "ctakes"

    def get_default_types(self) -> Sequence[TypeEntry]:
        return types.DECLARED

    @pause_garbage_collection()
    def render(self, doc: Document) -> Output:
        source = self.get_native_source(doc, "cTAKES", is_from_ctakes)
        plan = SerializationPlan(doc, keep=lambda structure: bool(source) and not isinstance(structure, Annotation))
        xmi = XmiSerializer(doc, plan)
        if not source:
            xmi.add_document_annotation()
            xmi.add_element(types.DOCUMENT_ID, {"documentID": doc.id}, plan.views[cassis_adapter.INITIAL_VIEW])
        writers = [_ViewWriter(doc.view(name), xmi, view, source) for name, view in plan.views.items()]
        for writer in writers:
            writer.write_view()
        output = self.build_output(xmi.render(), source)
        output.files |= sidecar.render_sidecar(doc, writers[0].mention_writer.conflict_count)
        return output


class _ViewWriter:
    def __init__(self, doc: Document, xmi: XmiSerializer, view: View, source: LoadedCas | None) -> None:
        self.doc, self.xmi, self.view, self.source = doc, xmi, view, source
        self._add = partial(xmi.add_annotation, view)
        self.find_section: Callable[[int], Section | None] = lambda offset: None
        self._writes_segments = self._lacks_types(types.SEGMENT) and bool(doc.text)
        self.mention_writer = MentionWriter(doc, xmi, view, source)

    def write_view(self) -> None:
        """Add the annotations that the cTAKES input lacks."""
        if self._writes_segments:
            self._add_segments()
        if self._lacks_types(types.SENTENCE):
            for number, sentence in enumerate(self.doc.select(Sentence)):
                values: Values = {"sentenceNumber": number, "segmentId": self._get_segment_id(sentence)}
                self._add(types.SENTENCE, (sentence.begin, sentence.end), values)
        if self._lacks_types(types.TOKEN, types.WORD, types.NUMBER, types.PUNCTUATION) and self.doc.tokens:
            self._add_tokens()
        self.mention_writer.write_annotations(self._get_segment_id if self._writes_segments else lambda mention: None)

    def _lacks_types(self, *type_names: str) -> bool:
        return not (self.source and self.source.select(self.doc.view_name, *type_names))

    def _get_segment_id(self, annotation: Annotation) -> str:
        section = self.find_section(annotation.begin)
        return section.name if section else types.NO_SECTION

    def _add_segments(self) -> None:
        self.find_section, sections = self.doc.finder(Section), self.doc.select(Section)
        for gap in find_gaps(get_offsets(sections), len(self.doc.text)):
            if not sections or self.doc.text[slice(*gap)].strip():
                self._add(types.SEGMENT, gap, {"id": types.NO_SECTION, "preferredText": types.NO_SECTION})
        for section in sections:
            self._add(types.SEGMENT, (section.begin, section.end), {"id": section.name, "preferredText": section.name})

    def _add_tokens(self) -> None:
        tokens, find_sentence = self.doc.tokens, self.doc.finder(Sentence)
        breaks = [match.span() for match in re.finditer(r"\r\n|[\r\n]", self.doc.text)]
        spans = list(zip(tokens.begins, tokens.ends, strict=True))
        spans += [span for span in breaks if not find_sentence(span[0])]
        self.xmi.add_annotations(self.view, self.xmi.plan.allocate_ids(len(spans)), self._format_tokens(sorted(spans)))

    def _format_tokens(self, spans: list[Offsets]) -> Iterator[tuple[str, Offsets, str]]:
        text = self.doc.text
        for number, span in enumerate(spans):
            type_name, attributes = _TOKEN_CLASSES[text[span[0] : span[1]]]
            yield type_name, span, f' tokenNumber="{number}"{attributes}'


def _classify_token(word: str) -> tuple[str, str]:
    """Return the type name and the formatted attributes of the token `word`."""
    if word.isspace():
        return types.NEWLINE, ""
    if re.fullmatch(r"\d[\d,]*(\.\d+)*", word):
        return types.NUMBER, format_attributes({"numType": 2 if "." in word else 1})
    if not any(map(str.isalnum, word)):
        return types.PUNCTUATION if word in _PUNCTUATION else types.SYMBOL, ""
    values = {"capitalization": _get_capitalization(word), "numPosition": _get_digit_position(word)}
    return types.WORD, format_attributes(values)


_TOKEN_CLASSES = Memo(_classify_token)


def _get_capitalization(word: str) -> int:
    """Return 0 for lowercase, 1 for capitalized, 2 for mixed case and 3 for uppercase."""
    if word == word.lower():
        return 0
    return 3 if word.isupper() else 1 if word == word.capitalize() else 2


def _get_digit_position(word: str) -> int:
    """Return 0 for no digit, 1 for a leading digit, 2 for an inner digit and 3 for a trailing digit."""
    if not any(map(str.isdigit, word)):
        return 0
    return 1 if word[0].isdigit() else 3 if word[-1].isdigit() else 2
