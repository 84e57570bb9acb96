"""Span and concept accuracy of the disorder pipelines, and the CRF's speed beside python-crfsuite's.

Name the parts to run, or none for all: shipped, adapted, trained, paper, speed.
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import pycrfsuite

import clinicas
from clinicas_tagger.label_encoding import decode_labels
from clinicas_tagger.tagger_input import TaggerInput
from clinicas_tagger.training import encode_gold

DATA = Path(os.environ["CLINICAS_SHARED"], "data")
HEADER = "| Corpus | Pipeline | P | R | Span F1 | Span and concept |\n|---|---|---|---|---|---|"
SECONDS = {}


def read_corpus(corpus, part):
    return list(clinicas.read(*DATA.glob(f"{corpus}/{part}.*")))


def print_scores(corpus, pipeline, result, concepts=True):
    values = [f"{result[f'strict.{name}']:.3f}" for name in ("precision", "recall", "f1")]
    accuracy = f"{result['concepts.strict_accuracy']:.3f}" if concepts else ""
    print(f"| {corpus} | {pipeline} | {' | '.join(values)} | {accuracy} |", flush=True)


def compute_scores(predictions, gold):
    """Return precision, recall and F1, from a set of mentions per document."""
    correct_count = sum(len(predicted & expected) for predicted, expected in zip(predictions, gold, strict=True))
    predicted_count, gold_count = sum(map(len, predictions)), sum(map(len, gold))
    return (
        correct_count / max(predicted_count, 1),
        correct_count / gold_count,
        2 * correct_count / (predicted_count + gold_count),
    )


def collect_spans(docs, min_fragments=1):
    return [{m.spans for m in doc.mentions if len(m.spans) >= min_fragments} for doc in docs]


def evaluate_builtin():
    print(HEADER)
    for corpus in ("ctakes-notes", "e3c"):
        for pipeline in ("share-lookup", "lookup", "disorders"):
            print_scores(corpus, pipeline, clinicas.evaluate(pipeline, read_corpus(corpus, "dev")))
    print_scores(
        "e3c, odd notes (held out)", "disorders", clinicas.evaluate("disorders", read_corpus("e3c", "dev")[1::2])
    )


def evaluate_fine_tuned():
    print(HEADER)
    docs = read_corpus("e3c", "dev")
    for name, train, test in [("even", docs[1::2], docs[::2]), ("odd", docs[::2], docs[1::2])]:
        print_scores(f"e3c, {name} notes", "disorders, as shipped", clinicas.evaluate("disorders", test))
        print_scores("", "trained on the other half", clinicas.evaluate("disorders", test, train_on=train))
        print_scores(
            "", "the same, from scratch", clinicas.evaluate("disorders", test, train_on=train, from_scratch=True)
        )
    halves = []
    for seed in range(4):
        random.Random(seed).shuffle(shuffled := docs.copy())
        halves += [(shuffled[:18], shuffled[18:]), (shuffled[18:], shuffled[:18])]
    before = [clinicas.evaluate("disorders", test)["strict.f1"] for _, test in halves]
    after = [clinicas.evaluate("disorders", test, train_on=train)["strict.f1"] for train, test in halves]
    improved_count = sum(new > old for old, new in zip(before, after, strict=True))
    print(f"\nOver 8 random halves: {fmean(before):.3f} before, {fmean(after):.3f} after, better in {improved_count}.")


def evaluate_from_scratch(pipeline="disorders", corpora=("ncbi-disease", "bc5cdr", "drug-labels")):
    print(HEADER)
    for corpus in corpora:
        dev = read_corpus(corpus, "dev")
        with tempfile.TemporaryDirectory() as directory:
            model = clinicas.train(pipeline, read_corpus(corpus, "train"), directory, from_scratch=True).pipeline
            print_scores(corpus, f"{pipeline}, from scratch", clinicas.evaluate(model, dev), corpus != "drug-labels")
            if corpus == "drug-labels":
                values = compute_scores(collect_spans(model.pipe(doc.text for doc in dev), 2), collect_spans(dev, 2))
                print(f"| {corpus}, discontinuous | | {' | '.join(f'{value:.3f}' for value in values)} | |")


def evaluate_share_crf():
    evaluate_from_scratch("share-crf", ["ncbi-disease", "bc5cdr"])


@contextmanager
def measure_cpu_time(name):
    started = time.process_time()
    yield
    SECONDS[name] = time.process_time() - started


def get_shape(word):
    symbols = ["A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word]
    return "".join(symbol for symbol, before in zip(symbols, ["", *symbols], strict=False) if symbol != before)


def extract_crfsuite_features(tagger_input, word_cache):
    """Return the features of `share-crf` for each sentence. `word_cache` memoizes those of a single word."""
    tokens = tagger_input.doc.tokens
    lexical = [("", "")] * 4 + [word_cache[word][0] for word in tokens.words] + [("", "")] * 4
    semantic_types, cuis, flags = ([""] * (len(tokens) + 1) for _ in range(3))
    for concept in tagger_input.concepts:
        token_range = tokens.get_overlapping_indexes(concept.begin, concept.end)
        for index in token_range:
            flags[index] = f"{index == token_range[0]}{index == token_range[-1]}"
            semantic_types[index], cuis[index] = (
                flags[index] + "".join(concept.semantic_types[:1]),
                concept.cui or concept.name,
            )

    def extract_token_features(index, sentence):
        context = lexical[index : index + 9]
        return [
            *word_cache[tokens.words[index]][1],
            *(f"w{offset}={context[4 + offset][0]}" for offset in (-2, -1, 0, 1, 2)),
            *(f"s{offset}={context[4 + offset][1]}" for offset in (-1, 0, 1)),
            *(f"<{value}" for values in context[:4] for value in values),
            *(f">{value}" for values in context[5:] for value in values),
            *(f"t{offset}={semantic_types[index + offset]}" for offset in (-1, 0, 1)),
            f"p={min(index - sentence.start, 3)}{index == sentence[-1]}",
            f"c={cuis[index]}",
            f"f={flags[index]}",
            f"f3={flags[index - 1]}|{flags[index]}|{flags[index + 1]}",
        ]

    return [[extract_token_features(index, sentence) for index in sentence] for sentence in tagger_input.sentences]


def extract_word_features(word):
    padded_word = f"<{word.lower()}>"
    grams = [padded_word[index : index + size] for size in range(2, 7) for index in range(len(padded_word) - size + 1)]
    return (clinicas.normal_form(word) or word, get_shape(word)), [f"={word}", *(f"g={gram}" for gram in grams)]


def measure_speed():
    """Both get the same tokens, dictionary matches and labels. Times are CPU seconds, and include the features."""
    train, dev = read_corpus("ncbi-disease", "train"), read_corpus("ncbi-disease", "dev")

    def run_lookup(docs):
        return list(clinicas.load("share-lookup").pipe(doc.text for doc in docs))

    def create_inputs(docs):
        return TaggerInput.from_documents(list(docs), ["dictionary"])

    examples = [clinicas.Example(doc, gold) for doc, gold in zip(run_lookup(train), train, strict=True)]
    docs_to_tag, crfsuite_inputs = run_lookup(dev + train), create_inputs(run_lookup(dev + train))
    with tempfile.TemporaryDirectory() as directory:
        tagger = clinicas.load("share-crf")["crf"]
        with measure_cpu_time("train clinicas"):
            tagger.train(examples, clinicas.Training(Path(directory)))
        tagger = tagger.with_model(Path(directory))
        tagger.prepare()
        with measure_cpu_time("tag clinicas"):
            for start in range(0, len(docs_to_tag), 70):
                tagger.process_batch(docs_to_tag[start : start + 70])

        word_cache, file = clinicas.Memo(extract_word_features), f"{directory}/crfsuite"
        with measure_cpu_time("train python-crfsuite"):
            trainer = pycrfsuite.Trainer(params={"c2": 1.0, "max_iterations": 100}, verbose=False)
            for tagger_input, gold in zip(
                create_inputs(example.doc for example in examples), collect_spans(train), strict=True
            ):
                labels = encode_gold(tagger_input, gold, Counter())
                for sentence, items in zip(
                    tagger_input.sentences, extract_crfsuite_features(tagger_input, word_cache), strict=True
                ):
                    trainer.append(items, list(labels[sentence.start : sentence.stop]))
            trainer.train(file)
        peer = pycrfsuite.Tagger()
        peer.open(file)
        with measure_cpu_time("tag python-crfsuite"):
            tagged = [
                [peer.tag(items) for items in extract_crfsuite_features(tagger_input, word_cache)]
                for tagger_input in crfsuite_inputs
            ]

    crfsuite_spans = [
        {
            tagger_input.to_spans([(sentence.start + start, sentence.start + stop)])
            for sentence, labels in zip(tagger_input.sentences, sentences, strict=True)
            for ((start, stop),) in decode_labels("".join(labels))
        }
        for tagger_input, sentences in zip(crfsuite_inputs, tagged, strict=True)
    ]
    words = sum(len(doc.text.split()) for doc in docs_to_tag)
    print("| ncbi-disease, the paper's features | Training | Tagging, words/s | Span F1 |\n|---|---|---|---|")
    for name, predictions in [("clinicas", collect_spans(docs_to_tag)), ("python-crfsuite", crfsuite_spans)]:
        f1 = compute_scores(predictions[: len(dev)], collect_spans(dev))[2]
        print(f"| {name} | {SECONDS[f'train {name}']:.1f} s | {words / SECONDS[f'tag {name}']:,.0f} | {f1:.3f} |")


if __name__ == "__main__":
    parts = {
        "shipped": evaluate_builtin,
        "adapted": evaluate_fine_tuned,
        "trained": evaluate_from_scratch,
        "paper": evaluate_share_crf,
        "speed": measure_speed,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
