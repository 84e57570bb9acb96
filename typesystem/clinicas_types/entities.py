"""The types of the `entities` pipeline. They are not in `BUILT_IN`: a plugin registers them, like any other type."""

from collections.abc import Sequence
from typing import Literal

from clinicas_types.base import Annotation
from clinicas_types.builtin import Assertable, Concept

MedicationStatus = Literal["current", "started", "changed", "stopped", "allergy"]
Comparator = Literal["<", "<=", ">", ">="]
Laterality = Literal["left", "right", "bilateral"]


class Entity(Assertable, name="clinicas.type.Entity"):
    """The supertype of medications, measurements, procedures and anatomical sites."""

    concept: Concept | None = None
    source: str | None = None
    """The step that created it."""


class Medication(Entity, name="clinicas.type.Medication"):
    """The name of a drug or drug class."""

    ingredient: str | None = None
    """The generic name in lower case. The ingredients of a combination are joined by ` / `. None for a class."""
    drug_classes: Sequence[str] = ()
    """Singular class names, such as `ACE inhibitor` and `antihypertensive`."""
    dose: float | None = None
    dose_unit: str | None = None
    route: str | None = None
    """The normalized route, such as `oral` or `intravenous`."""
    doses_per_day: float | None = None
    as_needed: bool = False
    duration: str | None = None
    """The length of the course, such as `10 days`."""
    status: MedicationStatus = "current"


class Measurement(Entity, name="clinicas.type.Measurement"):
    """The name of a test or vital sign."""

    name: str | None = None
    """The normalized name in lower case, such as `ejection fraction` for "LVEF"."""
    value: float | None = None  # type: ignore[assignment]  # hides a method of cassis
    """The result, the lower bound of a range, or the systolic value of a blood pressure."""
    upper: float | None = None
    """The upper bound of a range."""
    diastolic: float | None = None
    """The second value of a blood pressure."""
    comparator: Comparator | None = None
    unit: str | None = None
    interpretation: str | None = None
    """A qualitative result: `high`, `low`, `normal`, `abnormal`, `positive` or `negative`."""


class Procedure(Entity, name="clinicas.type.Procedure"):
    """An operation, imaging study, examination or therapy."""

    planned: bool = False
    """Ordered, scheduled or recommended. A planned procedure is also `conditional`."""

    @property
    def affirmed(self) -> bool:
        return not self.planned and super().affirmed


class AnatomicalSite(Entity, name="clinicas.type.AnatomicalSite"):
    """A body part or region."""

    laterality: Laterality | None = None


class Severity(Annotation, name="clinicas.type.Severity"):
    """A phrase that grades a disorder."""

    level: str | None = None
    """`mild`, `moderate` or `severe`. A range has its higher level."""


class Relation(Annotation, name="clinicas.type.Relation"):
    """A directed link between two annotations: `tail` is the `category` of `head`. It has the offsets of `head`."""

    category: str
    """`site` (of a Mention or Procedure), `severity` (of a Mention) or `reason` (a Mention, of a Medication)."""
    head: Annotation | None = None
    tail: Annotation | None = None
    source: str | None = None
    """The step that created it."""


ENTITY_TYPES: tuple[type[Annotation], ...] = (
    Entity,
    Medication,
    Measurement,
    Procedure,
    AnatomicalSite,
    Severity,
    Relation,
)
