"""The JSON sidecar file of an XMI file, which stores the data that cTAKES types cannot represent."""

import json
from collections import defaultdict, deque
from typing import Any

from clinicas import (
    ClinicasError,
    Document,
    Types,
    from_record,
    get_concept,
    get_custom_annotations,
    sanitize_file_name,
    to_record,
)
from clinicas.document import replace_targets
from clinicas.util import replace_illegal_characters
from clinicas_exchange.ctakes import types
from clinicas_types import (
    ASSERTION_VALUES,
    ENTITY_TYPES,
    Annotation,
    Assertable,
    Code,
    CodeCandidate,
    Column,
    Mention,
    Relation,
    Section,
    Severity,
)

SUFFIX = ".clinicas.json"


def render_sidecar(doc: Document, conflict_count: int) -> dict[str, bytes]:
    """Return the sidecar by suffix, if `doc` needs one. `conflict_count` counts assertions that the XMI lacks."""
    mentions, custom = doc.mentions, get_custom_annotations(doc)
    entities = [annotation for annotation in custom if annotation.lineage[0] in ENTITY_TYPES]
    counts = {
        "document codes": len(doc.codes),
        "candidate codes": len(doc.select(CodeCandidate)),
        "assertion values that differ from those of cTAKES": conflict_count,
        "assertion cues": len({cue for mention in mentions for cue in mention.cues}),
        "lengths of section headings": sum(section.body > 0 for section in doc.select(Section)),
        "labels of mentions": sum(mention.label is not None for mention in mentions),
        "unlabeled mentions": sum(bool(mention.unlabelled) for mention in mentions if mention.source != "ctakes"),
        "custom annotations": len(custom) - len(entities),
        "some features of entities": len(entities),
        "features of mention subtypes": sum(mention.lineage[0] is not Mention for mention in mentions),
        "columns and meta values": len(doc.select(Column)) + len(doc.meta),
    }
    for description, count in counts.items():
        if count:
            doc.remark(f"{description} have no cTAKES equivalent, and are stored in {SUFFIX} files", count)
    other_views = [doc.view(name) for name in doc.views if name != doc.view_name]
    if omitted_count := sum(len(view.select(Code)) + len(get_custom_annotations(view)) for view in other_views):
        doc.remark("codes and custom annotations in additional views omitted", omitted_count)
    if not any(counts.values()) and sanitize_file_name(doc.id) == doc.id:
        return {}
    return {SUFFIX: json.dumps(to_record(doc), default=str).encode() + b"\n"}


def restore_sidecar(doc: Document, content: bytes, declared: Types) -> None:
    """Restore the sidecar `content` into `doc`, which was read from the XMI file."""
    try:
        stored = from_record(json.loads(content), declared)
    except ValueError, RecursionError, ClinicasError:
        raise ClinicasError(f"the {SUFFIX} sidecar file is damaged. Restore or remove it.") from None
    # cTAKES adds a line break to a text that ends without one.
    text, _ = replace_illegal_characters(stored.text)
    if replace_illegal_characters(doc.text)[0] not in (text, f"{text}\n"):
        doc.remark(f"{SUFFIX} files skipped, since the text has changed")
        return
    doc.id, doc.meta = stored.id, stored.meta
    bodies = {section.begin: section.body for section in stored.select(Section)}
    for section in doc.select(Section):
        section.body = bodies.get(section.begin, section.body)
    _merge_annotations(doc, stored)


def _merge_annotations(doc: Document, stored: Document) -> None:
    """Move the annotations of `stored` to `doc`. One that the XMI also has completes or replaces that one."""
    mentions, custom = stored.mentions, get_custom_annotations(stored)
    added = [*stored.select(Column), *stored.select(Code), *custom]
    for annotation in stored.select(Annotation):
        annotation.sofa = None
    candidates = defaultdict[object, deque[Any]](deque)
    for annotation in (*doc.mentions, *get_custom_annotations(doc)):
        candidates[_get_key(annotation)].append(annotation)
    replacements: dict[Annotation, Annotation | None] = {}
    for annotation in (*mentions, *custom):
        match = matches.popleft() if (matches := candidates[_get_key(annotation)]) else None
        if type(annotation) is Mention:
            replacements[annotation] = match
            if match:
                _copy_mention_details(doc, annotation, match)
        elif match:
            replacements[match] = annotation
            added += [annotation] * isinstance(annotation, Mention)
            for name in ASSERTION_VALUES if isinstance(annotation, Assertable) else ():
                setattr(annotation, name, getattr(match, name))
        elif isinstance(annotation, Mention):
            replacements[annotation] = None
    replaced = [annotation for annotation in replacements if annotation.sofa]
    doc.remove(*replaced, *filter(None, map(get_concept, replaced)))
    for annotation in (*added, *get_custom_annotations(doc)):
        replace_targets(annotation, lambda target: replacements.get(target, target))
    doc.extend(annotation for annotation in added if annotation.sofa is None)


def _copy_mention_details(doc: Document, stored: Mention, mention: Mention) -> None:
    mention.label, mention.score, mention.source = stored.label, stored.score, stored.source
    mention.cues, mention.unlabelled = stored.cues, stored.unlabelled
    doc.extend(cue for cue in stored.cues if cue.sofa is None)


def _get_key(annotation: Annotation) -> object:
    if isinstance(annotation, Mention):
        return annotation.spans, *(getattr(annotation, name) for name in ASSERTION_VALUES)
    if isinstance(annotation, Relation):
        return annotation.category, *(target.spans for target in annotation.get_targets())
    mapped_types: Types = (Severity, *types.MENTION_CLASSES.values())
    return next((cls for cls in mapped_types if isinstance(annotation, cls)), None), annotation.spans
