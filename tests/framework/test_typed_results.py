"""Training, scores, tables and the summary for annotation types other than Mention."""

import re

import pytest

import clinicas
from clinicas import Annotator, ResultTableBuilder, from_record
from clinicas.evaluation.comparison import Comparison
from clinicas.evaluation.type_comparison import compare_relations, compare_type
from clinicas.io.summary_writer import SummaryWriter
from clinicas.spark import _build_result_row
from clinicas_types import AnatomicalSite, Medication, Relation
from entity_documents import TEXT, build_entity_document, find_span


def get_confusion(comparison, measure):
    return [comparison.counts.get(f"{measure}.{cell}") for cell in ("tp", "fp", "fn")]


def test_only_labeled_features_are_scored():
    item = {"type": "Medication", "spans": [find_span("Lasix")], "dose": 40.0, "route": "Oral", "status": "started"}
    comparison = Comparison()
    gold = from_record({"text": TEXT, "annotations": [item | {"duration": None}]})
    compare_type(comparison, gold, build_entity_document(), "Medication")
    assert get_confusion(comparison, "Medication") == [1, 1, 0]
    assert get_confusion(comparison, "Medication.dose") == get_confusion(comparison, "Medication.route") == [1, 0, 0]
    assert get_confusion(comparison, "Medication.status") == [0, 1, 1]
    assert get_confusion(comparison, "Medication.duration") == [0, 1, 0]
    assert get_confusion(comparison, "Medication.ingredient") == [None] * 3


def test_relations_and_references_are_scored_by_the_spans_of_their_targets():
    predicted, comparison = build_entity_document(), Comparison()
    next(item for item in predicted.select(Relation) if item.category == "site").tail = predicted.select(Medication)[0]
    compare_relations(comparison, build_entity_document(), predicted, ["site", "reason"])
    compare_type(comparison, build_entity_document(), predicted, "Regimen")
    assert get_confusion(comparison, "Relation.site") == [0, 1, 1]
    assert get_confusion(comparison, "Relation.reason") == get_confusion(comparison, "Regimen.drugs") == [1, 0, 0]
    assert get_confusion(comparison, "Relation") == [1, 1, 1]


class LateralityAnnotator(Annotator):
    """Sets every site to left."""

    name = "laterality"
    needs = (AnatomicalSite,)

    def process(self, doc):
        for site in doc.select(AnatomicalSite):
            assert site.laterality is None
            site.laterality = "left"


def test_pipeline_that_needs_a_type_gets_its_bare_spans():
    scores = clinicas.evaluate(clinicas.Pipeline.of(LateralityAnnotator()), [build_entity_document()]).scores
    assert scores["AnatomicalSite.laterality.f1"] == 1 and "AnatomicalSite.f1" not in scores


@pytest.mark.parametrize(("declaration", "name"), [("", "Medication"), ("types: {Device: {}}", "Device")])
def test_crf_learns_any_type(tmp_path, declaration, name):
    (tmp_path / "p.yaml").write_text(f"{declaration}\nsteps: [{{include: text}}, {{use: crf, with: {{type: {name}}}}}]")
    texts = [f"{start} zorbix {end}." for start in ("Start", "Has a", "No") for end in ("today", "now", "again")]
    items = [[{"type": name, "spans": [re.search("zorbix", text).span()]}] for text in texts]
    gold = [from_record({"text": text, "annotations": item}) for text, item in zip(texts, items, strict=True)]
    trained = clinicas.train(tmp_path / "p.yaml", gold, tmp_path / "model").pipeline
    assert clinicas.evaluate(trained, gold)[f"{name}.f1"] == 1
    assert not trained("Start zorbix today.").mentions


def test_table_rows_have_concepts_features_and_targets():
    builder = ResultTableBuilder("mentions")
    columns, table = builder.build_table([builder.build_rows(build_entity_document())])
    rows = {(row["type"], row["text"]): row for row in (dict(zip(columns, cells, strict=True)) for cells in table)}
    assert rows["Medication", "Lasix"].items() >= {"concept": "C0016860", "dose": 40, "status": "stopped"}.items()
    assert rows["Measurement", "LVEF"]["name"] == "ejection fraction"
    assert rows["Relation", "Lasix"].items() >= {"tail": "edema", "tail_type": "Mention", "tail_spans": "30-35"}.items()


def test_summary_has_a_line_for_each_entity_and_relation():
    lines = {line.strip() for line in SummaryWriter().render(build_entity_document()).part.decode().splitlines()}
    assert {"biopsy (negated)", "penicillin: status=allergy", "Relation: reason", "Lasix -> edema"} < lines


def test_no_text_omits_the_text_of_entities_and_targets():
    doc = build_entity_document()
    outputs = [ResultTableBuilder(rows, no_text=True).build_rows(doc) for rows in ("mentions", "documents")]
    assert not re.search("Lasix|edema|biopsy", repr([outputs, SummaryWriter(no_text=True).render(doc)]))


def test_spark_row_has_features_only_as_json():
    row = next(item for item in _build_result_row(build_entity_document())["annotations"] if item["text"] == "LVEF")
    assert "value" not in row and row["name"] is None and '"name":"ejection fraction"' in row["features"]


def test_descriptor_may_declare_a_type_with_the_name_of_an_entity_type(tmp_path):
    (tmp_path / "p.yaml").write_text("types: {Medication: {features: {mg: int}}}\nsteps: [{include: text}]")
    item = {"type": "Medication", "spans": [[0, 5]], "mg": 40}
    doc = from_record({"text": "Lasix", "annotations": [item]}, clinicas.load(tmp_path / "p.yaml").types)
    assert clinicas.to_record(doc)["annotations"][0]["features"] == {"mg": 40}
