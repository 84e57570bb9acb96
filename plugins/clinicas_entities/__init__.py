"""Medications, measurements, procedures, anatomical sites and their relations."""

from pathlib import Path

from clinicas import Annotator, hookimpl
from clinicas_entities.context_rules import ContextRules
from clinicas_entities.cue_filter import CueFilter
from clinicas_entities.measurement_values import MeasurementValues
from clinicas_entities.relations import RelationFinder
from clinicas_entities.signatures import SignatureParser
from clinicas_entities.unlisted_medications import UnlistedMedications
from clinicas_types import ENTITY_TYPES, Annotation


@hookimpl
def clinicas_types() -> tuple[type[Annotation], ...]:
    return ENTITY_TYPES


@hookimpl
def clinicas_annotators() -> list[type[Annotator]]:
    return [UnlistedMedications, MeasurementValues, SignatureParser, CueFilter, ContextRules, RelationFinder]


@hookimpl
def clinicas_pipelines() -> list[Path]:
    return [Path(__file__).with_name("entities.yaml")]
