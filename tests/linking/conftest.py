import pytest

import clinicas
from clinicas_concepts.dictionary import Dictionary
from clinicas_concepts.linking.linker import Linker
from clinicas_types import Mention

TERMS = """\
term,cui,codes
chest pain,C0000001,MSH:D000001
abdominal pain,C0000002,MSH:D000002
back pain,C0000003,
pain,C0000004,MSH:D000004
abdominal distension,C0000005,
left atrial enlargement,C0000006,
hypertension,C0000007,MSH:D000007
hypotension,C0000008,MSH:D000008
type 1 diabetes,C0000009,MSH:D000009
diabetes,C0000010,MSH:D000010
renal failure,C0000011,MSH:D000011
pneumonia,C0000012,MSH:D000012
aortic dilatation,C0000013,
left heart failure,C0000014,
small cell carcinoma,C0000015,
right to left shunt,C0000016,
decreased high density lipoprotein,C0000017,
hyperkalemia,C0000018,MSH:D000018
febrile,C0000019,
hepatomegaly,C0000020,
Crohn's disease,C0000021,OMIM:266600
breast cancer,C0000022,MSH:D000022
ovarian cancer,C0000023,MSH:D000023
lung cancer,C0000024,MSH:D000024
coma,C0000025,
migraine with aura,C0000026,
migraine,C0000027,
dysphagia,C0000028,
renal hypertension,C0000029,
diarrhea,C0000030,
myotonic dystrophy,C0000031,MSH:D000031
carcinoma,C0000032,
CHF,C0000033,
"""


@pytest.fixture(scope="session")
def terms_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("linking") / "terms.csv"
    path.write_text(TERMS)
    return path


@pytest.fixture(scope="session")
def build_pipeline(terms_path):
    """A factory for pipelines that end with the linker and use a small lexicon."""
    text = [step.annotator for step in clinicas.load("text").steps]

    def build_pipeline(dictionary=True, lexicons=(terms_path,), **parameters):
        lexicons = {"only": lexicons}
        lookup = [Dictionary(lexicons=lexicons)] if dictionary else []
        return clinicas.Pipeline.of(*text, *lookup, Linker(lexicons=lexicons, **parameters))

    return build_pipeline


@pytest.fixture(scope="session")
def link_text():
    """A function that marks `names` in `text` and returns the concept linked to the last."""

    def link_text(pipeline, text, *names):
        doc = clinicas.Document(text)
        marked = [doc.add(Mention(text.rindex(name), text.rindex(name) + len(name))) for name in names or [text]]
        pipeline(doc)
        return marked[-1].concept

    return link_text
