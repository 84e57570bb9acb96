"""Evaluates the criteria of a plan for each patient."""

from collections.abc import Iterator
from typing import Any

from clinicas_cohorts.database import Database
from clinicas_cohorts.plan import Leaf, QueryPlan
from clinicas_types import Medication

_EVIDENCE_COUNT = 3
_IS_SAME_DRUG = """(
    coalesce(later.ingredient, later.concept_name) = coalesce(f.ingredient, f.concept_name)
    OR (later.ingredient IS NULL AND list_contains(f.drug_classes, later.concept_name))
    OR (f.ingredient IS NULL AND list_contains(later.drug_classes, f.concept_name))
)"""


class Evaluator:
    """Accumulates the results of each partition of the patients."""

    def __init__(self, database: Database, plan: QueryPlan, all_patients: bool) -> None:
        self._database, self._plan, self._all_patients = database, plan, all_patients
        self._rows_by_patient_key: dict[int, tuple[Any, ...]] = {}
        self._units: list[set[str | None]] = [set() for _ in plan.leaves]
        """The units of the findings of each leaf. A finding without one adds None."""

    def evaluate_partition(self) -> None:
        """Evaluate the plan for the patients in the table `notes`."""
        for leaf in self._plan.leaves:
            self._create_result(leaf)
        names = [f"result{leaf.index}" for leaf in self._plan.leaves]
        rows = self._database.execute(
            f"""
            SELECT p.patient_key, patient, {self._plan.membership_predicate} AS in_cohort, p.note_count, p.first_date,
                   p.last_date, {", ".join(f"coalesce({name}.note_count, 0), {name}.evidence" for name in names)}
            FROM (
                SELECT patient_key, any_value(patient) AS patient, count(*) AS note_count, min(day) AS first_date,
                       max(day) AS last_date
                FROM notes GROUP BY patient_key
            ) AS p
            {" ".join(f"LEFT JOIN {name} ON {name}.patient_key = p.patient_key" for name in names)}
            WHERE in_cohort OR $all_patients
            """,
            all_patients=self._all_patients,
        )
        self._rows_by_patient_key |= {row[0]: row[1:] for row in rows}

    def get_rows(self) -> list[tuple[Any, ...]]:
        """Return a row for each patient: `FIXED_COLUMNS`, then the note count and the evidence of each leaf."""
        return [self._rows_by_patient_key[key] for key in sorted(self._rows_by_patient_key)]

    def get_warnings(self) -> Iterator[str]:
        for leaf, units in zip(self._plan.leaves, self._units, strict=True):
            if len(names := sorted(unit for unit in units if unit is not None)) > 1:
                yield f"'{leaf.name}' compares values in different units ({', '.join(names)}). Select one in `where`"
            if not units:
                yield f"no note has any finding for '{leaf.name}'"

    def _create_result(self, leaf: Leaf) -> None:
        """Aggregate the findings by patient. Without a match, the evidence is the findings that did not count."""
        self._database.execute(
            f"""
            CREATE OR REPLACE TABLE findings AS
            SELECT patient_key, day, f.* EXCLUDE (span_begin, span_end, label, has_priority),
                   (sequence << 32) + ((has_priority IS TRUE)::BIGINT << 31) + coalesce(span_begin, 0) AS position,
                   concat_ws(' ', id, day, span_begin || '-' || span_end, nullif(label, '')) AS label
            FROM (FROM notes WHERE {leaf.note_predicate}) JOIN findings{leaf.index} AS f USING (note)
            """
        )
        self._units[leaf.index].update(unit for (unit,) in self._database.execute("SELECT DISTINCT unit FROM findings"))
        is_counted = "is_match"
        if leaf.uses_latest:
            is_counted += f""" AND NOT EXISTS (
                FROM findings AS later
                WHERE later.patient_key = f.patient_key AND later.position > f.position
                      AND ({_IS_SAME_DRUG if leaf.annotation_type is Medication else "true"})
                      AND {_get_superseding_predicate(leaf)}
            )"""
        self._database.execute(
            f"""
            CREATE OR REPLACE TABLE result{leaf.index} AS
            SELECT patient_key, count(DISTINCT note) FILTER (is_counted) AS note_count,
                   min(day) FILTER (is_counted) AS first_date,
                   array_to_string(coalesce(arg_max(label, position, {_EVIDENCE_COUNT}) FILTER (is_counted),
                                            arg_max(label, position, {_EVIDENCE_COUNT})), '; ') AS evidence
            FROM (SELECT *, {is_counted} AS is_counted FROM findings AS f) GROUP BY patient_key
            """
        )


def _get_superseding_predicate(leaf: Leaf) -> str:
    if leaf.annotation_type is not Medication:
        return "later.is_decisive AND NOT later.is_match"
    if "dose" in leaf.criterion.where:
        return "(later.is_decisive OR (later.states_dose AND NOT later.is_match))"
    return "later.is_decisive"
