"""The search index of the review database, and the queries of the queue."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any, Literal

from pydantic import BaseModel, Field

from clinicas import Terminology
from clinicas_web.records import Record, get_annotations, get_concept_key
from clinicas_web.review.decisions import Status

_FLAGS = ("negated", "uncertain", "historical", "conditional", "generic", "affirmed")

# A query matches an annotation by its label, as the name of its concept or an ancestor, or by containing its text.
_ANNOTATION_MATCHES = """(
    instr(label, :query)
    OR concept IN (SELECT concept FROM search_concepts WHERE instr(lineage_names, char(10) || :query || char(10)))
    OR instr(:query, a.text) AND (SELECT instr(t.text, :query) FROM search_texts t WHERE t.note = a.note)
)"""
_IDENTIFIER_MATCHES = "key IN (SELECT note FROM search_texts WHERE instr(identifiers, :query))"
_TEXT_MATCHES = "key IN (SELECT note FROM search_texts WHERE instr(identifiers, :query) OR instr(text, :query))"
_HAS_ASSERTION = "instr(assertions, :assertion)"


class QueueFilter(BaseModel):
    query: str = Field("", max_length=1000)
    assertion: str = Field("", max_length=50)
    status: Status | Literal["", "failed"] = ""
    order: Literal["", "confidence"] = ""
    pinned: int | None = Field(None, ge=0, lt=2**63)
    """The key of a note to list even if it no longer matches."""


def normalize_text(text: str) -> str:
    return " ".join(text.casefold().split())


def index_note(connection: Connection, key: int, record: Record) -> None:
    """Replace the search rows and the summary of the note `key`. `record` has its decisions applied."""
    codes = [code for code in record["codes"] if code["decision"] != "rejected"]
    identifiers = [record["id"], record.get("error"), *record["meta"].values()]
    texts = [record["text"], record["comment"], *(f"{code['code']} {code['description'] or ''}" for code in codes)]
    row = (key, _join_values(identifiers), _join_values(texts))
    connection.execute("INSERT OR REPLACE INTO search_texts VALUES (?, ?, ?)", row)
    connection.execute("DELETE FROM search_annotations WHERE note = ?", (key,))
    rows = ((key, *row) for row in _build_annotation_rows(record, codes))
    connection.executemany("INSERT OR IGNORE INTO search_annotations VALUES (?, ?, ?, ?, ?)", rows)
    connection.execute("UPDATE notes SET summary = ? WHERE key = ?", (" · ".join(code["code"] for code in codes), key))


def _build_annotation_rows(record: Record, codes: list[Record]) -> Iterator[tuple[str, str, str, str]]:
    evidence = [(code["code"], set(map(tuple, code["evidence"]))) for code in codes]
    for item in get_annotations(record):
        if item.get("decision") != "rejected":
            supported = [code for code, spans in evidence if spans.issuperset(map(tuple, item["spans"]))]
            features = [value for value in item.get("features", {}).values() if isinstance(value, str | list)]
            names = [item.get(key) for key in ("text", "name", "concept_name", "concept", "type")]
            assertions = [*(flag for flag in _FLAGS if item.get(flag)), item.get("subject", "")]
            label = _join_values([*names, *features, *supported])
            yield label, normalize_text(item["text"] or ""), get_concept_key(item), " ".join(assertions)


def _join_values(values: Iterable[Any]) -> str:
    return "\n".join([normalize_text(str(value)) for value in values if value is not None])


def build_concept_row(concept_key: str, terminology: Terminology) -> tuple[str, str]:
    names = [name for concept in terminology.get_concept_lineage(concept_key) for name in (concept.id, *concept.names)]
    return concept_key, f"\n{_join_values(names)}\n"


def find_notes(connection: Connection, queue_filter: QueueFilter) -> dict[str, Any]:
    """Return the keys and statuses of the matching notes in order, and the concepts that the query subsumes."""
    parameters = queue_filter.model_dump() | {"query": normalize_text(queue_filter.query)}
    conditions = _build_conditions(queue_filter)
    order = "confidence, position" if queue_filter.order else "position"
    query = f"SELECT key, status FROM notes WHERE in_queue AND (key = :pinned OR {conditions}) ORDER BY {order}"
    rows = connection.execute(query, parameters).fetchall()
    concept_query = "SELECT concept FROM search_concepts WHERE instr(lineage_names, char(10) || :query || char(10))"
    concepts = connection.execute(concept_query, parameters) if parameters["query"] else ()
    return {
        "keys": [key for key, _ in rows],
        "statuses": [status for _, status in rows],
        "concepts": [concept for (concept,) in concepts],
    }


def _build_conditions(queue_filter: QueueFilter) -> str:
    def select_by_annotation(condition: str) -> str:
        return f"key IN (SELECT note FROM search_annotations a WHERE {condition})"

    conditions = [{"": "1", "failed": "failed"}.get(queue_filter.status, "status = :status")]
    has_query = bool(queue_filter.query.strip())
    if has_query and queue_filter.assertion:
        same_annotation = select_by_annotation(f"{_HAS_ASSERTION} AND {_ANNOTATION_MATCHES}")
        conditions.append(f"({same_annotation} OR {_IDENTIFIER_MATCHES} AND {select_by_annotation(_HAS_ASSERTION)})")
    elif has_query:
        conditions.append(f"({_TEXT_MATCHES} OR {select_by_annotation(_ANNOTATION_MATCHES)})")
    elif queue_filter.assertion:
        conditions.append(select_by_annotation(_HAS_ASSERTION))
    return " AND ".join(conditions)


def get_summaries(connection: Connection, keys: list[int]) -> list[dict[str, Any]]:
    query = "SELECT key, id, status, failed, confidence, summary FROM notes WHERE key = ?"
    return [dict(row) for key in keys for row in connection.execute(query, (key,))]


def count_by_status(connection: Connection) -> dict[str, int]:
    return dict(map(tuple, connection.execute("SELECT status, count(*) FROM notes WHERE in_queue = 1 GROUP BY status")))
