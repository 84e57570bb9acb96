"""The OBO flat file format."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(EXACT|BROAD|NARROW|RELATED)?')
_TRAILER = re.compile(r"\s(\{.*\}\s?(!.*)?|!.*)$")
_INEXACT_MAPPING = re.compile(
    r"(?i)relatedTo|(broad|narrow|related|close)Match|(broader|narrower)Than|(sub|super)ClassOf|sibling|\b(BTNT|NTBT)\b"
)
_EXACT_MAPPING = re.compile(r"(?i)equivalent|exactMatch")
_ESCAPES = frozendict(W=" ", t=" ", n=" ")
_VOCABULARIES = {
    "HP": "HPO:HP",
    "ICD10": "ICD10CM",
    "ICD9": "ICD9CM",
    "MESH": "MSH",
    "MIM": "OMIM",
    "NCIT": "NCI",
    "ORDO": "ORPHANET",
    "ORPHA": "ORPHANET",
    "SCTID": "SNOMEDCT_US",
    "SNOMEDCT": "SNOMEDCT_US",
    "UMLS_CUI": "UMLS",
}


def normalize_code(reference: str) -> str:
    """Return `reference` with its UMLS vocabulary name: `MeSH:D011014` becomes `MSH:D011014`."""
    prefix, colon, code = reference.partition(":")
    vocabulary = re.sub(r"(_\d+)+$", "", prefix.upper())
    return f"{_VOCABULARIES.get(vocabulary, vocabulary)}:{code}" if colon else reference


@dataclass
class Record:
    """A term of an ontology. Its id, parents and references are codes under UMLS names."""

    id: str = ""
    name: str = ""
    synonyms: list[str] = field(default_factory=list)
    inexact_synonyms: list[str] = field(default_factory=list)
    """Synonyms with the scope BROAD, NARROW or RELATED."""
    references: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)

    @property
    def cuis(self) -> list[str]:
        return sorted({code[5:] for code in self.references if re.fullmatch(r"UMLS:C[0-9]{7}", code)})

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys([self.id, *(code for code in self.references if not code.startswith("UMLS:"))]))


def read_obo(lines: Iterable[str]) -> Iterator[Record]:
    """Return the terms in `lines` that have an id and a name, and are not obsolete."""
    records: list[Record] = []
    record = Record()
    for line in lines:
        tag, _, value = (part.strip() for part in line.partition(":"))
        first_word = normalize_code(value.split(maxsplit=1)[0]) if value else ""
        if tag.startswith("["):
            record = Record()
            if tag == "[Term]":
                records.append(record)
        elif tag == "id":
            record.id = first_word
        elif tag == "name":
            record.name = _unescape_text(_TRAILER.sub("", value))
        elif tag == "is_a":
            record.parents.append(first_word)
        elif tag == "xref" and ":" in first_word and not _is_inexact_reference(value):
            record.references.append(first_word)
        elif tag == "synonym" and (synonym := _SYNONYM.match(value)):
            (record.synonyms if synonym[2] == "EXACT" else record.inexact_synonyms).append(_unescape_text(synonym[1]))
        elif tag == "is_obsolete" and value.startswith("true") and records and records[-1] is record:
            records.pop()
    return (record for record in records if record.id and record.name)


def _is_inexact_reference(value: str) -> bool:
    """Return whether the qualifiers of the xref `value` say that its target is not equivalent to the term."""
    qualifiers = value.partition("{")[2].partition("}")[0]
    return bool(_INEXACT_MAPPING.search(qualifiers)) and not _EXACT_MAPPING.search(qualifiers)


def _unescape_text(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)
