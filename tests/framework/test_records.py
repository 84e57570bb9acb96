"""JSON records of annotation types other than Mention."""

import json
from collections.abc import Sequence

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinicas import ClinicasError, Document, from_record, to_record
from clinicas_types import Annotation, Concept, Measurement, Medication, Mention, Relation, Sentence

TEXT = "Lasix for edema. LVEF 35%."


class Node(Annotation):
    section: str | None = None
    parent: Node | None = None
    members: Sequence[Annotation] = ()


class Tumor(Mention):
    stage: int | None = None
    treatment: Medication | None = None


def create_document():
    doc = Document(TEXT, "note")
    concept = Concept(0, 5, cui="C0016860", name="Furosemide", codes=("MSH:D005665",), semantic_types=("T121",))
    medication = Medication(0, 5, concept=concept, dose=40, drug_classes=("diuretic",), negated=True)
    mention = Mention(10, 15, concept=Concept(10, 15, cui="C0013604", codes=("HPO:HP:0000969",)))
    doc.add(Relation(0, 5, category="reason", head=medication, tail=mention))
    doc.add(Measurement(17, 21, name="ejection fraction", value=35, concept=Concept(17, 21, name="Stroke Volume")))
    return doc


def assert_round_trip(doc, types):
    record = json.loads(json.dumps(to_record(doc)))
    for declared_types in (types, ()):
        restored = from_record(record, declared_types)
        assert to_record(restored) == record
        assert not restored.remarks
    return from_record(record, types)


def test_features_are_beside_type_and_in_features():
    medication, relation, measurement = to_record(create_document())["annotations"]
    assert medication["dose"] == medication["features"]["dose"] == 40
    assert (medication["name"], medication["concept_codes"]) == ("Furosemide", ["MSH:D005665"])
    assert relation["tail"] == {"type": "Mention", "spans": [[10, 15]], "text": "edema"}
    assert (measurement["name"], measurement["concept_name"]) == ("ejection fraction", "Stroke Volume")


def test_entities_and_relations_round_trip():
    doc = assert_round_trip(create_document(), ())
    [relation] = doc.select(Relation)
    assert (relation.head, relation.tail) == (*doc.select(Medication), *doc.mentions)
    assert relation.head.negated and relation.tail.concept.codes == ("HPO:HP:0000969",)


def test_concept_of_undeclared_type_round_trips():
    record = json.loads(
        json.dumps(to_record(create_document())).replace('"Medication"', '"Drug"').replace('"Measurement"', '"Test"')
    )
    assert to_record(from_record(record)) == record


@given(st.data())
def test_reference_graph_round_trips(data):
    doc = Document(TEXT)
    doc.extend([Mention(0, 5), Mention(0, 5, negated=True), Mention.from_spans([(0, 2), (6, 9)]), Sentence(0, 16)])
    nodes = [doc.add(Node(data.draw(st.integers(0, 1)), 5, section=str(index))) for index in range(4)]
    for node in nodes:
        node.parent = data.draw(st.none() | st.sampled_from(nodes))
        node.members = data.draw(st.lists(st.sampled_from(doc.select(Annotation)), max_size=3))
    restored = assert_round_trip(doc, [Node])
    expected, actual = ([repr((n, n.parent, list(n.members))) for n in d.select(Node)] for d in (doc, restored))
    assert actual == expected


def test_mention_subtype_round_trips():
    doc = Document(TEXT)
    doc.add(Tumor(10, 15, stage=2, treatment=Medication(0, 5)))
    [tumor] = assert_round_trip(doc, [Tumor]).select(Tumor)
    assert (tumor.stage, tumor.treatment.text) == (2, "Lasix")


def test_no_text_omits_text_of_references():
    assert "edema" not in json.dumps(to_record(create_document(), text=False))


@pytest.mark.parametrize("values", [{"dose": 40}, {"features": {"dose": 40}}, {"dose": 1, "features": {"dose": 40}}])
def test_either_feature_location_is_read(values):
    doc = from_record({"text": TEXT, "annotations": [{"type": "Medication", "spans": [[0, 5]], **values}]})
    [medication] = doc.select(Medication)
    assert medication.dose == 40
    assert "status" in medication.unlabelled and "dose" not in medication.unlabelled
    assert bool(doc.remarks) == (len(values) == 2)


def test_user_type_with_name_of_entity_type_is_preserved():
    item = {"type": "Medication", "spans": [[0, 5]], "features": {"mg": 40, "status": "active"}}
    assert to_record(from_record({"text": TEXT, "annotations": [item]}))["annotations"][0].items() >= item.items()


@pytest.mark.parametrize(
    ("tail", "message"),
    [({"type": "Mention", "spans": [[10, 15]]}, "refers to a Mention at"), ("T1", "should look like")],
)
def test_invalid_reference_is_reported(tail, message):
    item = {"type": "Relation", "spans": [[0, 5]], "category": "reason", "tail": tail}
    with pytest.raises(ClinicasError, match=f'"annotations", item 1: "tail" {message}'):
        from_record({"text": TEXT, "annotations": [item]})


def test_referenced_sentence_is_not_the_segmentation_of_the_document():
    doc = Document(TEXT)
    doc.add(Node(0, 5, members=[Sentence(0, 16)]))
    restored = from_record(to_record(doc), [Node])
    assert restored.select(Node)[0].members[0].text == "Lasix for edema."
    assert not restored.select(Sentence)
