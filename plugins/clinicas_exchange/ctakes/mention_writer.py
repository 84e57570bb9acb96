"""Write mentions, entities and relations as cTAKES types."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product

from clinicas import Document, get_assertion_labels
from clinicas_exchange.cas.loaded_cas import LoadedCas
from clinicas_exchange.cas.serialization_plan import View
from clinicas_exchange.cas.xmi_writer import Values, XmiSerializer, format_attributes
from clinicas_exchange.ctakes import types
from clinicas_exchange.ctakes.attributes import Attribute, encode_attributes, encode_lab_value, get_argument
from clinicas_exchange.ctakes.mention_reader import (
    get_category,
    read_assertion,
    select_ctakes_mentions,
    select_text_relations,
)
from clinicas_exchange.spans import get_offsets
from clinicas_types import Annotation, Assertable, Concept, Entity, Measurement, Medication, Mention, Relation, Severity

_TECHNIQUES = {"dictionary": 1, "ctakes": 1, None: 2}  # 2 is gold, and 3 any other annotator


class MentionWriter:
    """Adds the mentions, entities and relations of one view that the cTAKES input lacks."""

    def __init__(self, doc: Document, xmi: XmiSerializer, view: View, source: LoadedCas | None) -> None:
        self.doc, self.xmi, self.view, self.source = doc, xmi, view, source
        self._add = partial(xmi.add_annotation, view)
        self.ids: dict[Annotation | None, int] = {}
        """The XMI id of each annotation that has a cTAKES structure."""
        self.conflict_count = 0
        """The number of cTAKES mentions written unchanged although a step changed their assertion values."""

    def write_annotations(self, get_segment_id: Callable[[Annotation], str | None]) -> None:
        classes = {
            annotation: cls
            for cls in dict.fromkeys(types.MENTION_CLASSES.values())
            for annotation in self.doc.select(cls)
        }
        input_count = self._match_input_mentions(self.source, classes) if self.source else 0
        added = [annotation for annotation in classes if annotation not in self.ids]
        for number, annotation in enumerate(added, input_count):
            assert isinstance(annotation, Mention | Entity)
            self._add_mention(classes[annotation], annotation, number, get_segment_id(annotation))
        self._add_relations()

    def _match_input_mentions(self, source: LoadedCas, classes: dict[Annotation, type[Annotation]]) -> int:
        """Update the input's mentions that a step ruled out, and return the number of input mentions."""
        by_spans = defaultdict[object, list[Assertable]](list)
        for annotation, cls in classes.items():
            assert isinstance(annotation, Assertable)
            by_spans[cls, annotation.spans].append(annotation)
        originals = list(select_ctakes_mentions(self.doc, source))
        for cls, spans, structure in originals:
            original, current = Mention(**read_assertion(structure)), by_spans[cls, spans]
            for annotation in current:
                self.ids.setdefault(annotation, self.xmi.plan.get_id(structure))
            if not current or get_assertion_labels(original) in map(get_assertion_labels, current):
                continue
            if (current[0].negated and not original.negated) or (original.affirmed and not current[0].affirmed):
                self.xmi.override_features(structure, _encode_assertion(current[0]))
                self.doc.remark("cTAKES mentions updated, since a step marked them negated or not affirmed")
            else:
                self.conflict_count += 1
        return len(originals)

    def _add_mention(
        self, cls: type[Annotation], mention: Mention | Entity, number: int, segment_id: str | None
    ) -> None:
        type_name = _select_type_name(cls, mention)
        (xmi_id,) = self.xmi.plan.allocate_ids(1)
        self.ids[mention] = xmi_id
        fragments = mention.spans if len(mention.spans) > 1 else ()
        values: Values = {
            "id": number,
            "typeID": types.TYPE_IDS[type_name],
            "discoveryTechnique": _TECHNIQUES.get(mention.source, 3),
            **_encode_assertion(mention),
            "segmentID": segment_id,
            "confidence": mention.score if isinstance(mention, Mention) else None,
            "ontologyConceptArr": self._add_concepts(mention.concept) if mention.concept else None,
            "originalText": [self._add(Annotation.type_name, span, {}) for span in fragments] or None,
            **self._add_modifiers(mention),
        }
        self._add(type_name, (mention.begin, mention.end), values, xmi_id)

    def _add_concepts(self, concept: Concept) -> list[int]:
        """Add an unindexed UmlsConcept per code and semantic type, as cTAKES does, and return their ids."""
        rows = _format_concepts(concept.cui, concept.name, tuple(concept.codes), tuple(concept.semantic_types))
        return [self.xmi.add_element(types.UMLS_CONCEPT, attributes) for attributes in rows]

    def _add_modifiers(self, entity: Annotation) -> dict[str, int]:
        """Add the modifiers of `entity`, and return their ids by cTAKES feature name."""
        ids = {
            name[0].lower() + name[1:]: self._add_modifier(name, entity, attribute)
            for name, attribute in encode_attributes(entity)
        }
        if isinstance(entity, Medication) and entity.status == "allergy":
            ids["medicationAllergy"] = self._add(types.ALLERGY, (entity.begin, entity.end), {"indicated": True})
        if isinstance(entity, Measurement) and (attribute := encode_lab_value(entity)):
            result_id = self._add_modifier("LabValue", entity, attribute)
            ids["labValue"] = self._add_relation(types.RESULT_OF, "result_of", self.ids[entity], result_id)
        return ids

    def _add_modifier(self, name: str, annotation: Annotation, attribute: Attribute) -> int:
        """Add a modifier with the offsets of `annotation`, since a feature value has none of its own."""
        attribute_id = self.xmi.add_element(types.get_attribute_type(name), attribute) if attribute else None
        span = (annotation.begin, annotation.end)
        return self._add(types.get_modifier_type(name), span, {"normalizedForm": attribute_id})

    def _add_relations(self) -> None:
        input_relations = self._collect_input_relations(self.source) if self.source else set()
        for relation in self.doc.select(Relation):
            head, tail = relation.head, relation.tail
            if head not in self.ids or head is None or tail is None:
                continue
            if (relation.category, *sorted(get_offsets([head, tail]))) in input_relations:
                continue
            if isinstance(tail, Severity) and tail not in self.ids and relation.category == "severity":
                self.ids[tail] = self._add_modifier("Severity", tail, {"value": tail.level} if tail.level else {})
            if tail in self.ids:
                type_name, category = types.RELATIONS.get(relation.category, (types.BINARY_RELATION, relation.category))
                self._add_relation(type_name, category, self.ids[head], self.ids[tail])

    def _collect_input_relations(self, source: LoadedCas) -> set[object]:
        keys = set[object]()
        for relation in select_text_relations(self.doc, source):
            arguments = [*get_argument(source, relation, "arg1"), *get_argument(source, relation, "arg2")]
            keys.add((get_category(relation), *sorted(get_offsets(arguments))))
        return keys

    def _add_relation(self, type_name: str, category: str, head_id: int, tail_id: int) -> int:
        first = self.xmi.add_element(types.ARGUMENT, {"argument": head_id, "role": "Argument"}, self.view)
        second = self.xmi.add_element(types.ARGUMENT, {"argument": tail_id, "role": "Related_to"}, self.view)
        return self.xmi.add_element(type_name, {"category": category, "arg1": first, "arg2": second}, self.view)


@lru_cache(maxsize=10_000)
def _format_concepts(cui: str | None, name: str | None, codes: tuple[str, ...], tuis: tuple[str, ...]) -> list[str]:
    rows = []
    for code_reference, tui in product(codes or [":"], tuis or [""]):
        scheme, _, code = code_reference.partition(":")
        values: Values = {"codingScheme": scheme or None, "code": code or None, "score": 0.0, "disambiguated": False}
        rows.append(format_attributes({**values, "cui": cui, "tui": tui or None, "preferredText": name}))
    return rows


def _select_type_name(cls: type[Annotation], mention: Mention | Entity) -> str:
    if not isinstance(mention, Mention):
        return next(name for name, mapped in types.MENTION_CLASSES.items() if mapped is cls)
    tuis = mention.concept.semantic_types if mention.concept else ()
    is_symptom = types.SYMPTOM_TUIS.issuperset(tuis) if tuis else "symptom" in (mention.label or "").lower()
    return types.SYMPTOM if is_symptom else types.DISORDER


def _encode_assertion(mention: Assertable) -> Values:
    return {
        "polarity": -1 if mention.negated else 1,
        "uncertainty": int(mention.uncertain),
        "historyOf": int(mention.historical),
        "conditional": mention.conditional,
        "generic": mention.generic,
        "subject": types.SUBJECTS[mention.subject],
    }
