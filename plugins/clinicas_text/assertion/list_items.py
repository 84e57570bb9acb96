"""Detection of the items under a list header, such as "Return if:"."""

from bisect import bisect_left
from operator import itemgetter

from clinicas import Document
from clinicas.text import ScopeResolver, TokenRange
from clinicas_text.layout import get_layout
from clinicas_text.line_patterns import BULLET
from clinicas_types import Effect, Section, Sentence

LIST_HEADER_SUFFIXES = (":", "Denies", "DENIES")
_MAX_ITEM_LENGTH = 40


class ListFinder:
    def __init__(self, doc: Document) -> None:
        self._text, self._sentences = get_layout(doc).plain_text, doc.get_spans(Sentence)
        self._find_section = doc.finder(Section)

    def count_items(self, header_index: int) -> int:
        """Return how many of the sentences after the sentence `header_index` are its items."""
        text, (begins, ends), first_index = self._text, self._sentences, header_index + 1
        if first_index == len(begins) or not text.endswith(LIST_HEADER_SUFFIXES, 0, ends[header_index]):
            return 0
        is_bulleted, section = bool(BULLET.match(text, begins[first_index])), self._find_section(begins[header_index])
        for index in range(first_index, len(begins)):
            line = text[begins[index] : ends[index]]
            if is_bulleted:
                is_item = bool(BULLET.match(line)) and (line[0] == text[begins[first_index]] or line[0].isalnum())
            else:
                is_next_line = text.count("\n", ends[index - 1], begins[index]) == 1
                is_item = index == first_index or (is_next_line and len(line) < _MAX_ITEM_LENGTH and ":" not in line)
            if not is_item or line.endswith(":") or self._find_section(begins[index]) is not section:
                return index - first_index
        return len(begins) - first_index


def scan_list_item(effect: Effect, item: ScopeResolver) -> list[TokenRange]:
    """Return the scope of an inherited `effect` in `item`, starting after the bullet."""
    start = next((index for index in range(item.start, item.stop) if item.words[index][:1].isalpha()), item.stop)
    return item.scan_forward(effect, "clause", start, bisect_left(item.matches, start, key=itemgetter(0)))
