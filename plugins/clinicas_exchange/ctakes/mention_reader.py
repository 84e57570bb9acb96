"""Convert the six cTAKES mention types and their text relations to Clinicas types."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from clinicas import Document, get_custom_features
from clinicas.document import create_annotation
from clinicas.text import merge_spans
from clinicas_exchange.cas.feature_layout import get_layout
from clinicas_exchange.cas.loaded_cas import LoadedCas, Structure, get_string
from clinicas_exchange.ctakes import types
from clinicas_exchange.ctakes.attributes import AttributeReader, get_argument
from clinicas_exchange.spans import filter_in_bounds, get_offsets
from clinicas_types import (
    ASSERTION_VALUES,
    AnatomicalSite,
    Annotation,
    Concept,
    Medication,
    Mention,
    Offsets,
    Relation,
    Severity,
)

_SUBJECTS = {external: internal for internal, external in types.SUBJECTS.items()}
_CATEGORIES = {type_name: category for category, (type_name, _) in types.RELATIONS.items()}
_DEFAULT_ASSERTION_VALUES = (False, "patient")
_SEVERITY_LEVELS = frozendict(mild="mild", slight="mild", moderate="moderate", severe="severe")


class MentionReader:
    """Converts the mentions and relations of one view."""

    def __init__(self, doc: Document, source: LoadedCas) -> None:
        self.doc, self.source = doc, source
        self.attributes = AttributeReader(doc, source)
        self.annotations: dict[int, Annotation] = {}
        """By the `id()` of each converted structure. Identical structures share one annotation."""
        self.alternative_concepts: list[Concept] = []

    def read_annotations(self) -> list[Annotation]:
        unique: dict[object, Annotation] = {}
        for cls, spans, structure in select_ctakes_mentions(self.doc, self.source):
            values = read_assertion(structure) | self.attributes.read_features(cls, structure)
            concepts = _convert_concepts(spans, self.source.resolve_references(structure, "ontologyConceptArr"))
            key = cls, spans, concepts[0].cui if concepts else None, *values.items()
            if key not in unique:
                unique[key] = self._convert_mention(cls, spans, structure, values, concepts)
            self.annotations[id(structure)] = unique[key]
        for structure in select_text_relations(self.doc, self.source):
            if id(structure) not in self.attributes.converted and (relation := self._convert_relation(structure)):
                self.annotations[id(structure)] = unique.setdefault(
                    (relation.category, *relation.get_targets()), relation
                )
        self._report_unconverted()
        return [*dict.fromkeys(self.annotations.values()), *self.alternative_concepts]

    def _convert_mention(
        self,
        cls: type[Annotation],
        spans: tuple[Offsets, ...],
        structure: Structure,
        values: dict[str, Any],
        concepts: list[Concept],
    ) -> Annotation:
        values = values | {"source": "ctakes", "concept": concepts[0] if concepts else None}
        self.alternative_concepts += concepts[1:]
        with suppress(ValueError):
            values["score"] = float(get_string(structure, "confidence") or 0) or 1.0  # cTAKES leaves it at 0
        unlabelled = [name for name in get_custom_features(cls) if name not in values]
        if get_string(structure, "polarity") not in ("1", "-1"):  # no assertion engine ran, so 0 means unlabeled
            self.doc.remark("cTAKES mentions with no polarity, which appear affirmed until an `assertion` step runs")
            unlabelled += [name for name in ASSERTION_VALUES if values[name] in _DEFAULT_ASSERTION_VALUES]
        return create_annotation(self.doc, cls, spans, values | {"unlabelled": tuple(unlabelled)})

    def _convert_relation(self, structure: Structure) -> Relation | None:
        (first,), (second,) = (get_argument(self.source, structure, name) for name in ("arg1", "arg2"))
        category = get_category(structure)
        head, tail = self.annotations.get(id(first)), self.annotations.get(id(second))
        if head is None or get_string(structure, "polarity") == "-1":
            return None
        if category == "severity" and tail is None:
            tail = self.annotations[id(second)] = self._convert_severity(second)
        if tail is None:
            return None
        if (category == "site" and isinstance(head, AnatomicalSite) and not isinstance(tail, AnatomicalSite)) or (
            category == "reason" and isinstance(tail, Medication)
        ):
            head, tail = tail, head
        return Relation(head.begin, head.end, category=category, head=head, tail=tail, source="ctakes")

    def _convert_severity(self, modifier: Structure) -> Severity:
        value = (self.attributes.read_modifier(modifier)["value"] or "").lower()
        return Severity(modifier.begin, modifier.end, level=_SEVERITY_LEVELS.get(value))

    def _report_unconverted(self) -> None:
        for structure in self.source.select_packages(self.doc.view_name, *types.SEMANTIC_PACKAGES):
            is_converted = id(structure) in self.annotations or id(structure) in self.attributes.converted
            if structure.type.name != types.ARGUMENT and not is_converted:
                self.doc.remark(f"cTAKES structures that only UIMA output keeps: {structure.type.short_name}")


def select_ctakes_mentions(
    doc: Document, source: LoadedCas
) -> Iterator[tuple[type[Annotation], tuple[Offsets, ...], Structure]]:
    """Yield the Clinicas type, the spans and the structure of each cTAKES mention in the view `doc`."""
    for structure in filter_in_bounds(doc, source.select(doc.view_name, *types.MENTION_CLASSES)):
        cls = next(filter(None, map(types.MENTION_CLASSES.get, get_layout(structure.type).lineage)))
        parts = source.resolve_references(structure, "originalText")
        fragments = parts and _merge_fragments(doc, parts)
        yield cls, tuple((cls is Mention and fragments) or get_offsets([structure])), structure


def get_category(relation: Structure) -> str:
    return _CATEGORIES.get(relation.type.name) or get_string(relation, "category") or str(relation.type.short_name)


def select_text_relations(doc: Document, source: LoadedCas) -> Iterator[Structure]:
    """Yield the relations of the view `doc` whose two arguments are annotations within the text."""
    for structure in source.select_packages(doc.view_name, types.RELATION_PACKAGE):
        arguments = [target for name in ("arg1", "arg2") for target in get_argument(source, structure, name)]
        if len(arguments) == len(list(filter_in_bounds(doc, arguments))) == 2:
            yield structure


def _merge_fragments(doc: Document, parts: list[Structure]) -> list[Offsets]:
    """Return the spans of `parts`, merging adjacent tokens, or an empty list if they form a single span."""
    are_tokens = all(set(types.TOKENS).intersection(get_layout(part.type).lineage) for part in parts)
    spans = sorted(get_offsets(filter_in_bounds(doc, parts)))
    fragments = merge_spans(spans, lambda end, begin: are_tokens and not doc.text[end:begin].strip())
    return fragments if len(fragments) > 1 else []


def read_assertion(structure: Structure) -> dict[str, Any]:
    return {
        "negated": get_string(structure, "polarity") == "-1",
        "uncertain": get_string(structure, "uncertainty") == "1",
        "historical": get_string(structure, "historyOf") == "1",
        "conditional": get_string(structure, "conditional") == "true",
        "subject": _SUBJECTS.get(get_string(structure, "subject") or "patient", "other"),
        "generic": get_string(structure, "generic") == "true",
    }


def _convert_concepts(spans: tuple[Offsets, ...], structures: list[Structure]) -> list[Concept]:
    """Return one Concept per CUI. cTAKES repeats a CUI for each of its codes and semantic types."""
    by_cui: dict[str | None, tuple[str | None, dict[str, None], dict[str, None]]] = {}
    for structure in structures:
        cui = get_string(structure, "cui")
        if cui not in by_cui:
            by_cui[cui] = get_string(structure, "preferredText"), {}, {}
        _, tuis, codes = by_cui[cui]
        if tui := get_string(structure, "tui"):
            tuis[tui] = None
        if (scheme := get_string(structure, "codingScheme")) and (code := get_string(structure, "code")):
            codes[f"{scheme}:{code}"] = None
    begin, end = spans[0][0], spans[-1][1]
    return [
        Concept(begin, end, cui=cui, name=name, semantic_types=tuple(tuis), codes=tuple(codes), origin="ctakes")
        for cui, (name, tuis, codes) in by_cui.items()
    ]
