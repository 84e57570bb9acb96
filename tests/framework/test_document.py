import dataclasses
import pickle
from collections.abc import Sequence
from typing import Literal

import cassis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinicas import ClinicasError, Document, Tokens, describe_error, from_record, to_record
from clinicas_types import (
    Annotation,
    Assertable,
    CodeLabel,
    Concept,
    Cue,
    Mention,
    Sentence,
    Span,
    Token,
    cassis_adapter,
)


class Dose(Assertable):
    amount: float
    route: Literal["oral", "iv"] | None = None
    times: Sequence[int] = ()


@pytest.fixture(params=["lists", "cas"])
def doc(request):
    doc = Document("🙂 No left atrium dilated. Cough.", "n1", {"ward": 7})
    if request.param == "cas":
        assert isinstance(doc.cas, cassis.Cas)
    return doc


def test_select_sorts_by_offset_across_subtypes(doc):
    late, early, dose = Mention(26, 31), Mention(5, 16), Dose(10, 12, amount=1)
    doc.extend([late, dose, early])
    assert doc.select(Assertable) == [early, dose, late]
    assert doc.select(Assertable, within=Sentence(5, 16)) == [early, dose]
    assert doc.mentions == [early, late]


@pytest.mark.parametrize(
    "annotation",
    [
        lambda: Mention(5, 99),
        lambda: Mention(6, 5),
        lambda: Mention(-1, 5),
        lambda: Mention(1.0, 5),
        lambda: Mention(0, 1, negated="yes"),
        lambda: Mention(0, 1, subject="aunt"),
        lambda: Mention(0, 1, cues=[Span(0, 1)]),
        lambda: Mention(0, 1, pieces=[Span(0, 99)]),
        lambda: Dose(0, 1, amount=None),
        lambda: Dose(0, 1, amount=1, times=[2**40]),
    ],
)
def test_add_rejects_invalid_offsets_and_values(doc, annotation):
    with pytest.raises(ClinicasError):
        doc.add(annotation())
    assert doc.select(Annotation) == []


@pytest.mark.parametrize(
    ("deferred_type", "selected_type"),
    [(Mention, Mention), (Mention, Assertable), (Mention, Annotation), (Assertable, Mention)],
)
def test_select_materializes_deferred_annotations(doc, deferred_type, selected_type):
    mention = Mention(26, 31)
    assert doc.select(selected_type) == []
    doc.defer(deferred_type, lambda: [mention])
    assert doc.select(selected_type) == [mention]


def test_select_materializes_deferred_type_and_supertype_once(doc):
    doc.defer(Assertable, lambda: [Dose(0, 1, amount=1)])
    doc.defer(Mention, lambda: [Mention(26, 31)])
    assert list(map(type, doc.select(Annotation))) == [Dose, Mention]


def test_select_does_not_materialize_unrelated_types():
    doc = Document("Cough.")
    doc.defer(Sentence, lambda: pytest.fail("the factory was called"))
    assert doc.select(Assertable) == []


@pytest.mark.parametrize("invalid_type", ["Mention", None, str, Mention(0, 1), (Mention, Cue)])
def test_invalid_annotation_type_is_rejected(doc, invalid_type):
    doc.add(Dose(0, 1, amount=1))
    for method in (doc.select, doc.finder, lambda annotation_type: doc.defer(annotation_type, list)):
        with pytest.raises(ClinicasError, match=r"expected an annotation class.*Dose, Mention"):
            method(invalid_type)


@pytest.mark.parametrize("name", ["negatd", "value", "amount"])
def test_assigning_unknown_feature_is_rejected(doc, name):
    mention = doc.add(Mention(26, 31))
    with pytest.raises(AttributeError, match=f"Mention has no feature '{name}'.*negated") as raised:
        setattr(mention, name, True)
    assert name not in vars(mention)
    assert str(raised.value) in describe_error(raised.value)


def test_foreign_features_are_assignable():
    typesystem = cassis.TypeSystem()
    cassis_adapter.bind_all(typesystem)
    typesystem.create_feature(Mention.type_name, "severity", "uima.cas.String")
    cas = cassis.Cas(typesystem, sofa_string="Cough.")
    mention = Document.from_cas(cas).add(Mention(0, 5))
    mention.severity = "mild"
    typesystem.create_feature(Mention.type_name, "reviewer", "uima.cas.String")
    mention.reviewer = "A"
    assert 'severity="mild" reviewer="A"' in cas.to_xmi()
    with pytest.raises(AttributeError, match=r"'severty'.*severity"):
        mention.severty = "mild"


def test_annotation_types_support_dataclass_options():
    class Series(Annotation):
        values: Sequence[int] = dataclasses.field(default_factory=list)

    class Rounded(Annotation):
        value: float = 0.0

        def __post_init__(self):
            self.value = round(self.value)

    assert (Series(0, 1).values, Rounded(0, 1, value=1.6).value) == ([], 2)
    with pytest.raises(TypeError, match=r"Dose.__init__.*'amount'"):
        Dose(0, 1)


def test_fragments_are_added_and_removed_with_their_mention(doc):
    mention = doc.add(Mention.from_spans([(17, 24), (5, 16)]))
    assert (mention.text, len(doc.select(Span))) == ("left atrium dilated", 2)
    doc.remove(mention)
    assert doc.select(Annotation) == []


def test_cas_and_document_share_annotations(doc):
    doc.tokens = Tokens.from_text(doc.text)
    mention = doc.add(Mention(5, 16))
    mention.cues = [Cue(2, 4, effect="negated")]
    cas = doc.cas
    assert cas.select(Mention.type_name) == [mention]
    assert [token.get_covered_text() for token in cas.select(Token.type_name)] == doc.tokens.words
    cas.add(cas.typesystem.get_type(Sentence.type_name)(begin=26, end=32))
    assert [sentence.text for sentence in doc.select(Sentence)] == ["Cough."]
    assert 'begin="3" end="5" effect="negated"' in cas.to_xmi()


def test_views_have_separate_text_and_annotations(doc):
    doc.create_view("plan", "Rest.").add(Sentence(0, 5))
    assert doc.select(Sentence) == []
    assert [sentence.text for sentence in doc.view("plan").select(Sentence)] == ["Rest."]
    assert doc.cas.get_view("plan").sofa_string == "Rest."
    with pytest.raises(ClinicasError, match="Did you mean 'plan'"):
        doc.view("plna")


def test_restrict_to_filters_selected_and_added_annotations(doc):
    doc.add(Mention(5, 16))
    restricted = doc.restrict_to([(26, 32)])
    restricted.extend([Mention(26, 31), Mention(17, 24)])
    assert [mention.text for mention in restricted.mentions] == ["Cough"]
    assert [mention.text for mention in doc.mentions] == ["left atrium", "Cough"]


def test_pickle_round_trip(doc):
    doc.tokens = Tokens.from_text(doc.text)
    doc.add(Mention.from_spans([(5, 16), (17, 24)], concept=Concept(5, 24, cui="C1", codes=["A:1"])))
    doc.add(Dose(0, 1, amount=2.5, times=[8, 20]))
    doc.create_view("plan", "Rest.")
    copy = pickle.loads(pickle.dumps(doc))
    assert (to_record(copy), copy.tokens, copy.views) == (to_record(doc), doc.tokens, doc.views)


def test_repr_excludes_note_text(doc):
    assert "Cough" not in repr([doc, doc.add(Mention(26, 31))])


def test_unsupported_feature_type_is_rejected():
    class Invalid(Annotation):
        table: dict

    with pytest.raises(TypeError, match="'table' cannot be stored"):
        Invalid.get_features()


@given(st.text(st.sampled_from("a é🙂𝔘\n")), st.data())
def test_utf16_offset_round_trip(text, data):
    offset = data.draw(st.integers(0, len(text)))
    offsets = cassis_adapter.Utf16Offsets(text)
    assert offsets.python_to_external(offset) == len(text[:offset].encode("utf-16-le")) // 2
    assert offsets.external_to_python(offsets.python_to_external(offset)) == offset


@given(st.text(min_size=1), st.data())
def test_record_round_trip(text, data):
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted).map(tuple)
    doc = Document(text, "a", {"k": [1, None]})
    for fragments in data.draw(st.lists(st.lists(spans, min_size=1, max_size=3), max_size=4)):
        cues = [Cue(*data.draw(spans), effect="family")]
        doc.add(Mention.from_spans(fragments, negated=data.draw(st.booleans()), subject="family", cues=cues))
        doc.add(CodeLabel(system="s", code=str(len(doc.codes)), evidence=[Span(*fragments[0])], assumed=["side"]))
    doc.add(Dose(*data.draw(spans), amount=0.5, times=[1]))
    record = to_record(doc)
    assert to_record(from_record(record, [Dose])) == record
    assert to_record(from_record(record)) == record


def test_truncated_emoji_in_meta_is_replaced():
    doc = Document("a", meta={"author": "c\ud83d", "age": 3})
    assert doc.meta == {"author": "c\ufffd", "age": 3}
