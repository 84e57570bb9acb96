"""The cTAKES types that Clinicas uses, and their value conventions, which are identical from 4.0 to 7.0."""

from collections.abc import Mapping

from clinicas_exchange.cas.type_descriptors import FeatureEntry, TypeEntry
from clinicas_types import AnatomicalSite, Annotation, Measurement, Medication, Mention, Procedure, Subject

PACKAGE = "org.apache.ctakes"
_TYPES = f"{PACKAGE}.typesystem.type"

DOCUMENT_ID = f"{_TYPES}.structured.DocumentID"
SEGMENT = f"{_TYPES}.textspan.Segment"
SENTENCE = f"{_TYPES}.textspan.Sentence"
TOKEN = f"{_TYPES}.syntax.BaseToken"
WORD = f"{_TYPES}.syntax.WordToken"
NUMBER = f"{_TYPES}.syntax.NumToken"
PUNCTUATION = f"{_TYPES}.syntax.PunctuationToken"
SYMBOL = f"{_TYPES}.syntax.SymbolToken"
CONTRACTION = f"{_TYPES}.syntax.ContractionToken"
NEWLINE = f"{_TYPES}.syntax.NewlineToken"
DISORDER = f"{_TYPES}.textsem.DiseaseDisorderMention"
SYMPTOM = f"{_TYPES}.textsem.SignSymptomMention"
MEDICATION = f"{_TYPES}.textsem.MedicationMention"
PROCEDURE = f"{_TYPES}.textsem.ProcedureMention"
SITE = f"{_TYPES}.textsem.AnatomicalSiteMention"
LAB = f"{_TYPES}.textsem.LabMention"
ALLERGY = f"{_TYPES}.textsem.MedicationAllergyModifier"
RELATION_PACKAGE = f"{_TYPES}.relation."
SEMANTIC_PACKAGES = (RELATION_PACKAGE, f"{_TYPES}.textsem.", f"{_TYPES}.refsem.")
ARGUMENT = f"{RELATION_PACKAGE}RelationArgument"
BINARY_RELATION = f"{RELATION_PACKAGE}BinaryTextRelation"
RESULT_OF = f"{RELATION_PACKAGE}ResultOfTextRelation"
UMLS_CONCEPT = f"{_TYPES}.refsem.UmlsConcept"
_CONCEPT = f"{_TYPES}.refsem.OntologyConcept"
_IDENTIFIED = f"{_TYPES}.textsem.IdentifiedAnnotation"
_EVENT = f"{_TYPES}.textsem.EventMention"
_ENTITY = f"{_TYPES}.textsem.EntityMention"
_MODIFIER = f"{_TYPES}.textsem.Modifier"
_ELEMENT = f"{_TYPES}.refsem.Element"
_ATTRIBUTE = f"{_TYPES}.refsem.Attribute"
_RELATION = f"{RELATION_PACKAGE}Relation"

NO_SECTION = "SIMPLE_SEGMENT"
TOKENS = (TOKEN, WORD, NUMBER, PUNCTUATION, SYMBOL, CONTRACTION)
TYPE_IDS = {MEDICATION: 1, DISORDER: 2, SYMPTOM: 3, PROCEDURE: 5, SITE: 6, LAB: 9}
MENTION_CLASSES: dict[str, type[Annotation]] = {
    DISORDER: Mention,
    SYMPTOM: Mention,
    MEDICATION: Medication,
    f"{_TYPES}.textsem.MedicationEventMention": Medication,
    PROCEDURE: Procedure,
    SITE: AnatomicalSite,
    LAB: Measurement,
}
RELATIONS = {
    "site": (f"{RELATION_PACKAGE}LocationOfTextRelation", "location_of"),
    "severity": (f"{RELATION_PACKAGE}DegreeOfTextRelation", "degree_of"),
    "reason": (f"{RELATION_PACKAGE}ManagesTreatsTextRelation", "manages/treats"),
}
"""By Clinicas category: the cTAKES type and category."""
SYMPTOM_TUIS = {"T033", "T046", "T184"}
SUBJECTS: dict[Subject, str] = {"patient": "patient", "family": "family_member", "other": "other"}


_MEDICATION_ATTRIBUTES = {
    "MedicationStrength": "number unit",
    "MedicationFrequency": "number unit",
    "MedicationRoute": "value",
    "MedicationDuration": "value",
    "MedicationStatusChange": "value",
}
_ATTRIBUTES = _MEDICATION_ATTRIBUTES | {"LabValue": "number unit", "BodySide": "value", "Severity": "value"}


def get_attribute_type(name: str) -> str:
    return f"{_TYPES}.refsem.{name}"


def get_modifier_type(name: str) -> str:
    return f"{_TYPES}.textsem.{name}Modifier"


def _define_type(
    name: str, parent: str = Annotation.type_name, references: Mapping[str, str] = frozendict(), **ranges: str
) -> TypeEntry:
    """Return a type entry.

    `references` maps a feature name to its range, and `ranges` a UIMA range type to space-separated feature names.
    """
    pairs = [(feature, f"uima.cas.{range_name}") for range_name, names in ranges.items() for feature in names.split()]
    return TypeEntry(name, parent, tuple(FeatureEntry(*pair) for pair in (*pairs, *references.items())))


DECLARED = (
    _define_type(DOCUMENT_ID, "uima.cas.TOP", String="documentID"),
    _define_type(SEGMENT, String="id preferredText"),
    _define_type(SENTENCE, Integer="sentenceNumber", String="segmentId"),
    _define_type(TOKEN, Integer="tokenNumber"),
    _define_type(WORD, TOKEN, Integer="capitalization numPosition"),
    _define_type(NUMBER, TOKEN, Integer="numType"),
    _define_type(PUNCTUATION, TOKEN),
    _define_type(SYMBOL, TOKEN),
    _define_type(NEWLINE, TOKEN),
    _define_type(_CONCEPT, "uima.cas.TOP", String="codingScheme code", Double="score", Boolean="disambiguated"),
    _define_type(UMLS_CONCEPT, _CONCEPT, String="cui tui preferredText"),
    _define_type(
        _IDENTIFIED,
        Integer="id typeID discoveryTechnique polarity uncertainty historyOf",
        Boolean="conditional generic",
        String="subject segmentID",
        Float="confidence",
        FSArray="ontologyConceptArr originalText",
    ),
    _define_type(_EVENT, _IDENTIFIED),
    _define_type(DISORDER, _EVENT),
    _define_type(SYMPTOM, _EVENT),
    _define_type(PROCEDURE, _EVENT),
    _define_type(LAB, _EVENT, {"labValue": RESULT_OF}),
    _define_type(
        MEDICATION,
        _EVENT,
        {f"m{name[1:]}": get_modifier_type(name) for name in (*_MEDICATION_ATTRIBUTES, "MedicationAllergy")},
    ),
    _define_type(_ENTITY, _IDENTIFIED),
    _define_type(SITE, _ENTITY, {"bodySide": get_modifier_type("BodySide")}),
    _define_type(_MODIFIER, _IDENTIFIED, {"normalizedForm": _ATTRIBUTE}),
    _define_type(ALLERGY, _MODIFIER, Boolean="indicated"),
    *(_define_type(get_modifier_type(name), _MODIFIER) for name in _ATTRIBUTES),
    _define_type(_ELEMENT, "uima.cas.TOP"),
    _define_type(_ATTRIBUTE, _ELEMENT),
    *(_define_type(get_attribute_type(name), _ATTRIBUTE, String=features) for name, features in _ATTRIBUTES.items()),
    _define_type(ARGUMENT, "uima.cas.TOP", {"argument": Annotation.type_name}, String="role"),
    _define_type(_RELATION, "uima.cas.TOP", String="category"),
    _define_type(BINARY_RELATION, _RELATION, {"arg1": ARGUMENT, "arg2": ARGUMENT}),
    _define_type(RESULT_OF, BINARY_RELATION),
    *(_define_type(name, BINARY_RELATION) for name, _ in RELATIONS.values()),
)
