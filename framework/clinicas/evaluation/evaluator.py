"""Evaluates a pipeline on gold documents: directly, after training on another corpus, or over splits."""

import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from clinicas.document.document import Document
from clinicas.evaluation import metrics
from clinicas.evaluation.code_filter import CodeFilter
from clinicas.evaluation.comparison import Comparison, PredictionError
from clinicas.evaluation.type_comparison import compare_relations, compare_type
from clinicas.io.run_statistics import RunStatistics
from clinicas.pipeline.pipeline import Pipeline, load
from clinicas.training.gold import (
    Corpus,
    copy_without_labels,
    count_labels,
    count_misaligned_mentions,
    get_input_types,
    load_corpus,
)
from clinicas.training.trainer import ProgressCallback, find_steps_to_train, ignore_progress, train
from clinicas.util.errors import ClinicasError
from clinicas_types import ASSERTION_VALUES, CodeLabel, Concept, Mention, Relation

type Comparator = Callable[[Comparison, Document, Document], None]

_COMPARATORS = frozendict(
    spans=Comparison.compare_spans,
    concepts=Comparison.compare_concepts,
    assertions=Comparison.compare_assertions,
    codes=Comparison.compare_codes,
)


@dataclass
class Evaluation:
    """The return value of `evaluate`."""

    pipeline: str
    scores: dict[str, float]
    """Scores by name, from the pooled counts of all documents and splits."""
    intervals: dict[str, tuple[float, float]]
    """95% bootstrap intervals, over documents."""
    counts: dict[str, float]
    splits: list[dict[str, float]]
    """The scores of each fold or split."""
    by_code: dict[str, metrics.ConfusionCounts]
    by_threshold: list[metrics.ThresholdScores]
    """The precision and coverage of codes at each score threshold."""
    mistakes: list[tuple[Document, PredictionError]] = field(repr=False)
    """Each error, with its gold document."""
    statistics: RunStatistics
    """Failed documents, and warnings about the gold."""

    def __getitem__(self, score: str) -> float:
        """Return the score named `score`, such as `strict.f1`."""
        return self.scores[score]


def evaluate(
    pipeline: Pipeline | str | Path,
    corpus: Corpus,
    *,
    train_on: Corpus | None = None,
    folds: int | None = None,
    splits: int | None = None,
    test_share: float = 0.2,
    seed: int = 0,
    from_scratch: bool = False,
    ignore_codes: str | Iterable[str] = (),
    progress: ProgressCallback = ignore_progress,
) -> Evaluation:
    """Return the scores of `pipeline` on `corpus`, which is gold Documents or a path.

    To train first, pass one of `train_on` (another corpus), `folds` (cross-validation) or `splits` (the number of
    random splits, each with the fraction `test_share` held out). `ignore_codes` are code prefixes and ranges,
    such as `V00-Y99`, that are not scored.
    """
    code_filter = CodeFilter(ignore_codes)
    pipeline = pipeline if isinstance(pipeline, Pipeline) else load(pipeline)
    gold = load_corpus(corpus, pipeline)
    train_on = None if train_on is None else load_corpus(train_on, pipeline)
    if not gold:
        raise ClinicasError("the corpus is empty: it has no documents")
    should_train = train_on is not None or bool(folds or splits)
    if from_scratch and not should_train:
        raise ClinicasError("--from-scratch requires training data: --train, --folds or --splits")
    measures = _select_measures(pipeline, gold)
    split_results: list[dict[int, Comparison]] = []
    statistics = RunStatistics()
    for train_docs, test_indexes in _split_corpus(gold, train_on, folds, splits, test_share, seed):
        with tempfile.TemporaryDirectory() as directory:
            model, path = pipeline, Path(directory, "model")
            # A pipeline with nothing to train is scored unchanged, so that it can be compared with trained ones.
            if should_train and (not train_docs or find_steps_to_train(pipeline, train_docs)):
                model = train(
                    pipeline, train_docs, path, seed=seed, from_scratch=from_scratch, progress=progress
                ).pipeline
            split_results.append({})
            test_docs = (copy_without_labels(gold[index], pipeline) for index in test_indexes)
            predictions = model.pipe(test_docs, keep_going=True)
            for index, predicted in zip(test_indexes, predictions, strict=True):
                split_results[-1][index] = _compare_documents(gold[index], predicted, measures, code_filter, statistics)
                progress("scoring", len(split_results[-1]), len(test_indexes))
    return _aggregate_results(pipeline.name, gold, split_results, statistics, seed)


def _select_measures(pipeline: Pipeline, gold: Sequence[Document]) -> dict[str, Comparator]:
    """Return the measures for which `gold` has labels and `pipeline` makes predictions."""
    labels = count_labels(gold)
    finds_spans = pipeline.produces_type(Mention) and not pipeline.needs_mentions
    candidates = {
        "spans": finds_spans and labels["spans"],
        "concepts": pipeline.produces_type(Concept) and labels["concepts"],
        "assertions": pipeline.sets_assertions and any(labels[value] for value in ASSERTION_VALUES),
        "codes": pipeline.produces_type(CodeLabel) and labels["codes"],
    }
    measures: dict[str, Comparator] = {name: _COMPARATORS[name] for name, applies in candidates.items() if applies}
    for cls in (cls for cls in pipeline.types if labels[cls.__name__]):
        if cls is Relation:
            categories = sorted({relation.category for doc in gold for relation in doc.select(Relation)})
            measures[cls.__name__] = partial(compare_relations, categories=categories)
        else:
            scores_spans = cls not in get_input_types(pipeline)
            measures[cls.__name__] = partial(compare_type, name=cls.__name__, scores_spans=scores_spans)
    if not labels:
        raise ClinicasError("nothing to score: the corpus has no gold labels. For a table, pass --code-column.")
    if not measures:
        raise ClinicasError(f"nothing to score: '{pipeline.name}' predicts none of the gold {', '.join(labels)}")
    return measures


def _split_corpus(
    gold: list[Document],
    train_on: Iterable[Document] | None,
    folds: int | None,
    splits: int | None,
    test_share: float,
    seed: int,
) -> Iterator[tuple[list[Document], list[int]]]:
    """Yield the training documents of each split, and the indexes of its test documents in `gold`."""
    if sum(choice is not None for choice in (train_on, folds, splits)) > 1:
        raise ClinicasError("choose one of --train, --folds and --splits")
    order = list(range(len(gold)))
    if folds is None and splits is None:
        yield list(train_on or ()), order
        return
    test_size = round(len(gold) * test_share)
    if not (2 <= folds <= len(gold) if folds is not None else splits and 0 < test_size < len(gold)):
        raise ClinicasError(f"{len(gold)} documents cannot be split as requested: a part would be empty")
    rng = random.Random(seed)
    rng.shuffle(order)
    for number in range(folds or splits or 0):
        test_indexes = set(order[number::folds] if folds else rng.sample(order, test_size))
        yield [doc for index, doc in enumerate(gold) if index not in test_indexes], sorted(test_indexes)


def _compare_documents(
    gold: Document,
    predicted: Document,
    measures: Mapping[str, Comparator],
    code_filter: CodeFilter,
    statistics: RunStatistics,
) -> Comparison:
    if predicted.error:  # scored as an empty prediction
        statistics.add_document(predicted)
        predicted = Document(gold.text)
    elif {code.system for code in gold.codes if code.system} - {code.system for code in predicted.codes or gold.codes}:
        statistics.add_warning("documents whose gold and predicted codes are in different code systems", 1)
    if "spans" in measures and (count := count_misaligned_mentions(gold, predicted.tokens)):
        statistics.add_warning("gold spans that do not fall on token boundaries", count, gold.id)
    comparison = Comparison(code_filter)
    for compare in measures.values():
        compare(comparison, gold, predicted)
    return comparison


def _aggregate_results(
    name: str, gold: list[Document], split_results: list[dict[int, Comparison]], statistics: RunStatistics, seed: int
) -> Evaluation:
    by_document: dict[int, list[Comparison]] = {index: [] for index in sorted(set().union(*split_results))}
    code_counts = Counter[tuple[str, str]]()
    scored_codes = []
    for split in split_results:
        for index, comparison in split.items():
            by_document[index].append(comparison)
            code_counts.update(comparison.by_code)
            scored_codes += comparison.scored_codes
    documents, errors = [], []
    for index, comparisons in by_document.items():
        documents.append(metrics.sum_counts(comparison.counts for comparison in comparisons))
        unique_errors = dict.fromkeys(error for comparison in comparisons for error in comparison.errors)
        errors += [(gold[index], error) for error in sorted(unique_errors, key=lambda error: error.spans)]
    counts, table = metrics.sum_counts(documents), metrics.build_code_table(code_counts)
    split_counts = [metrics.sum_counts(comparison.counts for comparison in split.values()) for split in split_results]
    split_scores = list(map(metrics.compute_scores, split_counts))
    scores = metrics.compute_scores(counts) | metrics.compute_macro_scores(table)
    intervals = metrics.compute_intervals(documents, seed)
    by_threshold = metrics.compute_threshold_scores(scored_codes, sum(row.tp + row.fn for row in table.values()))
    return Evaluation(name, scores, intervals, counts, split_scores, table, by_threshold, errors, statistics)
