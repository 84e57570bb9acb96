"""The Document and its JSON record."""

lazy from clinicas.document.assertion_values import (
    FEATURE_SYNONYMS,
    NO_CONCEPT,
    NO_CONCEPT_IDS,
    PREANNOTATED_WARNING,
    VALUE_SYNONYMS,
    find_assertion_value,
    find_mention_feature,
)
lazy from clinicas.document.batch import get_token_columns
lazy from clinicas.document.blocked_terms import get_blocked_terms
lazy from clinicas.document.evidence import CueKey, Evidence, apply_evidence, create_cues
lazy from clinicas.document.feature_values import (
    create_annotation,
    format_feature_value,
    get_feature_targets,
    parse_feature_value,
    parse_quantity,
    replace_targets,
    set_feature_targets,
)
lazy from clinicas.document.loaded_document import LoadedDocument
lazy from clinicas.document.mention_columns import MentionColumns
lazy from clinicas.document.records import get_concept_name_key, has_concept
lazy from clinicas.document.validation import validate_annotation

__all__ = [
    "FEATURE_SYNONYMS",
    "NO_CONCEPT",
    "NO_CONCEPT_IDS",
    "PREANNOTATED_WARNING",
    "VALUE_SYNONYMS",
    "CueKey",
    "Evidence",
    "LoadedDocument",
    "MentionColumns",
    "apply_evidence",
    "create_annotation",
    "create_cues",
    "find_assertion_value",
    "find_mention_feature",
    "format_feature_value",
    "get_blocked_terms",
    "get_concept_name_key",
    "get_feature_targets",
    "get_token_columns",
    "has_concept",
    "parse_feature_value",
    "parse_quantity",
    "replace_targets",
    "set_feature_targets",
    "validate_annotation",
]
