"""Clinicas: disorders and ICD codes from clinical notes, each with its evidence.

The exports are imported on first use. docs/python.md describes the public API.
"""

from typing import Any
lazy from pathlib import Path

from clinicas.document import display
from clinicas.util.lazy_imports import enable_lazy_imports
lazy from clinicas.components import registry
lazy from clinicas.components.annotator import Annotator, BatchAnnotator, Example, Trainable, Training, Types
lazy from clinicas.components.base import Settings
lazy from clinicas.components.extraction import TextExtractor
lazy from clinicas.components.formats import (
    FileWriter,
    FolderWriter,
    Output,
    Raw,
    Reader,
    UrlWriter,
    sanitize_file_name,
)
lazy from clinicas.components.hooks import hookimpl
lazy from clinicas.components.parameters import DataPath, Many, Source, Sources, TypeName
lazy from clinicas.components.terminology import CodeInfo, ConceptInfo, Terminology
lazy from clinicas.document.document import Document, Origin
lazy from clinicas.document.record_parser import SPAN_MISMATCH_WARNING, from_record
lazy from clinicas.document.records import (
    get_assertion_labels,
    get_concept,
    get_custom_annotations,
    get_custom_features,
    get_reference_features,
    to_record,
)
lazy from clinicas.evaluation.evaluator import Evaluation, evaluate
lazy from clinicas.io.inputs import read
lazy from clinicas.io.result_table import ResultTableBuilder, RowType, to_dataframe
lazy from clinicas.pipeline.pipeline import Pipeline, load
lazy from clinicas.runtime.document_output import write
lazy from clinicas.text.normalization import normal_form
lazy from clinicas.text.phrase_matcher import Phrases
lazy from clinicas.text.tokenizer import Tokens, phrase_key
lazy from clinicas.training.trainer import train
lazy from clinicas.util import limits
lazy from clinicas.util.cache import cached, cached_file, resource, word_rules
lazy from clinicas.util.csv_rows import UnreadableRow
lazy from clinicas.util.errors import ClinicasError, describe_error, require, suggest
lazy from clinicas.util.memoize import Memo
lazy from clinicas.util.tables import Table, normalize_header, read_table
lazy from clinicas.util.text_files import decode, open_text, read_text
lazy from clinicas.util.yaml_file import YamlFile, read_yaml

__all__ = [
    "SPAN_MISMATCH_WARNING",
    "Annotator",
    "BatchAnnotator",
    "ClinicasError",
    "CodeInfo",
    "ConceptInfo",
    "DataPath",
    "Document",
    "Evaluation",
    "Example",
    "FileWriter",
    "FolderWriter",
    "Many",
    "Memo",
    "Origin",
    "Output",
    "Phrases",
    "Pipeline",
    "Raw",
    "Reader",
    "ResultTableBuilder",
    "RowType",
    "Settings",
    "Source",
    "Sources",
    "Table",
    "Terminology",
    "TextExtractor",
    "Tokens",
    "Trainable",
    "Training",
    "TypeName",
    "Types",
    "UnreadableRow",
    "UrlWriter",
    "YamlFile",
    "cached",
    "cached_file",
    "decode",
    "describe_error",
    "evaluate",
    "from_record",
    "get_assertion_labels",
    "get_concept",
    "get_custom_annotations",
    "get_custom_features",
    "get_reference_features",
    "hookimpl",
    "limits",
    "load",
    "normal_form",
    "normalize_header",
    "open_text",
    "phrase_key",
    "read",
    "read_table",
    "read_text",
    "read_yaml",
    "require",
    "resource",
    "sanitize_file_name",
    "suggest",
    "to_dataframe",
    "to_record",
    "train",
    "word_rules",
    "write",
]


def _render_html(doc: Document) -> str | None:
    """Return the preview of `doc` from the writer of .html files, if one is installed."""
    writer: Any = registry.get_registry().writers.find_by_extension(Path(".html"))
    return writer().preview(doc) if writer else None


display.render_html = _render_html
enable_lazy_imports(["clinicas", "clinicas_types"])
