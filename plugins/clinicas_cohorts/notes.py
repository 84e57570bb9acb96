"""Determines the patient and the date of each note, and partitions the notes by patient."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from clinicas import ClinicasError, normalize_header, suggest
from clinicas.util import MISSING_IDS, find_patient_keys, parse_date, rank_date_key
from clinicas_cohorts.database import Database
from clinicas_cohorts.plan import QueryPlan

_PARTITION_ROW_COUNT = 400_000
_MAX_PARTITION_COUNT = 64
"""Each partition scans all rows, so an unlimited number of them would take quadratic time."""
_NUMERIC_DATE = re.compile(r"(\d\d?)\D+(\d\d?)\D+\d")


@dataclass(frozen=True)
class NoteOptions:
    patient_column: str | None
    by_note: bool
    date_column: str | None
    day_first: bool | None

    def is_key_used(self, key: str, plan: QueryPlan) -> bool:
        """Return whether the query can read the `meta` key `key`, whatever the other keys are."""
        names = filter(None, (self.date_column, *plan.meta_keys))
        is_named = any(_find_keys([key], name) for name in names)
        return bool(is_named or find_patient_keys([key], self.patient_column) or rank_date_key(key))

    def select_keys(self, keys: Sequence[str], plan: QueryPlan) -> tuple[list[str], list[str]]:
        """Return the patient keys and the date keys among the `meta` keys, each in descending priority."""
        for name in filter(None, (self.patient_column, self.date_column, *plan.meta_keys)):
            if not _find_keys(keys, name):
                raise ClinicasError(f"the notes have no column '{name}'. {suggest(name, keys)}")
        patient_keys = [] if self.by_note else find_patient_keys(keys, self.patient_column)
        if not (patient_keys or self.by_note):
            raise ClinicasError(
                "the notes have no patient id. Name its column with --patient-column, "
                "or add --by-note to treat each note as a patient."
            )
        date_keys = sorted(filter(rank_date_key, keys), key=lambda key: rank_date_key(key) or 0)
        date_keys = _find_keys(keys, self.date_column) if self.date_column else date_keys
        if plan.has_windows and not date_keys:
            raise ClinicasError("the query has a date window, but the notes have no date. Set --date-column.")
        # Ids from different columns are not comparable, so only spellings of the first name are combined.
        return patient_keys and _find_keys(keys, patient_keys[0]), date_keys


def _find_keys(keys: Sequence[str], name: str) -> list[str]:
    return [key for key in keys if normalize_header(key) == normalize_header(name)]


def _select_first_value(keys: Sequence[str], plan: QueryPlan) -> str:
    """Return SQL for the first non-empty value of `keys` in `meta`."""
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
    cells = [f"nullif(trim(meta ->> {plan.parameters.bind_value(pointer)}), '')" for pointer in pointers]
    return f"coalesce({', '.join([*cells, 'NULL::VARCHAR'])})"


class NotePartitions:
    """Partitions the table `records` by patient, which bounds the memory of the joins and aggregates."""

    def __init__(self, database: Database, plan: QueryPlan, options: NoteOptions, meta_keys: Sequence[str]) -> None:
        self.patient_count = 0
        self._database, self._plan, self._options = database, plan, options
        self._warning_counts = Counter[str]()
        patient_keys, date_keys = options.select_keys(meta_keys, plan)
        # pandas writes an integer id as 12.0 if its column has nulls.
        cell = rf"regexp_replace({_select_first_value(patient_keys, plan)}, '^(\d+)\.0$', '\1')"
        self._patient = f"if(list_contains({plan.parameters.bind_strings(MISSING_IDS)}, lower({cell})), NULL, {cell})"
        self._timestamp = _select_first_value(date_keys, plan)
        self._date_text = rf"regexp_replace({self._timestamp}, '(T|,?\s+)\d\d?:\d\d.*', '')"
        self._uses_dates = plan.has_windows or any(leaf.uses_latest for leaf in plan.leaves)
        rows = database.execute(f"SELECT DISTINCT {self._date_text} FROM records")
        is_order_required = self._uses_dates and (plan.has_windows or not options.by_note)
        days = _parse_dates([text for (text,) in rows if text is not None], options.day_first, is_order_required)
        if plan.has_windows and not days:
            raise ClinicasError(f"the query has a date window, but '{date_keys[0]}' has no date such as 2025-01-31")
        database.execute(
            "CREATE TABLE days AS SELECT unnest($texts::VARCHAR[]) AS date_text, unnest($days::DATE[]) AS day",
            texts=list(days),
            days=list(days.values()),
        )

    def load_each(self) -> Iterator[None]:
        """Yield once for each partition, while the table `notes` has its notes."""
        [(row_count,)] = self._database.execute("SELECT sum(estimated_size) FROM duckdb_tables()")
        partition_count = min(math.ceil(row_count / _PARTITION_ROW_COUNT), _MAX_PARTITION_COUNT)
        self._database.execute(
            f"""
            CREATE TABLE partitions AS
            SELECT note, (hash(coalesce({self._patient}, note::VARCHAR)) % {partition_count})::TINYINT AS index
            FROM records
            """
        )
        for index in range(partition_count):
            self._create_note_table(index)
            self._count_notes()
            yield

    def get_warnings(self) -> list[str]:
        return [f"{message}: {count:,}" for message, count in self._warning_counts.items() if count]

    def _create_note_table(self, partition_index: int) -> None:
        self._database.execute(
            f"""
            CREATE OR REPLACE TABLE notes AS
            SELECT note, id, meta, day, patient IS NULL AS is_unidentified,
                   coalesce(patient, if($by_note, id, NULL)) AS patient,
                   min(note) OVER (PARTITION BY patient, if(patient IS NULL, note, 0)) AS patient_key,
                   row_number() OVER (ORDER BY day NULLS FIRST, time NULLS FIRST, note) AS sequence
            FROM (
                SELECT *, {self._patient} AS patient, {self._date_text} AS date_text,
                       try_cast({self._timestamp} AS TIMESTAMP)::TIME AS time
                FROM records SEMI JOIN (FROM partitions WHERE index = {partition_index}) USING (note)
            ) LEFT JOIN days USING (date_text)
            """,
            by_note=self._options.by_note,
        )

    def _count_notes(self) -> None:
        [(patient_count, unidentified, undated, unordered)] = self._database.execute(
            """
            SELECT count(*) FILTER (note = patient_key), count(*) FILTER (is_unidentified),
                   count(*) FILTER (day IS NULL), count(*) FILTER (
                       day IS NULL AND patient_key IN (FROM notes SELECT patient_key WHERE note > patient_key)
                   )
            FROM notes
            """
        )
        self.patient_count += patient_count
        by_note, has_windows, uses_dates = self._options.by_note, self._plan.has_windows, self._uses_dates
        self._warning_counts.update(
            {
                "notes with no patient id, each counted as a separate patient": not by_note and unidentified,
                "notes with no valid date, which are outside every date window": has_windows and undated,
                "notes with no valid date, ordered as in the input and before dated notes": uses_dates and unordered,
            }
        )


def _parse_dates(texts: Sequence[str], day_first: bool | None, is_required: bool) -> dict[str, date]:
    """Return the date for each valid text. The order of day and month is inferred from the whole column."""
    candidates = {text: dates for text in texts if (dates := parse_date(text))}
    if day_first is None and any(len(set(dates)) > 1 for dates in candidates.values()):
        fields = [match.groups() for text in candidates if (match := _NUMERIC_DATE.match(text))]
        orders = {int(first) > 12 for first, second in fields if max(int(first), int(second)) > 12}
        if len(orders) == 1:
            day_first = orders.pop()
        elif is_required:
            raise ClinicasError("the dates may have the day or the month first. Add --day-first or --month-first.")
        else:
            candidates = {text: dates for text, dates in candidates.items() if len(set(dates)) == 1}
    return {text: dates[-1 if day_first else 0] for text, dates in candidates.items()}
