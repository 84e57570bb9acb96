"""The text of the OBX and NTE segments of one HL7 v2 report."""

import re
from collections import Counter
from functools import partial
from itertools import groupby

from clinicas import ClinicasError
from clinicas_formats.containers.attachments import extract_attachment
from clinicas_formats.containers.content import decode_base64, extract_markup, join_parts
from clinicas_formats.containers.hl7_messages import Message, Segment
from clinicas_formats.containers.plain_text import format_row, normalize_text
from clinicas_formats.containers.rtf import is_rtf

_NARRATIVE_TYPES = ("TX", "FT", "")
_CODED_TYPES = ("CE", "CWE", "CNE", "CF")
_ATTACHMENT_TYPES = ("ED", "RP")
_WITHDRAWN_STATUSES = ("D", "W", "X")  # deleted, wrong patient, not obtained
_SUFFIX_LABELS = frozendict(IMP="Impression", REC="Recommendation", ADT="Addendum", GDT="")
_MARKUP_START = re.compile(r"(?i)\s*(\{\\(E\\)?rtf|<(!doctype|html|body|div|p)\b)")
_ENCODED_START = re.compile(r"(e1xydGY|JVBERi0|UEsDB)[A-Za-z\d+/]{8}")  # RTF, PDF and zip in base64
_MIN_CHUNK_CHARACTERS = 200

type Observation = list[Segment]
"""Consecutive segments that together hold one value."""


def extract_report(message: Message, warnings: Counter[str]) -> str:
    segments = [segment for segment in message.segments if segment[0] in ("OBX", "NTE")]
    valid = [segment for segment in segments if message.get_field(segment, 11) not in _WITHDRAWN_STATUSES]
    if len(valid) < len(segments):
        warnings["OBX segments that were not read, since their status is D, W or X"] += len(segments) - len(valid)
    observations = [list(group) for _, group in groupby(valid, partial(_get_observation_key, message))]
    inline, attachments = [], []
    for observation in observations:
        if _get_type(message, observation[0]) in _ATTACHMENT_TYPES or _ENCODED_START.match(
            message.get_field(observation[0], 5)
        ):
            attachments += _split_attachments(message, observation)
        else:
            inline.append(observation)
    extractors = [
        partial(_render_observations, message, inline),
        *(partial(_extract_attachment, chunks, message, warnings) for chunks in attachments),
    ]
    return join_parts(extractors, lambda extract: extract(), warnings)


def _get_type(message: Message, segment: Segment) -> str:
    return "NTE" if segment[0] == "NTE" else message.get_field(segment, 2)


def _get_observation_key(message: Message, segment: Segment) -> tuple[str, str]:
    value_type = _get_type(message, segment)
    return value_type, "" if value_type == "NTE" else message.get_field(segment, 3)


def _render_observations(message: Message, observations: list[Observation]) -> str:
    labels = [_get_label(message, observation[0]) for observation in observations]
    has_several_labels = len(set(filter(None, labels))) > 1 or _SUFFIX_LABELS["IMP"] in labels
    blocks = []
    for label, observation in zip(labels, observations, strict=True):
        value = _render_value(message, observation)
        # The label of a report's only narrative is the note type, not a heading.
        is_narrative = "\n" in value or _get_type(message, observation[0]) in _NARRATIVE_TYPES
        if value.lstrip().lower().startswith(label.lower()) or (is_narrative and not has_several_labels):
            blocks.append(value)
        elif value:
            blocks.append("\n" * is_narrative + format_row([label, value]))
    return normalize_text("\n".join(blocks))


def _get_label(message: Message, segment: Segment) -> str:
    if _get_type(message, segment) == "NTE":
        return ""
    suffix = message.get_value(segment, 3).rpartition("&")[2]
    return _SUFFIX_LABELS.get(suffix, message.get_value(segment, 3, 2, 5) or suffix * suffix.isalpha())


def _render_value(message: Message, observation: Observation) -> str:
    value_type = _get_type(message, observation[0])
    if value_type in _CODED_TYPES:
        return "\n".join(
            next(filter(None, [*components[1:2], *components[8:9], components[0]]), "")
            for segment in observation
            for components in message.get_repetitions(segment, 5)
        )
    if value_type in ("NM", "SN"):
        return ", ".join(
            f"{''.join(message.get_repetitions(segment, 5)[0])} {message.get_value(segment, 6)}".strip()
            for segment in observation
        )
    if value_type in (*_NARRATIVE_TYPES, "ST", "NTE"):
        return _join_text(message, [message.get_field(item, 3 if value_type == "NTE" else 5) for item in observation])
    return ""  # dates, and the types for names, addresses and telephone numbers


def _join_text(message: Message, chunks: list[str]) -> str:
    """Each chunk is a line, unless the sender cut RTF or HTML into chunks of a fixed size."""
    sizes = list(map(len, chunks[:-1])) or [0]
    is_cut = _MARKUP_START.match(chunks[0]) and min(sizes) >= max(_MIN_CHUNK_CHARACTERS, 0.9 * max(sizes))
    text = ("" if is_cut else "\n").join(chunks)
    if not is_rtf(text):  # some senders do not escape RTF
        text = message.unescape(text.replace(message.repetition_separator, "\n"))
    return extract_markup(text)


def _split_attachments(message: Message, observation: Observation) -> list[list[tuple[str, str]]]:
    """Return the encoding and data of each chunk, grouped by attachment."""
    attachments: list[list[tuple[str, str]]] = []
    for segment in observation:
        components = message.get_field(segment, 5).split(message.component_separator, 4)
        encoding = components[-2].upper() if len(components) > 3 else "BASE64"
        data = components[-1]
        if not attachments or _ENCODED_START.match(data):
            attachments.append([])
        attachments[-1].append(("URL" if _get_type(message, segment) == "RP" else encoding, data))
    return attachments


def _extract_attachment(chunks: list[tuple[str, str]], message: Message, warnings: Counter[str]) -> str:
    encoding, values = chunks[0][0], [data for _, data in chunks]
    if encoding == "URL":
        raise ClinicasError("an attachment is given only by a reference pointer, which is never fetched")
    if encoding == "A" or _MARKUP_START.match(values[0]):
        return _join_text(message, values)
    encoded = message.unescape("".join(values).replace(message.repetition_separator, ""))
    if encoding != "HEX":
        # A sender may encode each chunk separately, with its own padding.
        return extract_attachment(b"".join(map(decode_base64, re.split("=+", encoded))), warnings)
    try:
        return extract_attachment(bytes.fromhex(encoded), warnings)
    except ValueError:
        raise ClinicasError("an attachment is not valid hexadecimal") from None
