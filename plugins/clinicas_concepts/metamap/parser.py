"""MetaMap's and MetaMapLite's output: MMI, XML and JSON."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from lxml import etree

from clinicas import ClinicasError
from clinicas.util import parse_xml
from clinicas_concepts.semantic_types import find_type
from clinicas_types import Offsets

# "UMLS string"-field-utterance-"text"-part of speech-negated. The 2008 form ends with the text.
_TRIGGER = re.compile(r'"-\w*-\d+-"(.*?)"(?:-[^-"]*-([01]))?(?=,"|\]?$)')
_POSITION = re.compile(r"([0-9]{1,9})[/:]([0-9]{1,9})")
_MMI_LINE = re.compile(
    r"(?P<id>[^|]*)\|MMI?\|(?P<score>[0-9.]+)\|(?P<name>.*?)\|(?P<cui>C\w{7})\|\[(?P<types>[^\]]*)\]"
    r'\|(?P<triggers>\[?".*"[^|"]*)\|[^|]*\|(?P<positions>[\d/:,;\[\]]*(?:\|\d+:\d+)*)'
)


class Hit(NamedTuple):
    """One occurrence of a concept, in MetaMap's offsets."""

    spans: tuple[Offsets, ...]
    texts: tuple[str, ...]
    """The surface forms that MetaMap reports for `spans`."""
    cui: str
    name: str
    semantic_types: tuple[str, ...]
    sources: tuple[str, ...] = ()
    score: float = 1.0
    negated: bool = False


@dataclass
class Record:
    """A unit of MetaMap input. Offsets are relative to its start."""

    id: str
    hits: list[Hit] = field(default_factory=list)


def parse_output(output: str, source: object) -> list[Record]:
    """Parse `output`, which may start with a banner. `source` names it in errors."""
    start = re.search(r'^\s*(<\?xml|<!DOCTYPE|<MMOs?>|\{\s*"AllDocuments"|\[\s*[{\]])', output, re.MULTILINE)
    try:
        if start is None:
            return _parse_mmi(output.splitlines(), source)
        body = output[start.start(1) :]
        if body[0] == "<":
            return [_parse_record(_convert_to_json(record)) for record in _parse_xml_records(body)]
        data = orjson.loads(body)
        if isinstance(data, list):
            return _parse_lite_json(data)
        return [_parse_record(document["Document"]) for document in data["AllDocuments"]]
    except ValueError, LookupError, TypeError, AttributeError, OverflowError, etree.XMLSyntaxError:
        # The parser's own message may quote the note.
        raise ClinicasError(f"{source}: this MetaMap output is truncated or damaged") from None


def _parse_types(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(semantic_type.id if (semantic_type := find_type(name)) else name for name in names if name)


def _parse_span(start: Any, length: Any) -> Offsets:
    return int(start), int(start) + int(length)


def _parse_mmi(lines: list[str], source: object) -> list[Record]:
    records: list[Record] = []
    abbreviations = [cells[2:4] for line in lines if (cells := line.split("|"))[1:2] in (["AA"], ["UA"]) and cells[3:]]
    last_score = 0.0
    for line_number, line in enumerate(lines, 1):
        if row := _MMI_LINE.match(line):
            # Lines are sorted by score within a record, and nothing else marks where the next begins.
            if not records or records[-1].id != row["id"] or float(row["score"]) > last_score:
                records.append(Record(row["id"]))
            last_score = float(row["score"])
            records[-1].hits += _parse_mmi_hits(row, abbreviations)
        elif re.match(r"[^|]*\|MMI?\|", line):
            raise ClinicasError(f"{source}, line {line_number}: this MMI line is truncated or damaged")
    if not records and not abbreviations and any(line.strip() and "metamap" not in line.lower() for line in lines):
        raise ClinicasError(f"{source}: this is not MetaMap's MMI, XML or JSON. Run it with -N, --XMLf or --JSONn.")
    return records


def _parse_mmi_hits(row: re.Match[str], abbreviations: list[list[str]]) -> Iterator[Hit]:
    triggers = _TRIGGER.findall(row["triggers"])
    groups = re.split("[;|]", row["positions"])
    for index, group in enumerate(groups):
        group_triggers = triggers[index : index + 1] if len(triggers) == len(groups) else triggers
        texts = [text for text, _ in group_triggers]
        # MetaMap reports an abbreviation by its long form.
        texts += [text.replace(long, short) for text in texts for short, long in abbreviations if long in text]
        negated = bool(group_triggers) and all(flag == "1" for _, flag in group_triggers)
        for mention in re.findall(r"\[(.*?)\]", group) or [group]:
            spans = tuple(_parse_span(*position) for position in _POSITION.findall(mention))
            types = _parse_types(row["types"].split(","))
            yield Hit(spans, tuple(texts), row["cui"], row["name"], types, negated=negated)


def _parse_lite_json(entities: list[Any]) -> list[Record]:
    records: dict[str, Record] = {}
    for entity in entities:
        id = str(entity.get("docid", ""))
        for evidence in entity["evlist"]:
            concept = evidence["conceptinfo"]
            hit = Hit(
                (_parse_span(evidence["start"], evidence["length"]),),
                (str(evidence["matchedtext"]),),
                str(concept["cui"]),
                str(concept["preferredname"]),
                _parse_types(concept["semantictypes"]),
                tuple(map(str, concept.get("sources", ()))),
                negated=entity.get("negated") is True,
            )
            records.setdefault(id, Record(id)).hits.append(hit)
    return list(records.values())


def _parse_xml_records(text: str) -> list[Any]:
    """Return the MMO elements. `--XMLf` writes one XML document per record; the DTDs are skipped."""
    records = re.findall(r"<MMO>.*?</MMO>", text, re.DOTALL)
    if len(records) != text.count("<MMO>") or not (records or "<MMOs" in text):
        raise ValueError("truncated MMO element")
    return [parse_xml(record) for record in records]


def _convert_to_json(element: Any) -> Any:
    """Convert `element` to MetaMap's JSON layout, which has lists where the XML has counts."""
    if "Count" in element.attrib or "Total" in element.attrib:
        return [_convert_to_json(child) for child in element]
    return {child.tag: _convert_to_json(child) for child in element} if len(element) else element.text or ""


def _parse_record(document: dict[str, Any]) -> Record:
    """Return the candidates in the mappings of `document`. Other candidates were rejected by MetaMap."""
    utterances = document["Utterances"]
    hits = [
        _parse_candidate(candidate, utterance)
        for utterance in utterances
        for phrase in utterance["Phrases"]
        for mapping in phrase["Mappings"]
        for candidate in mapping["MappingCandidates"]
    ]
    return Record(str(utterances[0]["PMID"]) if utterances else "", list(dict.fromkeys(hits)))


def _parse_candidate(candidate: dict[str, Any], utterance: dict[str, Any]) -> Hit:
    spans = tuple(_parse_span(position["StartPos"], position["Length"]) for position in candidate["ConceptPIs"])
    origin = int(utterance["UttStartPos"])
    covered = " ".join(utterance["UttText"][begin - origin : end - origin] for begin, end in spans)
    return Hit(
        spans,
        (covered, " ".join(candidate.get("MatchedWords", ()))),
        str(candidate["CandidateCUI"]),
        str(candidate["CandidatePreferred"]),
        _parse_types(candidate["SemTypes"]),
        tuple(map(str, candidate.get("Sources", ()))),
        abs(int(candidate["CandidateScore"])) / 1000,
        candidate.get("Negated") == "1",
    )
