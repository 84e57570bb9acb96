"""The `cascade` annotator."""

from typing import Literal

from pydantic import Field

from clinicas import Annotator, ClinicasError, Document, Many
from clinicas.text import collect_offsets
from clinicas_coding.base import copy_code
from clinicas_coding.drop_reasons import DropReason
from clinicas_types import Code, CodeCandidate, CodeLabel


class Cascade(Annotator):
    """Gives priority to the first of several coders that assigns a code. Overruled codes become candidates."""

    name = "cascade"
    needs = (CodeLabel,)
    gives = (CodeLabel, CodeCandidate)

    coders: Many[str] = Field(min_length=2)
    """The names of upstream steps, the highest priority first."""
    per: Literal["document", "finding"] = "document"
    """What a coder overrules: all other codes of the document, or only those that overlap its evidence."""

    def process(self, doc: Document) -> None:
        labels = [label for label in doc.codes if label.source in self.coders]
        if len({label.source for label in labels}) < 2:
            return
        if len(systems := {label.system for label in labels}) > 1:
            raise ClinicasError(f"the coders assign {' and '.join(sorted(systems))} codes. Set the same `system`.")
        replacements = self._find_replacements(labels, doc.select(CodeCandidate))
        # A replacement takes the lowest index of the labels that it overrules, which may be the primary code's.
        indexes = {label: index for index, label in enumerate(labels)}
        for label, replacement in replacements.items():
            indexes[replacement] = min(indexes[replacement], indexes[label])
        retained = sorted((label for label in labels if label not in replacements), key=indexes.__getitem__)
        retained_codes = {label.code for label in retained}
        results: list[Code] = [copy_code(label, CodeLabel) for label in retained]
        for label, replacement in replacements.items():
            if label.code not in retained_codes:
                reason = f"{DropReason.OVERRULED} {replacement.code} from {replacement.source}"
                results.append(copy_code(label, CodeCandidate, reason=reason))
        doc.remove(*labels)
        doc.extend(results)

    def _find_replacements(self, labels: list[CodeLabel], dropped: list[CodeCandidate]) -> dict[CodeLabel, CodeLabel]:
        """Return each overruled label with the label that replaces it."""
        replacements: dict[CodeLabel, CodeLabel] = {}
        for rank, coder in enumerate(self.coders):
            active = [label for label in labels if label not in replacements]
            if not (coder_labels := [label for label in active if label.source == coder]):
                continue
            # The evidence of a dropped code belongs to the coder's primary code.
            owners: list[tuple[Code, CodeLabel]] = [(label, label) for label in coder_labels]
            owners += [(candidate, coder_labels[0]) for candidate in dropped if candidate.source == coder]
            coverage = [(collect_offsets(code.spans), code.code, owner) for code, owner in owners]
            for label in active:
                if label.source in self.coders[rank + 1 :]:
                    offsets = collect_offsets(label.spans)
                    conflicts = [owner for covered, code, owner in coverage if code == label.code or covered & offsets]
                    if conflicts or self.per == "document":
                        replacements[label] = (conflicts or coder_labels)[0]
        return replacements
