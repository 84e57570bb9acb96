"""Documents with every annotation type, for round-trip tests."""

from collections.abc import Sequence

from hypothesis import strategies as st

from clinicas import Document, Tokens, to_record
from clinicas_types import (
    Annotation,
    Assertable,
    CodeCandidate,
    CodeLabel,
    Column,
    Concept,
    Cue,
    Mention,
    Section,
    Sentence,
    Span,
    Term,
)

TEXT = '🙂 Impression: no <pneumonia> & "effusion".\r\nLeft atrium\tis dilated. Mother smokes.'


class Smoking(Assertable):
    """Whether someone smokes."""

    status: str
    packs: float | None = None
    years: Sequence[int] = ()


def find_span(words):
    return TEXT.index(words), TEXT.index(words) + len(words)


def build_full_document():
    doc = Document(TEXT, "ward 3/note 1", {"patient": "p7", "age": 61, "tags": ["a", None]})
    doc.tokens = Tokens.from_text(TEXT)
    doc.extend([Column(0, len(TEXT), name="report"), Section(2, len(TEXT), name="impression", body=11)])
    doc.extend(Sentence(*find_span(words)) for words in (TEXT[:42], "Left atrium\tis dilated.", "Mother smokes."))
    doc.add(Term(*find_span("dilated"), normal="enlarged"))
    pneumonia = Concept(
        *find_span("pneumonia"), cui="C0032285", name="Pneumonia", semantic_types=["T047"], codes=("MSH:D1",)
    )
    cue = Cue(*find_span("no"), effect="negated", scope=Span(*find_span("<pneumonia>")))
    doc.add(Mention(*find_span("pneumonia"), concept=pneumonia, negated=True, cues=(cue,), source="dictionary"))
    doc.add(
        Mention(*find_span("effusion"), uncertain=True, historical=True, subject="family", label="Sign", score=0.25)
    )
    doc.add(
        Mention.from_spans(
            [find_span("Left atrium"), find_span("dilated")], conditional=True, generic=True, subject="other"
        )
    )
    evidence = (Span(*find_span("Left atrium")), Span(*find_span("dilated")))
    doc.add(CodeLabel(system="ICD-10-CM", code="I51.7", evidence=evidence, assumed=("left side",), source="rules"))
    doc.add(CodeLabel(system="ICD-10-CM", code="A00.0", score=1e-5))
    doc.add(CodeCandidate(system="ICD-10-CM", code="J18.9", reason="negated"))
    doc.add(Smoking(*find_span("smokes"), status="current", packs=1.5, years=(1999, 2004), subject="family"))
    view = doc.create_view("translation", "Keine Pneumonie 🙂.")
    view.add(Mention(6, 15, negated=True))
    return doc


def snapshot_document(doc):
    """Return the complete content of `doc` in a comparable form."""
    views = {name: doc.view(name) for name in doc.views}
    return (
        doc.id,
        doc.meta,
        {name: (view.text, to_record(view), _describe_annotations(view)) for name, view in views.items()},
    )


def _describe_annotations(view):
    return sorted(map(_describe_value, view.select(Annotation)), key=repr)


def _describe_value(value):
    if isinstance(value, Annotation):
        features = [_describe_value(getattr(value, feature.name)) for feature in value.get_features()]
        return value.type_name, value.begin, value.end, features
    return value if isinstance(value, str | int | float | None) else list(map(_describe_value, value))


def summarize_mentions(doc):
    """Return the spans, concept and assertion values of each mention in `doc`."""
    keys = ("spans", "concept", "negated", "uncertain", "historical", "conditional", "subject", "generic")
    return [[mention[key] for key in keys] for mention in to_record(doc)["mentions"]]


@st.composite
def generate_documents(draw, alphabet="ab .\t\r\n<&\"'>é🙂\u2028\x85"):
    words = st.text(alphabet, max_size=6)
    text = draw(st.text(alphabet, max_size=30))
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2).map(lambda ends: tuple(sorted(ends)))
    doc = Document(text, "note", draw(st.dictionaries(words, words, max_size=2)))
    doc.tokens = Tokens.from_text(text)
    doc.extend(Sentence(*span) for span in draw(st.lists(spans, max_size=3)))
    for fragments in draw(st.lists(st.lists(spans, min_size=1, max_size=3), max_size=3)):
        mention = Mention.from_spans(
            fragments, negated=draw(st.booleans()), label=draw(words), score=draw(st.floats(0, 1))
        )
        mention.concept = Concept(mention.begin, mention.end, name=draw(words), codes=draw(st.lists(words, max_size=2)))
        doc.add(mention)
    for code in draw(st.lists(st.sampled_from(["R05", "J18", "A00"]), unique=True)):
        evidence = [Span(*span) for span in draw(st.lists(spans, max_size=2))]
        doc.add(CodeLabel(system="ICD-10-CM", code=code, evidence=evidence))
    return doc
