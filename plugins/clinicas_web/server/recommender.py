"""Conversion between INCEpTION's XMI and a pipeline's documents, for one feature of one layer."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cassis import TypeSystem
from cassis.typesystem import Type

from clinicas import ClinicasError, Document, Origin, Pipeline, Raw, from_record, suggest, to_record
from clinicas.document import PREANNOTATED_WARNING, format_feature_value
from clinicas_types import Mention, Sentence
from clinicas_types.cassis_adapter import Utf16Offsets
from clinicas_web.server.schemas import Metadata, XmiDocument
from clinicas_web.server.targets import Suggestion, Target

_PREDICTED_FEATURE = "inception_internal_predicted"
_COMPATIBLE_RANGES: Mapping[type, tuple[str, ...]] = {
    str: ("String",),
    bool: ("Boolean", "String"),
    int: ("Integer", "Long", "Float", "Double", "String"),
    float: ("Float", "Double", "String"),
}


class Recommender:
    def __init__(self, pipeline: Pipeline, type_system: str, metadata: Metadata, target: str | None) -> None:
        self.pipeline = pipeline
        self.type_system = type_system
        self.metadata = metadata
        self.target = Target.from_name(target, metadata.feature, pipeline)

    def predict_xmi(self, document: XmiDocument, annotate: Callable[[Document], Document]) -> str:
        """Return the XMI of `document` with only the suggestions added: `annotate` runs on a copy of the text."""
        request_doc = self._parse_xmi(document, texts_only=True)
        cas = request_doc.cas
        layer = self._get_layer(cas.typesystem)
        doc = Document(request_doc.text)
        if any(issubclass(Mention, required_type) for required_type in self.pipeline.from_input):
            layer_mentions = self._parse_xmi(document, layer=[layer.name]).mentions
            doc.extend(map(Mention.from_spans, dict.fromkeys(mention.spans for mention in layer_mentions)))
        for suggestion in self._filter_suggestions(self.target.iterate_suggestions(to_record(annotate(doc))), doc.text):
            cas.add(layer(**self._build_features(suggestion, layer)))
        return self.pipeline.registry.writers.get("xmi")().render(request_doc).files[".xmi"].decode()

    def read_gold(self, documents: Iterable[XmiDocument]) -> list[Document]:
        """Return the `documents` with annotations on the layer, truncated after the last annotated sentence.

        INCEpTION also sends unreviewed text, which would become false negative examples, and unopened
        documents with the pipeline's own output.
        """
        if self.metadata.anchoring_mode == "sentences" and self.target.collection == "mentions":
            return []  # such a layer has no mention boundaries
        gold_docs = []
        mapping = f"{self.target.mention_key}={self.metadata.feature}"
        for document in documents:
            doc = self._parse_xmi(document, layer=[self.metadata.layer], feature=[mapping])
            if PREANNOTATED_WARNING in doc.remarks:
                continue
            if items := list(filter(None, map(self.target.to_gold_item, to_record(doc)["mentions"]))):
                last_end = max(mention.end for mention in doc.mentions)
                end = next((sentence.end for sentence in doc.select(Sentence) if sentence.end >= last_end), None)
                gold = from_record({"text": doc.text[:end], self.target.collection: items}, self.pipeline.types)
                gold.id = str(document.document_id)
                gold_docs.append(gold)
        return gold_docs

    def _parse_xmi(self, document: XmiDocument, texts_only: bool = False, **mapping: Any) -> Document:
        reader = self.pipeline.registry.readers.get("xmi")(**mapping)
        data = {"xmi": document.xmi, "typesystem": self.type_system, "texts_only": texts_only}
        return reader.parse(Raw(str(document.document_id), Origin("the request"), data))

    def _get_layer(self, types: TypeSystem) -> Type:
        name, feature = self.metadata.layer, self.metadata.feature
        if not types.contains_type(name, True):
            raise ClinicasError(f"the request's type system has no layer '{name}'")
        layer = types.get_type(name)
        features = [declared.name for declared in layer.all_features]
        if "begin" not in features or "Governor" in features:
            raise ClinicasError(f"'{name}' is not a span layer, and only spans can be suggested")
        if feature not in features or feature in ("begin", "end"):
            raise ClinicasError(f"the layer '{name}' has no feature '{feature}'. {suggest(feature, features)}")
        if _PREDICTED_FEATURE not in features:
            raise ClinicasError(f"the layer '{name}' has no '{_PREDICTED_FEATURE}', which identifies suggestions")
        return layer

    def _filter_suggestions(self, suggestions: Iterable[Suggestion], text: str) -> list[Suggestion]:
        """Return the `suggestions` that overlap the requested range, deduplicated by span and value."""
        begin, end = 0, len(text)
        if requested := self.metadata.range:
            begin, end = map(Utf16Offsets(text).external_to_python, (requested.begin, requested.end))
        unique = {(item.span, item.value): item for item in suggestions if item.span[0] < end and begin < item.span[1]}
        return list(unique.values())

    def _build_features(self, suggestion: Suggestion, layer: Type) -> dict[str, Any]:
        feature, value = self.metadata.feature, suggestion.value
        ranges = {declared.name: declared.rangeType for declared in layer.all_features}
        range_type = ranges[feature]
        # A feature with a closed set of values is a subtype of String.
        range_name = "String" if range_type.supertype.name == "uima.cas.String" else range_type.short_name
        if range_name not in _COMPATIBLE_RANGES[type(value)]:
            raise ClinicasError(f"the feature '{feature}' is a {range_name}, which cannot hold '{self.target}'")
        if range_name == "String" and value is True:
            # A polarity or an assertion of "true" would be interpreted as affirmed.
            value = self.target.key if feature.lower() in ("polarity", "assertion") else "true"
        elif range_name == "String":
            value = format_feature_value(value)
        values = {
            "begin": suggestion.span[0],
            "end": suggestion.span[1],
            feature: value,
            f"{feature}_score": float(suggestion.score),
            f"{feature}_score_explanation": suggestion.explanation,
            _PREDICTED_FEATURE: True,
        }
        return {name: value for name, value in values.items() if name in ranges}
