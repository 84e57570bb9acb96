"""A note has the same mentions and codes in a batch as alone."""

from hypothesis import given, settings
from hypothesis import strategies as st

import clinicas
from clinicas_coding.rules.synonyms import BOUNDARY, Canonicalizer
from clinicas_types import Code
from support import load_pipeline

CANONICALIZER = Canonicalizer(
    {("heart", "attack"): ("myocardial", "infarction"), ("attack", "rate"): ("incidence",), ("mi",): ("infarction",)},
    frozenset({"with"}),
)
TEXTS = st.lists(st.sampled_from(["heart ", "attack ", "rate ", "MI ", "with ", "-", "- "])).map("".join)


def canonicalize_texts(texts):
    docs = list(map(clinicas.Document, texts))
    for doc in docs:
        doc.tokens = clinicas.Tokens.from_text(doc.text)
    return CANONICALIZER.canonicalize_documents(docs)


@settings(derandomize=True, deadline=None)
@given(st.lists(TEXTS, max_size=4))
def test_canonical_tokens_of_a_batch_match_those_of_each_text(texts):
    for text, tokens in zip(texts, canonicalize_texts(texts), strict=True):
        assert [tokens] == canonicalize_texts([text])
        words = " ".join(tokens).replace(BOUNDARY, "").split()
        assert list(filter(str.isalpha, words)) == CANONICALIZER.canonicalize_phrase(text)


def get_codes(doc):
    return [(type(code), code.code, code.edition, code.reason, code.spans) for code in doc.select(Code)]


def test_each_note_of_a_batch_is_coded_in_its_own_edition():
    pipeline = load_pipeline("clinical")
    texts = ["Assessment: Dilated cardiomyopathy.", "", "Former smoker. No pneumonia.", "Assessment: Left knee pain."]
    notes = [(text, {"date": date}) for text in texts for date in ("2026-01-15", "2026-12-15")]
    batch = list(pipeline.pipe(clinicas.Document(text, meta=meta) for text, meta in notes))
    assert [doc.codes[0].edition[:6] for doc in batch[:2]] == ["FY2026", "FY2027"]
    for doc, (text, meta) in zip(batch, notes, strict=True):
        assert get_codes(doc) == get_codes(pipeline(clinicas.Document(text, meta=meta)))
