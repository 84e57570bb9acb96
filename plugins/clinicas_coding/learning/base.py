"""The base class of the trainable coders: MIRA parameters, and the conversion of predictions to codes."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt

from clinicas import ClinicasError, Document, Example, Many, Source, Trainable, Training, Types
from clinicas.text import merge_spans
from clinicas.util import find_service_date
from clinicas_coding.base import copy_code
from clinicas_coding.code_book import CodeBook
from clinicas_coding.drop_reasons import DropReason
from clinicas_coding.editions import report_warning
from clinicas_coding.policy.base import ReportCoder
from clinicas_coding.policy.report_parser import Report
from clinicas_types import Code, CodeCandidate, CodeLabel, Offsets
lazy from clinicas_coding.learning import mira

PositiveFloat = Annotated[float, Field(gt=0, allow_inf_nan=False)]

TOP_FEATURE_COUNT = 3
_UPSTREAM_MARKER = "; {coder} "
"""Precedes the decision of an upstream coder in `Code.reason`, the only record of it in stored results."""


class Contribution(NamedTuple):
    """What one feature adds to the score of a code."""

    score: float
    feature: str
    evidence: Sequence[Offsets] = ()


class Prediction(NamedTuple):
    code: str
    is_selected: bool
    margin: float
    """The score of the best code set with this code minus that of the best set without it."""


type Explainer = Callable[[str], Iterable[Contribution]]
"""Only the TOP_FEATURE_COUNT highest and lowest contributions, and the highest with evidence, need to be included."""


class TrainableCoder(ReportCoder, Trainable):
    """A coder that is trained with k-best MIRA, and replaces the codes of the upstream `coders`."""

    learns: ClassVar[tuple[str, ...]] = ("codes",)

    model: Source | None = None
    """A trained model. Training does not continue from its weights."""
    coders: Many[str] = ()
    """Upstream steps whose codes become features, and are replaced by the codes of this step."""
    k: PositiveInt = 30
    """The number of best code sets in each update."""
    passes: PositiveInt = 10
    """The number of training epochs."""
    gamma: PositiveFloat = 0.01
    """The slack penalty. A lower value gives smaller updates, which suits noisy labels."""
    missed_cost: PositiveFloat = 1.0
    """The loss per false negative. Increase it for recall."""
    extra_cost: PositiveFloat = 1.0
    """The loss per false positive. Increase it for precision."""
    suggestions: NonNegativeInt = 10
    """The number of next-best codes to add as candidates."""

    def inputs(self) -> Types:
        return (*self.needs, CodeLabel) if self.coders else self.needs

    @abstractmethod
    def predict_codes(self, report: Report, upstream_codes: Sequence[Code]) -> tuple[list[Prediction], Explainer]:
        """Return the predictions for `report`, and a function from a code to its feature contributions."""

    def get_upstream_codes(self, doc: Document) -> list[Code]:
        return [code for code in (*doc.codes, *doc.select(CodeCandidate)) if code.source in self.coders]

    def get_gold_codes(self, examples: Sequence[Example]) -> list[frozenset[str]]:
        if not any(example.gold.codes for example in examples):
            raise ClinicasError(f"none of the documents that '{self.step}' runs on has gold codes")
        for example in examples:
            for label in example.gold.codes:
                if label.system and label.system != self.system:
                    raise ClinicasError(
                        f"document {example.gold.id} has {label.system} codes, but '{self.step}' uses {self.system}. "
                        f"Set the `system` of the pipeline's first coder to {label.system}."
                    )
        return [frozenset(label.code for label in example.gold.codes) for example in examples]

    def fit_weights(self, instances: Sequence[mira.TrainingInstance], size: int, training: Training) -> mira.Floats:
        return mira.train_weights(
            instances, size, k=self.k, passes=self.passes, gamma=self.gamma, seed=training.seed,
            report_progress=training.progress,
        )  # fmt: skip

    def process(self, doc: Document) -> None:
        upstream_codes = self.get_upstream_codes(doc)
        if not upstream_codes and self._has_replaced_upstream_codes(doc):
            return  # without those codes, a second run would give a different result
        report = self.parse_report(doc)
        codes = self.build_codes(report, upstream_codes) if report.sentences else []
        doc.remove(*upstream_codes)
        self.replace_codes(doc, codes)

    def convert_code(self, doc: Document, code: Code, book: CodeBook) -> Code:
        """Retain a deleted code that the training corpus uses, unless `edition` or a date says that it is invalid."""
        if code.code not in book.replacements or self.edition or find_service_date(doc.meta):
            return super().convert_code(doc, code, book)
        if isinstance(code, CodeLabel):
            message = f"undated documents with a code of the training corpus that is not billable in {book.edition}"
            report_warning(doc, f"{message} (set `{self.step}.edition` to convert it)")
        return code

    def _has_replaced_upstream_codes(self, doc: Document) -> bool:
        reasons = [code.reason or "" for code in doc.select(Code) if code.source == self.step]
        return any(_UPSTREAM_MARKER.format(coder=coder) in reason for reason in reasons for coder in self.coders)

    def build_codes(self, report: Report, upstream_codes: Sequence[Code]) -> list[Code]:
        predictions, explain_code = self.predict_codes(report, upstream_codes)
        predictions.sort(key=lambda prediction: (not prediction.is_selected, -prediction.margin, prediction.code))
        output_count = sum(prediction.is_selected for prediction in predictions) + self.suggestions
        pending = {code.code: code for code in reversed(upstream_codes)}
        codes = [
            self.convert_prediction(prediction, explain_code(prediction.code), pending.pop(prediction.code, None))
            for rank, prediction in enumerate(predictions)
            if rank < output_count or prediction.code in pending
        ]
        return codes + [
            copy_code(
                code, CodeCandidate, source=self.step, score=0.0, reason=DropReason.UNSEEN + describe_decision(code)
            )
            for code in pending.values()
        ]

    def convert_prediction(
        self, prediction: Prediction, contributions: Iterable[Contribution], upstream_code: Code | None
    ) -> Code:
        ranked = sorted(contributions, key=lambda item: (-item.score, item.feature))
        reported = ranked[:TOP_FEATURE_COUNT] if prediction.is_selected else [*ranked[:1], *ranked[1:][-2:]]
        reason = ", ".join(f"{item.feature} {item.score:+.2f}" for item in reported)
        reason = reason if prediction.is_selected else f"{DropReason.LOW_SCORE}: {reason}"
        top = [item for item in ranked if item.evidence][:TOP_FEATURE_COUNT]
        strongest = [item for item in top if item.score >= top[0].score / 2] or top[:1]
        spans = sorted(span for item in strongest for span in item.evidence)
        return self.create_code(
            CodeLabel if prediction.is_selected else CodeCandidate,
            prediction.code,
            merge_spans(spans, lambda end, begin: begin <= end + 1),
            score=round((1 + math.tanh(prediction.margin / 2)) / 2, 4),
            reason=reason + describe_decision(upstream_code) if upstream_code else reason,
            assumed=tuple(upstream_code.assumed) if upstream_code else (),
        )


def describe_decision(upstream_code: Code, *, with_reason: bool = True) -> str:
    """Return the suffix for a `Code.reason` that records the decision of the coder of `upstream_code`."""
    marker = _UPSTREAM_MARKER.format(coder=upstream_code.source)
    if isinstance(upstream_code, CodeLabel):
        return marker + "gave it"
    return marker + (f"dropped it: {upstream_code.reason}" if with_reason else "dropped it")
