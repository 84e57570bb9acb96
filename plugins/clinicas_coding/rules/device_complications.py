"""Finds the phrases that link a complication to a device, graft or stoma, such as "clotted dialysis graft"."""

from bisect import bisect_left
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import orjson

from clinicas import Document, Phrases, cached, phrase_key, resource
from clinicas.util import read_rows
from clinicas_coding.data_files import DATA_DIRECTORY
from clinicas_coding.rules import term_index
from clinicas_coding.rules.statement import find_span, get_cached_value
from clinicas_coding.rules.term_index import expand_terms
from clinicas_coding.rules.vocabulary import Vocabulary
from clinicas_types import Sentence

_TERMS_PATH, _DEVICES_PATH = DATA_DIRECTORY / "complications.csv", DATA_DIRECTORY / "devices.csv"
_MAX_DISTANCE = 14
"""Tokens between a device and its complication."""
_EFFECTS = {"infection", "bacteremia", "thrombosis", "hemorrhage", "pain"}
"""The complications that may be "due to" a device. Heart failure due to a pacemaker is no failure of the device."""
_DEFECTS = {"displacement", "loosening", "malfunction", "mechanical", "thrombosis", "stenosis", "rejection"}
"""The complications that "with" links to a device. Pain or an infection may have another cause."""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(phrase_key(text))


_ATTRIBUTES = _parse_words(
    "the a an his her their total reverse revision internal implanted inflatable indwelling tunneled retained permanent"
    " orthopedic surgical deep cadaveric silicone saline arteriovenous gore tex goretex ptfe loop feeding percutaneous"
    " aseptic mechanical cellular antibody mediated anastomotic venous arterial outflow inflow in stent periprosthetic"
)
_OWNER_LINKS = _parse_words("of , :")
_CAUSE_LINKS = _parse_words("due secondary related associated caused to with by from at around")
_SUFFIX_LINKS = _parse_words("site pocket exit tunnel stoma related associated induced is was are were has been now")
_COORDINATORS = _parse_words("and or , /")
_PROCEDURES = _parse_words("placement insertion implantation candidate evaluation surgery")
_PREPOSITIONS = _parse_words("of in")


class _WordClass(Enum):
    ADJECTIVE = auto()
    NOUN = auto()
    CONDITION = auto()


class _Device(NamedTuple):
    site: str
    codes: dict[str, str]


class _Term(NamedTuple):
    columns: list[str]
    word_class: _WordClass


class Complication(NamedTuple):
    device: range
    """Token indexes, as in `term`."""
    term: range
    code: str
    site: str
    """The body site that the device implies, if any."""
    has_own_code: bool
    """Whether the term is a condition that retains its code, such as cellulitis."""

    @property
    def span(self) -> range:
        return range(min(self.device.start, self.term.start), max(self.device.stop, self.term.stop))


def _compile_tables() -> bytes:
    """Return the JSON of the terms and the devices. Each row has phrase keys, then the fields of their value."""

    def parse_keys(cell: str) -> list[tuple[str, ...]]:
        return list(map(phrase_key, expand_terms(cell)))

    term_rows = list(read_rows([_TERMS_PATH], _get_cells, ("columns",), ("adjectives", "nouns", "conditions")))
    terms = [
        (parse_keys(cell), names.split(), word_class)
        for names, *cells in term_rows
        for word_class, cell in zip(_WordClass, cells, strict=True)
    ]
    columns = [names.split()[0] for names, *_ in term_rows]
    devices = [
        (parse_keys(cell), site, dict(zip(columns, codes, strict=True)))
        for cell, site, *codes in read_rows([_DEVICES_PATH], _get_cells, ("terms",), ("site", *columns))
    ]
    return orjson.dumps([terms, devices])


class ComplicationFinder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._terms, self._devices = Phrases[_Term](), Phrases[_Device]()
        self._device_heads: set[str] = set()
        sources = [_TERMS_PATH, _DEVICES_PATH, Path(__file__), Path(term_index.__file__)]
        terms, devices = orjson.loads(cached("code-devices", sources, _compile_tables))
        for keys, columns, word_class in terms:
            term = _Term(columns, _WordClass(word_class))
            for key in keys:
                self._terms.add(key, term)
        for keys, site, codes in devices:
            device = _Device(site, codes)
            for key in keys:
                self._devices.add(key, device)
                self._device_heads.add(key[-1])

    def find_complications(self, doc: Document) -> list[Complication]:
        """Return the complications in `doc`. The result is cached for its tokens."""
        return get_cached_value(doc, self, lambda: self._search_document(doc))

    def find_nearby_complications(self, doc: Document, indexes: range) -> list[Complication]:
        """Return the complications whose device is close enough for their term to overlap the token `indexes`."""
        complications = self.find_complications(doc)
        start = bisect_left(complications, indexes.start - _MAX_DISTANCE, key=lambda item: item.device.stop)
        stop = bisect_left(complications, indexes.stop + _MAX_DISTANCE, key=lambda item: item.device.start)
        return complications[start:stop]

    def _search_document(self, doc: Document) -> list[Complication]:
        complications, tokens, norms = [], doc.tokens, doc.tokens.norms
        if self._device_heads.isdisjoint(norms):
            return []
        sentences = doc.get_spans(Sentence)
        for start, stop, device in self._devices.find(norms):
            sentence = find_span(sentences, tokens.begins[start])
            if not sentence or not _PROCEDURES.isdisjoint(norms[stop : stop + 1]):
                continue
            limits = tokens.get_overlapping_indexes(*sentence)
            before = range(max(start - _MAX_DISTANCE, limits.start), start)
            after = range(stop, min(stop + _MAX_DISTANCE, limits.stop))
            for term, (columns, _), has_own_code in (
                *self._link_preceding(norms, before),
                *self._link_following(norms, after),
            ):
                if code := next(filter(None, map(device.codes.get, columns)), None):
                    complications.append(Complication(range(start, stop), term, code, device.site, has_own_code))
        return complications

    def _link_preceding(self, norms: list[str], window: range) -> Iterator[tuple[range, _Term, bool]]:
        """Yield the terms of "loose, painful hardware", "failure of the graft" and "pain due to the hardware"."""
        edge = window.stop
        for start, stop, term in reversed(list(self._terms.find(norms, window))):
            links = self._get_links(norms[stop:edge])
            is_effect = term.columns[0] in _EFFECTS and bool(links) and links <= _CAUSE_LINKS and links != {"with"}
            has_site = start > window.start and self._is_site(norms[start - 1])
            if edge < window.stop:
                is_linked = links <= _COORDINATORS and not has_site
            elif term.word_class is _WordClass.ADJECTIVE:
                is_linked = not links
            else:
                is_item = "of" in links or not (start > window.start and norms[start - 1].isalpha())
                is_linked = is_effect or (bool(links) and links <= _OWNER_LINKS and is_item and not has_site)
            if not is_linked:
                return
            yield range(start, stop), term, term.word_class is _WordClass.CONDITION or has_site
            edge = start

    def _link_following(self, norms: list[str], window: range) -> Iterator[tuple[range, _Term, bool]]:
        """Yield the terms of "graft infection", "the graft is clotted" and "graft, left arm, with stenosis"."""
        edge = window.start
        for start, stop, term in self._terms.find(norms, window):
            links = self._get_links(norms[edge:start])
            # "Carotid stenosis" and "stenosis of the spine" have their own site.
            has_site = self._is_site(norms[start - 1]) and norms[start - 1] not in _ATTRIBUTES
            has_site = has_site or not _PREPOSITIONS.isdisjoint(norms[stop : stop + 1])
            is_defect = term.columns[0] in _DEFECTS and links - {","} == {"with"}
            is_listed = edge > window.start and links <= _COORDINATORS and term.word_class is not _WordClass.CONDITION
            if start > edge and (has_site or not (links <= _SUFFIX_LINKS or is_defect or is_listed)):
                return
            yield range(start, stop), term, term.word_class is _WordClass.CONDITION
            edge = stop

    def _get_links(self, norms: list[str]) -> set[str]:
        """Return the words of `norms` other than modifiers of a device or a complication."""
        vocabulary = self._vocabulary
        return {
            norm
            for norm in norms
            if norm and norm not in _ATTRIBUTES
            if not vocabulary.modifiers.issuperset(vocabulary.canonicalize_phrase(norm) or [norm])
        }

    def _is_site(self, norm: str) -> bool:
        return not self._vocabulary.sites.isdisjoint(self._vocabulary.canonicalize_phrase(norm))


load_complication_finder = resource(ComplicationFinder)


def _get_cells(*cells: str) -> tuple[str, ...]:
    return cells
