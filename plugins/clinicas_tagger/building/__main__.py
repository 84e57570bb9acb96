"""Rebuilds the built-in model: `python -m clinicas_tagger.building CORPORA`. See docs/disorders.md."""

import random
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import clinicas
from clinicas import Document
from clinicas_tagger.annotator import CrfTagger
from clinicas_tagger.building.label_normalization import BODY_SITE, LabelConventions
from clinicas_tagger.model import BUILTIN_MODEL_DIRECTORY, Model
from clinicas_tagger.tagger_input import TaggerInput
from clinicas_tagger.vocabulary import Vocabulary
from clinicas_types import Mention

type LabeledInput = tuple[TaggerInput, str]

_LITERATURE = ["ncbi-disease", "bc5cdr", "drug-labels"]
_CASE_LABELS = ["Disease_disorder", "Sign_symptom", BODY_SITE]
_NOTE_REPEATS = 3
_DICTIONARY_DROPOUT = 0.2


def build_model(corpora: Path) -> Model:
    """Return the model trained on `corpora`. Each stage fine-tunes the previous one on more clinical text."""
    files = [path for name in _LITERATURE for part in ("train", "dev") for path in corpora.glob(f"{name}/{part}.*")]
    if len(files) != 2 * len(_LITERATURE):
        raise clinicas.ClinicasError(f"{corpora} must contain a train and a dev file for {', '.join(_LITERATURE)}")
    literature = relabel_corpus(list(clinicas.read(*files)))
    cases = relabel_corpus(list(clinicas.read(corpora / "maccrobat", format="brat", label=_CASE_LABELS)))
    notes = relabel_corpus(list(read_synthetic_notes())) * _NOTE_REPEATS
    model = train_stage(notes, train_stage(cases, train_stage(literature, None)))
    return replace(model, vocabulary=Vocabulary.from_examples(literature + cases + notes))


def read_synthetic_notes() -> Iterator[Document]:
    _, *notes = clinicas.read_text(Path(__file__).with_name("notes.txt")).split("\n=====\n")
    for note in notes:
        segments = re.split(r"[][]", note)
        doc, ends = Document("".join(segments)), list(accumulate(map(len, segments)))
        doc.extend(map(Mention, ends[::2], ends[1::2], strict=False))
        yield doc


def relabel_corpus(corpus: Sequence[Document]) -> list[LabeledInput]:
    conventions = LabelConventions.read_builtin()
    docs = clinicas.load("lookup", {"assertion.skip": True}).pipe(gold.text for gold in corpus)
    inputs = TaggerInput.from_documents(list(docs), ["dictionary"])
    return list(map(conventions.normalize_labels, inputs, corpus, strict=True))


def train_stage(examples: Sequence[LabeledInput], base: Model | None) -> Model:
    """Return a trained model. Some dictionary matches are dropped, or the model would learn only to copy them."""
    rng = random.Random(0)
    inputs = []
    for tagger_input, _ in examples:
        terms = tagger_input.term_fragments.items()
        retained = {mention: fragments for mention, fragments in terms if rng.random() >= _DICTIONARY_DROPOUT}
        concepts = [mention.concept for mention in retained if mention.concept]
        inputs.append(replace(tagger_input, term_fragments=retained, concepts=concepts))
    print(f"Training on {len(examples):,} documents")
    return CrfTagger(inertia=0).create_trainer().train_model(inputs, [labels for _, labels in examples], base)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        build_model(Path(sys.argv[1])).save_files(BUILTIN_MODEL_DIRECTORY)
    except clinicas.ClinicasError as error:
        sys.exit(str(error))
