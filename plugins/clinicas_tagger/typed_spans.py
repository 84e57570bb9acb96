"""The gold and the output of a `crf` step for an annotation type other than Mention."""

from collections.abc import Sequence

from clinicas import Document, get_custom_annotations
from clinicas.document import create_annotation
from clinicas.text import build_overlap_test
from clinicas_tagger.tagger_input import Predictions, TaggerInput
from clinicas_types import Annotation, Offsets


def select_gold_spans(gold: Document, annotation_type: type[Annotation] | None) -> list[Sequence[Offsets]]:
    """Return the spans of `annotation_type`, or by default of the mentions. Gold may have an inferred type."""
    if annotation_type is None:
        return [mention.spans for mention in gold.mentions]
    annotations = (*gold.mentions, *get_custom_annotations(gold))
    return [annotation.spans for annotation in annotations if type(annotation).__name__ == annotation_type.__name__]


def add_annotations(
    annotation_type: type[Annotation], tagger_input: TaggerInput, predictions: Predictions, threshold: float, step: str
) -> None:
    """Add each prediction that reaches `threshold` and overlaps no existing annotation of `annotation_type`."""
    doc = tagger_input.doc
    is_covered = build_overlap_test((annotation.begin, annotation.end) for annotation in doc.select(annotation_type))
    for fragments, confidence in sorted(predictions.items()):
        spans = tagger_input.to_spans(fragments)
        if confidence >= threshold and not any(is_covered(*span) for span in spans):
            doc.add(create_annotation(doc, annotation_type, spans, {"score": confidence, "source": step}))
