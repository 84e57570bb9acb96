"""Gold documents: their label counts, and the unlabeled copies that a pipeline processes."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from clinicas.document.document import Document
from clinicas.document.feature_values import create_annotation
from clinicas.document.records import get_custom_annotations
from clinicas.io.inputs import read
from clinicas.pipeline.pipeline import Pipeline
from clinicas.text.tokenizer import Tokens
from clinicas_types import ASSERTION_VALUES, BUILT_IN, Annotation, Column, Mention

type Corpus = Iterable[Document] | str | Path


def load_corpus(corpus: Corpus, pipeline: Pipeline) -> list[Document]:
    return list(read(corpus, types=pipeline.types) if isinstance(corpus, str | Path) else corpus)


def count_labels(corpus: Iterable[Document]) -> Counter[str]:
    counts = Counter[str]()
    for gold in corpus:
        counts.update(spans=len(gold.mentions), codes=len(gold.codes))
        for mention in gold.mentions:
            counts["concepts"] += bool(mention.concept and mention.concept.cui)
            counts.update(name for name in ASSERTION_VALUES if name not in mention.unlabelled)
        subtypes = [mention for mention in gold.mentions if mention.lineage[0] is not Mention]
        counts.update(type(annotation).__name__ for annotation in (*subtypes, *get_custom_annotations(gold)))
    return +counts


def count_misaligned_mentions(gold: Document, tokens: Tokens) -> int:
    """Return the number of mentions in `gold` that begin or end inside one of `tokens`."""
    begins, ends = set(tokens.begins), set(tokens.ends)
    aligned = (all(begin in begins and end in ends for begin, end in mention.spans) for mention in gold.mentions)
    return sum(not is_aligned for is_aligned in aligned) if tokens else 0


def get_input_types(pipeline: Pipeline) -> list[type[Annotation]]:
    """Return the custom types that no step of `pipeline` creates, and whose annotations are valid as bare spans."""
    required = [cls for cls in pipeline.from_input if cls not in (*BUILT_IN, Annotation)]
    return [cls for cls in required if all(feature.accepts(feature.default) for feature in cls.get_features())]


def copy_without_labels(gold: Document, pipeline: Pipeline) -> Document:
    """Return the texts and columns of `gold`, and the bare spans of the types that `pipeline` needs as input."""
    doc = Document(gold.text, gold.id, gold.meta)
    doc.origin = gold.origin
    doc.extend(Column(column.begin, column.end, name=column.name) for column in gold.select(Column))
    for name in gold.views:
        if name != gold.view_name:
            doc.create_view(name, gold.view(name).text)
    if pipeline.needs_mentions:
        doc.extend(map(Mention.from_spans, dict.fromkeys(mention.spans for mention in gold.mentions)))
    for cls in get_input_types(pipeline):
        spans = dict.fromkeys((type(item), tuple(item.spans)) for item in gold.select(cls))
        doc.extend(create_annotation(doc, subtype, item_spans, {}) for subtype, item_spans in spans)
    return doc
