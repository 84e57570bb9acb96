"""The HTTP routes of the review app."""

from asyncio import wrap_future
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile
from typing import Annotated, Any, Literal

import orjson
from fastapi import Body, FastAPI, Path, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from pydantic import BaseModel, Field

from clinicas import CodeInfo, Pipeline
from clinicas_web.page import render_page
from clinicas_web.review.database import ReviewDatabase
from clinicas_web.review.decisions import Decisions, Label
from clinicas_web.review.export import ExportFormat, count_earlier_notes, export_notes
from clinicas_web.review.notes import RevisionConflictError, StoredNote, UnknownNoteError
from clinicas_web.review.search import QueueFilter, count_by_status, find_notes, get_summaries
from clinicas_web.server.base_app import create_base_app

_SEARCH_RESULT_COUNT = 50
_MAX_KEY = 2**63 - 1

NoteKey = Annotated[int, Path(ge=0, le=_MAX_KEY)]


class UndoRequest(BaseModel):
    digest: str
    revision: int
    """The revision that the client last saw."""


class SaveRequest(UndoRequest):
    action: Label
    decisions: Decisions


class CodeQuery(BaseModel):
    query: str = Field(max_length=200)


def create_review_app(
    database: ReviewDatabase, pipeline: Pipeline, reviewer: str, is_annotating: Callable[[], bool]
) -> FastAPI:
    """Queries are POST requests, so that patient data is never part of a URL."""
    app = create_base_app()
    code_searcher = pipeline.terminology.get_code_searcher()
    search_executor = ThreadPoolExecutor(1)  # annotators need not be thread-safe
    if code_searcher:
        search_executor.submit(code_searcher.search_codes, "", {}, 1)  # builds the index before the first search

    @app.exception_handler(RevisionConflictError)
    @app.exception_handler(UnknownNoteError)
    async def handle_note_error(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 409 if isinstance(error, RevisionConflictError) else 404)

    @app.get("/", response_class=HTMLResponse)
    def render_app() -> str:
        return "".join(render_page("app", "Review"))

    @app.get("/progress")
    def get_progress() -> Response:
        annotating = is_annotating()  # before the query, or a run that has just finished would seem to have failed
        with database.connect() as connection:
            run = connection.execute("SELECT finished, messages FROM runs ORDER BY run DESC").fetchone()
            counts = {"counts": count_by_status(connection), "earlier_count": count_earlier_notes(connection)}
        state = "finished" if run["finished"] else "running" if annotating else "failed"
        session = {"reviewer": reviewer, "pipeline": pipeline.name, "database": str(database.path)}
        return _create_response(counts | session | {"state": state, "messages": run["messages"]})

    @app.post("/queue")
    def get_queue(queue_filter: QueueFilter) -> Response:
        with database.connect() as connection:
            return _create_response(find_notes(connection, queue_filter))

    @app.post("/summaries")
    def summarize_notes(keys: Annotated[list[Annotated[int, Field(ge=0, le=_MAX_KEY)]], Body(max_length=1000)]) -> Any:
        with database.connect() as connection:
            return _create_response(get_summaries(connection, keys))

    @app.get("/notes/{key}")
    def get_note(key: NoteKey) -> Response:
        with database.connect() as connection:
            return _create_response(StoredNote(connection, key).build_view())

    @app.post("/notes/{key}/decisions")
    def save_decisions(key: NoteKey, request: SaveRequest) -> Response:
        with database.begin_transaction() as connection:
            note = StoredNote(connection, key)
            note.validate_revision(request.digest, request.revision)
            note.save_decisions(request.decisions, reviewer, request.action)
            return _create_response(note.build_view())

    @app.post("/notes/{key}/undo")
    def undo_last_action(key: NoteKey, request: UndoRequest) -> Response:
        with database.begin_transaction() as connection:
            note = StoredNote(connection, key)
            note.validate_revision(request.digest, request.revision)
            note.undo_last_action(reviewer)
            return _create_response(note.build_view())

    @app.post("/notes/{key}/code-search")
    async def search_codes(key: NoteKey, request: CodeQuery) -> Response:
        def find_codes() -> list[CodeInfo]:
            query = request.query.strip()
            if code_searcher is None:
                return [CodeInfo("", query, "As typed: this pipeline has no code book")] if query else []
            with database.connect() as connection:
                meta = StoredNote(connection, key).record["meta"]
            return list(code_searcher.search_codes(query, meta, _SEARCH_RESULT_COUNT))

        codes = await wrap_future(search_executor.submit(find_codes))
        return _create_response([code._asdict() | {"notes": dict(code.notes)} for code in codes])

    @app.get("/export/{scope}.{format}")
    def export_review(scope: Literal["queue", "all"], format: ExportFormat) -> StreamingResponse:
        file = TemporaryFile(dir=database.path.parent)  # noqa: SIM115
        export_notes(database, format, file, include_earlier=scope == "all")
        file.seek(0)

        def read_chunks() -> Iterator[bytes]:
            with file:
                yield from iter(lambda: file.read(1 << 20), b"")

        name = "codes.csv" if format == "csv" else "gold.jsonl"
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return StreamingResponse(read_chunks(), headers=headers, media_type="application/octet-stream")

    return app


def _create_response(value: Any) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")
