"""Convert cTAKES segments, sentences, tokens and mentions to Clinicas types, with or without a type system."""

import re
from collections.abc import Iterator

from clinicas import Document
from clinicas_exchange.cas.derived_annotations import add_derived, add_derived_spans
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure, get_string
from clinicas_exchange.ctakes import types
from clinicas_exchange.ctakes.mention_reader import MentionReader
from clinicas_exchange.spans import clip_overlaps, filter_in_bounds, get_offsets
from clinicas_types import (
    Relation,
    Section,
    Sentence,
    Severity,
    Token,
)


def is_from_ctakes(source: LoadedCas) -> bool:
    return any(name.startswith(types.PACKAGE) for name in source.types)


def get_document_id(source: LoadedCas, name: str) -> str:
    """Return the id for the file stem `name`: cTAKES writes `note.txt` to `note.txt.xmi`, with the id `note`."""
    ids = [get_string(structure, "documentID") for structure in source.select_in_all(types.DOCUMENT_ID)]
    stem = name.rpartition(".")[0]
    return stem if stem and stem.rpartition("/")[2] in ids else name


def convert_view(doc: Document, source: LoadedCas) -> None:
    def select(*names: str) -> Iterator[Structure]:
        structures = source.select(doc.view_name, *names)
        return filter_in_bounds(doc, [structure for structure in structures if structure.type.name != types.NEWLINE])

    add_derived(doc, source, (Section,), _convert_segments(doc.text, select(types.SEGMENT)))
    for cls, type_names in ((Sentence, [types.SENTENCE]), (Token, types.TOKENS)):
        add_derived_spans(doc, source, cls, clip_overlaps(get_offsets(select(*type_names))))
    classes = (*dict.fromkeys(types.MENTION_CLASSES.values()), Severity, Relation)
    add_derived(doc, source, classes, MentionReader(doc, source).read_annotations())


def _convert_segments(text: str, segments: Iterator[Structure]) -> Iterator[Section]:
    previous_end = 0
    for segment in sorted(segments, key=lambda segment: segment.begin):
        name = get_string(segment, "preferredText") or get_string(segment, "id") or types.NO_SECTION
        if types.NO_SECTION not in (name, get_string(segment, "id")) and segment.begin >= previous_end:
            heading = get_string(segment, "tagText") or ""
            body = len(heading) if text.startswith(heading, segment.begin, segment.end) else 0
            yield Section(segment.begin, segment.end, name="_".join(re.findall(r"[^\W_]+", name.lower())), body=body)
            previous_end = segment.end
