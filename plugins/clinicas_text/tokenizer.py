"""The tokenizer."""

import re
from collections.abc import Sequence

from clinicas import BatchAnnotator, Document, Tokens, normal_form, resource
from clinicas.text import TokenColumns
from clinicas_text.layout import get_layout
from clinicas_text.phrase_file import DATA_DIRECTORY
from clinicas_text.synonyms import read_mesh_text
from clinicas_types import Token

_LINE_END_HYPHEN = re.compile(r"[-‐\xad](?<=[^\W\d]{2}.)[ \t]*+[\r\n]\s*+(?=[^\W\d]{2})")
_SPACE_AFTER_HYPHEN = re.compile(r"-(?<=\w-)\s")


@resource
def _load_vocabulary() -> frozenset[str]:
    """Return the words of the built-in synonyms and word lists, in lowercase."""
    texts = [read_mesh_text(), *((DATA_DIRECTORY / name).read_text("utf-8") for name in ("cues.txt", "headings.txt"))]
    return frozenset(re.findall("[a-z]{4,}", " ".join(texts).lower()))


def _join_hyphenated_words(tokens: Tokens, text: str) -> Tokens:
    """Return `tokens` with one token for each known word that a line break divides: "diver-\\nticulitis"."""
    if not ("‐" in text or "\xad" in text or _SPACE_AFTER_HYPHEN.search(text)):  # much faster than the search below
        return tokens
    words, begins, ends = [], [], []
    copied_count = 0
    for hyphen in _LINE_END_HYPHEN.finditer(text):
        indexes = tokens.get_overlapping_indexes(hyphen.start() - 1, hyphen.end() + 1)
        word = tokens.words[indexes[0]].rstrip("\xad") + tokens.words[indexes[-1]]
        if indexes.start >= copied_count and not _load_vocabulary().isdisjoint((word.lower(), normal_form(word))):
            words += [*tokens.words[copied_count : indexes.start], word]
            begins += tokens.begins[copied_count : indexes.start + 1]
            ends += [*tokens.ends[copied_count : indexes.start], tokens.ends[indexes[-1]]]
            copied_count = indexes.stop
    if not copied_count:
        return tokens
    rest = slice(copied_count, None)
    return Tokens(words + tokens.words[rest], begins + tokens.begins[rest], ends + tokens.ends[rest])


class Tokenizer(BatchAnnotator):
    """Splits the text into words, numbers and punctuation, without markup. Existing tokens are preserved."""

    name = "tokens"
    gives = (Token,)

    def annotate_batch(self, docs: Sequence[Document]) -> None:
        if docs := [doc for doc in dict.fromkeys(docs) if not doc.tokens]:
            columns = docs[0].cache[TokenColumns] = TokenColumns.from_texts(
                [get_layout(doc).plain_text for doc in docs]
            )
            for doc, tokens in zip(docs, columns.parts, strict=True):
                doc.tokens = _join_hyphenated_words(tokens, doc.text)
