"""Writes annotations as brat entities, features as attributes and notes, and references as relations."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clinicas import (
    Document,
    FolderWriter,
    Output,
    get_assertion_labels,
    get_concept,
    get_custom_annotations,
    get_custom_features,
    get_reference_features,
)
from clinicas.document import find_assertion_value, get_feature_targets
from clinicas_formats.brat.standoff import LINE_BREAKS, format_note
from clinicas_formats.corpus_base import replace_line_breaks, warn_omitted_types
from clinicas_types import ASSERTION_VALUES, Annotation, Assertable, Feature, Mention, Relation

CONFIG_FILE_NAME = "annotation.conf"

_LINE = re.compile(f"[^{LINE_BREAKS}]+")


class BratWriter(FolderWriter):
    """brat standoff, with an annotation.conf. Assertion values are attributes, and concepts are references."""

    name = "brat"

    def render(self, doc: Document) -> Output:
        writer = _StandoffWriter(doc)
        warn_omitted_types(doc, "brat", include_custom=False)
        files = {".txt": doc.text.encode(), ".ann": writer.render().encode()}
        return Output("\n".join(map(" ".join, writer.declarations)).encode(), files)

    def finish(self, parts: Iterable[bytes], directory: Path) -> None:
        sections = defaultdict[str, dict[str, list[list[str]]]](lambda: defaultdict(list))
        declarations = {line for part in parts for line in part.decode().splitlines()} | {"entity Disorder"}
        for kind, name, *arguments in map(str.split, sorted(declarations)):
            sections[kind][name].append(arguments)
        lines = ["[entities]", *sections["entity"], "[relations]"]
        lines += ["<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"]
        lines += [f"{name}\tArg1:<ENTITY>, Arg2:<ENTITY>" for name in sections["relation"]]
        flags = [f"{value.title()}\tArg:<ENTITY>" for value in ASSERTION_VALUES if value != "subject"]
        lines += ["[events]", "[attributes]", *flags, "Subject\tArg:<ENTITY>, Value:family|other"]
        for name, rows in sections["attribute"].items():
            labels = "|".join(dict.fromkeys(label for label, *_ in rows))
            choices = "|".join(dict.fromkeys(choice for _, *choices in rows for choice in choices))
            lines.append(f"{name}\tArg:{labels}, Value:{choices}" if choices else f"{name}\tArg:{labels}")
        (directory / CONFIG_FILE_NAME).write_text("\n".join(lines) + "\n", "utf-8")


class _StandoffWriter:
    def __init__(self, doc: Document) -> None:
        self.doc = doc
        self.lines: list[str] = []
        self.declarations: set[tuple[str, ...]] = set()
        """For annotation.conf: the kind, name and arguments of each entity, relation and attribute type."""
        self.annotations = [*doc.mentions, *get_custom_annotations(doc)]
        entities = (annotation for annotation in self.annotations if annotation.lineage[0] is not Relation)
        self.ids = {annotation: f"T{number}" for number, annotation in enumerate(entities, 1)}

    def render(self) -> str:
        for annotation, id in self.ids.items():
            self._add_entity(annotation, id)
        for annotation in self.annotations:
            if isinstance(annotation, Relation) and annotation not in self.ids:
                self._add_relation(annotation)
                continue
            for feature in get_reference_features(type(annotation)):
                for target in get_feature_targets(annotation, feature) if feature.name != "pieces" else ():
                    self._add_link(feature.name, annotation, target)
        return "".join(f"{line}\n" for line in self.lines)

    def _add_line(self, prefix: str, body: str) -> str:
        id = f"{prefix}{len(self.lines)}"
        self.lines.append(f"{id}\t{body}")
        return id

    def _add_entity(self, annotation: Annotation, id: str) -> None:
        text, label = self.doc.text, type(annotation).__name__
        if isinstance(annotation, Mention) and annotation.lineage[0] is Mention:
            label = _format_label(annotation.label or "Disorder")
        fragments = [line.span() for span in annotation.spans for line in _LINE.finditer(text, *span)]
        offsets = ";".join(f"{begin} {end}" for begin, end in fragments or annotation.spans)
        self.lines.append(f"{id}\t{label} {offsets}\t{' '.join(text[begin:end] for begin, end in fragments)}")
        self.declarations.add(("entity", label))
        for word in get_assertion_labels(annotation) if isinstance(annotation, Assertable) else ():
            self._add_line("A", f"{word.title()} {id}" if word in ASSERTION_VALUES else f"Subject {id} {word}")
        if (concept := get_concept(annotation)) and concept.cui:
            name = replace_line_breaks(concept.name or "")
            self._add_line("N", f"Reference {id} Concept:{''.join(concept.cui.split())}\t{name}")
        if names := get_custom_features(type(annotation)):
            self._add_features(annotation, id, [item for item in annotation.get_features() if item.name in names])

    def _add_features(self, annotation: Annotation, id: str, features: Iterable[Feature]) -> None:
        note_values = {}
        for feature in features:
            value = getattr(annotation, feature.name)
            is_empty = value is None or value is False or (feature.is_array and not value)
            if feature.name in getattr(annotation, "unlabelled", ()) and value == feature.default:
                continue
            if not is_empty and _is_attribute(feature):
                self.declarations.add(("attribute", feature.name, type(annotation).__name__, *feature.choices))
                self._add_line("A", f"{feature.name} {id}" if value is True else f"{feature.name} {id} {value}")
            elif not is_empty or (tuple(value) if feature.is_array and value is not None else value) != feature.default:
                note_values[feature.name] = value
        self._add_note(id, note_values)

    def _add_note(self, id: str, values: dict[str, Any]) -> None:
        if values:
            self._add_line("#", f"AnnotatorNotes {id}\t{format_note(values)}")

    def _add_relation(self, relation: Relation) -> None:
        label = _format_label(relation.category)
        if relation.head is not None and (id := self._add_link(label, relation.head, relation.tail)):
            is_ambiguous = label != relation.category or hasattr(relation.head, label)
            values = {"category": relation.category if is_ambiguous else None, "source": relation.source}
            self._add_note(id, {name: value for name, value in values.items() if value is not None})
        elif relation.head is None:
            self.doc.remark("relations omitted, since they have no head")

    def _add_link(self, label: str, head: Annotation, tail: Annotation | None) -> str | None:
        if head not in self.ids or tail not in self.ids:
            self.doc.remark("references omitted, since their target is not a brat entity")
            return None
        self.declarations.add(("relation", label))
        return self._add_line("R", f"{label} Arg1:{self.ids[head]} Arg2:{self.ids[tail]}")


def _format_label(label: str) -> str:
    return re.sub(r"[^\w-]", "_", label) or "_"


def _is_attribute(feature: Feature) -> bool:
    """Return whether `feature` is a flag or a choice of words, none of which would be read as an assertion value."""
    if feature.is_array or not (feature.choices or feature.value_type is bool):
        return False
    return all(
        isinstance(word, str) and re.fullmatch(r"[\w-]+", word) and not find_assertion_value(feature.name, word)
        for word in feature.choices or ("true",)
    )
