"""Stores the notes of a batch, and reduces each annotation that a query concerns to a finding."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import count

lazy import numpy as np

from clinicas_cohorts.database import Database
from clinicas_cohorts.plan import Leaf, QueryPlan
from clinicas_cohorts.predicates import IS_ABOUT_PATIENT, IS_ACTIVE
from clinicas_cohorts.records import ITEM_STRUCTURE, NO_SPAN, Batch
from clinicas_types import Measurement, Medication

_CHECKPOINT_BATCH_COUNT = 6

# Within a note, a bare drug name ("cough from lisinopril") does not reverse an explicit status.
_IS_EXPLICIT = """coalesce(
    negated OR (features ->> 'status') != 'current' OR (features ->> 'dose') NOT NULL OR section = 'medications', false
)"""
_STATES_DOSE = f"{IS_ABOUT_PATIENT} AND historical IS NOT TRUE AND (features ->> 'dose') NOT NULL"
_DETAILS = """concat_ws(', ',
    nullif(concat(features ->> 'comparator', format_number(features ->> 'value'),
                  '-' || format_number(features ->> 'upper'), '/' || format_number(features ->> 'diastolic'),
                  ' ' || (features ->> 'unit')), ''),
    nullif(features ->> 'status', 'current'), if(negated, 'negated', NULL), if(uncertain, 'uncertain', NULL),
    if(historical, 'historical', NULL), if(conditional, 'conditional', NULL), if(generic, 'generic', NULL),
    nullif(subject, 'patient')
)"""


def load_batches(database: Database, plan: QueryPlan, batches: Iterable[Batch], no_text: bool) -> None:
    """Create the table `records`, and the table `findings{index}` of each leaf."""
    _create_tables(database, plan)

    def insert_batch(number: int, batch: Batch) -> None:
        _insert_rows(database, plan, batch, no_text)
        if number % _CHECKPOINT_BATCH_COUNT == 0:
            database.execute("CHECKPOINT")  # compresses the tables, in memory

    with ThreadPoolExecutor(1) as executor:  # inserts a batch while the next one is decoded
        list(executor.map(insert_batch, count(1), batches, buffersize=1))


def _create_tables(database: Database, plan: QueryPlan) -> None:
    database.execute("CREATE TABLE records (note BIGINT, id VARCHAR, meta VARCHAR)")
    for leaf in plan.leaves:
        database.execute(
            f"""
            CREATE TABLE findings{leaf.index} (
                note BIGINT, span_begin INT, span_end INT, label VARCHAR, unit VARCHAR, is_match BOOLEAN,
                is_decisive BOOLEAN, has_priority BOOLEAN, states_dose BOOLEAN, concept_name VARCHAR,
                ingredient VARCHAR, drug_classes VARCHAR[]
            )
            """
        )


def _insert_rows(database: Database, plan: QueryPlan, batch: Batch, no_text: bool) -> None:
    _register_rows(database, "new_records", "note id meta", np.array(batch.notes, object))
    database.execute("INSERT INTO records SELECT note, id, decode(meta) FROM new_records")
    if batch.occurrences:
        rows = [(index, *item) for item, index in batch.item_indexes.items()]
        _register_rows(database, "new_items", "item list_key json", np.array(rows, object))
        _register_rows(database, "occurrences", "note item span_begin span_end", np.array(batch.occurrences))
        database.execute(
            f"""
            CREATE OR REPLACE TABLE items AS
            SELECT * REPLACE (coalesce(concept_name, name) AS concept_name), list_key = 'mentions' AS is_mention
            FROM (SELECT item, list_key, unnest(from_json(decode(json), '{ITEM_STRUCTURE}')) FROM new_items)
            """
        )
    for leaf in plan.leaves:
        if not leaf.list_key:
            database.execute(f"INSERT INTO findings{leaf.index} (note, is_match) SELECT note, true FROM new_records")
        elif batch.occurrences:
            _insert_findings(database, leaf, no_text)


def _register_rows(database: Database, name: str, column_names: str, cells: np.ndarray) -> None:
    names = column_names.split()
    database.register_view(name, dict(zip(names, cells.reshape(-1, len(names)).T.copy(), strict=True)))


def _insert_findings(database: Database, leaf: Leaf, no_text: bool) -> None:
    is_medication = leaf.annotation_type is Medication
    is_decisive = IS_ABOUT_PATIENT
    if is_medication:  # a past course does not end the present one
        is_decisive += f" AND (negated OR NOT {IS_ACTIVE}) AND historical IS NOT TRUE"
    elif leaf.annotation_type is Measurement:
        is_decisive += " AND negated IS NOT TRUE AND (features ->> 'value') NOT NULL"
    has_priority = _IS_EXPLICIT if is_medication else "historical IS NOT TRUE"
    words = "concept_name" if no_text else r"regexp_replace(text, '\s+', ' ', 'g'), concept_name"
    drug = "concept_name, features ->> 'ingredient' AS ingredient, features ->> '$.drug_classes[*]' AS drug_classes"
    database.execute(
        f"""
        INSERT INTO findings{leaf.index} BY NAME
        WITH topic_items AS MATERIALIZED (
            SELECT item, concat_ws(' ', coalesce(code, {words}, type), '(' || nullif({_DETAILS}, '') || ')') AS label,
                   {_get_unit(leaf)} AS unit, {leaf.match_predicate} AS is_match, {is_decisive} AS is_decisive,
                   {has_priority} AS has_priority, {_STATES_DOSE} AS states_dose, {drug if is_medication else ""}
            FROM items WHERE list_key = '{leaf.list_key}' AND {leaf.topic_predicate}
        )
        SELECT * EXCLUDE (item) REPLACE (nullif(span_begin, {NO_SPAN[0]}) AS span_begin)
        FROM occurrences JOIN topic_items USING (item)
        """
    )


def _get_unit(leaf: Leaf) -> str:
    """Return SQL for the unit of the value that `leaf` compares. It is NULL if `leaf` selects a unit."""
    where = leaf.criterion.where
    for value_key, unit_key in (("value", "unit"), ("dose", "dose_unit")):
        if value_key in where and unit_key not in where:
            return f"lower(features ->> '{unit_key}')"
    return "NULL"
