"""The INCEpTION layers that represent Clinicas types, as layer JSON and as UIMA types."""

from dataclasses import dataclass
from typing import Any

from clinicas import ClinicasError, get_custom_features, get_reference_features
from clinicas.document import get_concept_name_key, has_concept
from clinicas_exchange.cas.type_descriptors import FeatureEntry, TypeEntry
from clinicas_types import ASSERTION_VALUES, Annotation, Assertable, Feature, Relation

PREFIX = "webanno.custom."
CUSTOM_PREFIXES = (PREFIX, "custom.")
"""The name prefixes of a project's custom layers."""
PIECES = "pieces"
"""The link feature from the first fragment of a mention, or of a code's evidence, to the other fragments."""

POLARITY = "polarity"
"""A string alternative to the `negated` checkbox. INCEpTION accepts a suggestion into an existing span only there."""
RELATION_ENDS = frozendict(head="Governor", tail="Dependent")

_RESERVED = ("address", "class", "coveredText", "view")
_RANGES = {str: "uima.cas.String", int: "uima.cas.Integer", float: "uima.cas.Float", bool: "uima.cas.Boolean"}
_ASSERTION = tuple(feature for feature in Assertable.get_features() if feature.name in ASSERTION_VALUES)


@dataclass(frozen=True)
class Layer:
    title: str
    description: str
    features: tuple[Feature, ...] = ()
    links: tuple[str, ...] = ()
    """The names of the link features."""
    read_only: bool = False
    is_relation: bool = False
    not_curated: tuple[str, ...] = ()
    """The features that annotators need not agree on. Curation does not copy them."""

    @classmethod
    def from_type(cls, annotation_type: type[Annotation]) -> Layer:
        # Numbers are strings, since INCEpTION exports an unset number as 0, and accepts no suggestion for one.
        features = [
            item if item.value_type in (str, bool) and not item.is_array else Feature(item.name, str)
            for item in get_primitive_features(annotation_type)
        ]
        if has_concept(annotation_type):
            features += _define_strings("concept", get_concept_name_key(annotation_type))
        is_relation = annotation_type.lineage[0] is Relation
        links = () if is_relation else tuple(feature.name for feature in get_reference_features(annotation_type))
        description = " ".join((annotation_type.lineage[0].__doc__ or "").split())
        return cls(annotation_type.__name__, description, tuple(features), links, is_relation=is_relation)

    def validate_names(self) -> None:
        """Raise ClinicasError if this custom layer has a built-in layer's name or a reserved feature name."""
        if self.title in (layer.title for layer in BUILT_IN):
            raise ClinicasError(f"the custom type {self.title} has the name of a built-in layer. Rename it.")
        for name in {*self.links, *(feature.name for feature in self.features)}.intersection(_RESERVED):
            raise ClinicasError(f"INCEpTION reserves the name of the feature {self.title}.{name}. Rename it.")

    @property
    def name(self) -> str:
        return PREFIX + self.title

    def get_link_type(self, link: str) -> str:
        return f"{self.name}{link[0].upper()}{link[1:]}Link"

    def get_types(self) -> list[TypeEntry]:
        features = [FeatureEntry(feature.name, _RANGES[feature.value_type]) for feature in self.features]
        features += [FeatureEntry(link, "uima.cas.FSArray", self.get_link_type(link)) for link in self.links]
        features += [FeatureEntry(end, Annotation.type_name) for end in RELATION_ENDS.values() if self.is_relation]
        entries = [TypeEntry(self.name, features=tuple(features))]
        for link in self.links:
            link_features = (FeatureEntry("role", "uima.cas.String"), FeatureEntry("target", _get_target_type(link)))
            entries.append(TypeEntry(self.get_link_type(link), "uima.cas.TOP", link_features))
        return entries

    def to_json(self) -> dict[str, Any]:
        features = [
            _describe_feature(feature.name, _RANGES[feature.value_type])
            | {"tag_set": _describe_tag_set(self.title, feature), "curatable": feature.name not in self.not_curated}
            for feature in self.features
        ]
        for link in self.links:
            link_settings = {
                "multi_value_mode": "ARRAY",
                "link_mode": "WITH_ROLE",
                "link_type_name": self.get_link_type(link),
                "link_type_role_feature_name": "role",
                "link_type_target_feature_name": "target",
            }
            features.append(_describe_feature(link, _get_target_type(link)) | link_settings)
        return {
            "name": self.name,
            "uiName": self.title,
            "type": "relation" if self.is_relation else "span",
            "description": self.description,
            "enabled": True,
            "built_in": False,
            "readonly": self.read_only,
            "attach_type": None,
            "attach_feature": None,
            "cross_sentence": True,
            "show_hover": True,
            "anchoring_mode": "CHARACTERS",
            "overlap_mode": "ANY_OVERLAP",
            "validation_mode": "ALWAYS",
            "traits": None,
            "features": [feature | {"rank": rank} for rank, feature in enumerate(features)],
        }


def get_primitive_features(annotation_type: type[Annotation]) -> list[Feature]:
    """Return the features of `annotation_type` that its layer stores as strings and checkboxes."""
    names = get_custom_features(annotation_type)
    features = [feature for feature in annotation_type.get_features() if feature.name in names]
    return [*features, *_ASSERTION] if issubclass(annotation_type, Assertable) else features


def _get_target_type(link: str) -> str:
    return PIECE.name if link == PIECES else Annotation.type_name


def _describe_feature(name: str, range_name: str) -> dict[str, Any]:
    return {
        "name": name,
        "uiName": name,
        "type": range_name,
        "description": None,
        "enabled": True,
        "visible": name not in ("rank", "record", "source"),
        "required": False,
        "remember": False,
        "include_in_hover": True,
        "curatable": True,
        "traits": None,
        "multi_value_mode": "NONE",
        "link_mode": "NONE",
        "link_type_name": None,
        "link_type_role_feature_name": None,
        "link_type_target_feature_name": None,
        "tag_set": None,
    }


def _describe_tag_set(layer: str, feature: Feature) -> dict[str, Any] | None:
    if not feature.choices or feature.value_type is not str:
        return None
    tags = [{"tag_name": choice, "tag_description": None} for choice in feature.choices]
    return {"name": f"{layer} {feature.name}", "description": None, "language": None, "create_tag": False, "tags": tags}


def _define_strings(*names: str) -> tuple[Feature, ...]:
    return tuple(Feature(name, str) for name in names)


PIECE = Layer("Piece", "A further piece of a disorder, or further evidence for a code. Link it from `pieces`.")
DISORDER = Layer(
    "Disorder",
    "A disorder. If it is in several pieces, mark the first, and link the others from `pieces`.",
    (*_define_strings("concept", "name", "label"), *_ASSERTION, Feature(POLARITY, str)),
    links=(PIECES,),
    not_curated=("name",),
)
CODE = Layer(
    "DocumentCode",
    "A code for the whole document, marked on its evidence. With none, mark any word and tick `noEvidence`.",
    (*_define_strings("system", "code", "description", "source"), Feature("rank", int), Feature("noEvidence", bool)),
    links=(PIECES,),
    not_curated=("description", "source"),
)
RECORD = Layer(
    "ClinicasRecord", "Keeps the document's id, meta and columns.", _define_strings("record"), read_only=True
)

BUILT_IN = (PIECE, DISORDER, CODE, RECORD)
