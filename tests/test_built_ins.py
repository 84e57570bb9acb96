"""Every built-in annotator passes `check_annotator`, the conformance check for plugins."""

from dataclasses import replace

import pytest

import clinicas
from clinicas import Trainable, from_record
from clinicas.components.registry import get_registry
from clinicas.testing import check_annotator
from support import ROOT

NOTES = [doc.text for doc in clinicas.read(ROOT / "docs/examples/notes")]
GOLD_RECORDS = [
    {"text": "Cough and fever.", "mentions": [{"spans": [[0, 5]], "concept": "D003371"}], "codes": [{"code": "786.2"}]},
    {"text": "Has pneumonia.", "mentions": [{"spans": [[4, 13]], "concept": "D011014"}], "codes": [{"code": "486"}]},
]
CUSTOM_DESCRIPTOR = """
types: {Age: {features: {years: int}}}
steps:
  - include: lookup
  - use: pattern
    with: {type: Age, patterns: '(?P<years>\\d+)-year-old'}
  - use: type-filter
  - use: filter
    with: {concepts: heart failure}
"""
# Each annotator is checked after its upstream steps in this pipeline. None selects CUSTOM_DESCRIPTOR.
ANNOTATORS_BY_PIPELINE = {
    "clinical": "sections tokens sentences abbreviations synonyms dictionary crf linker index-terms "
    "language sense-filter assertion rule-coder",
    "cmc-cascade-learn": "policy description-coder cascade mira",
    "entities": "unlisted-medications measurement-values entity-cues context-rules signatures relations",
    "icd10-learn": "mira-candidates",
    None: "pattern type-filter filter",
}
PIPELINE_BY_ANNOTATOR = {name: pipeline for pipeline, names in ANNOTATORS_BY_PIPELINE.items() for name in names.split()}
EXTERNAL_PROGRAM_ANNOTATORS = {"metamap"}  # checked in their test modules, with a mock program


def test_every_registered_annotator_is_checked():
    assert set(get_registry().annotators.entries) == PIPELINE_BY_ANNOTATOR.keys() | EXTERNAL_PROGRAM_ANNOTATORS


@pytest.mark.parametrize("name", PIPELINE_BY_ANNOTATOR)
def test_annotator_conforms(name, write_file):
    pipeline = clinicas.load(PIPELINE_BY_ANNOTATOR[name] or write_file("custom.yaml", CUSTOM_DESCRIPTOR))
    step_index = [step.annotator.name for step in pipeline.steps].index(name)
    annotator = pipeline.steps[step_index].annotator
    upstream_pipeline = replace(pipeline, steps=pipeline.steps[:step_index])
    gold = list(map(from_record, GOLD_RECORDS)) if isinstance(annotator, Trainable) else ()
    assert check_annotator(annotator, NOTES, upstream_pipeline, gold) is None
