"""Startup and shutdown of `clinicas review`."""

import html
import os
import secrets
import sys
import webbrowser
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from clinicas.cli import print_message
from clinicas_web.review.annotation_run import AnnotationRun, start_in_background
from clinicas_web.review.app import create_review_app
from clinicas_web.server.lifecycle import create_listener, create_shutdown_stack, format_url, serve_app
from clinicas_web.server.middleware import AccessMiddleware, validate_token


def run_session(run: AnnotationRun, reviewer: str, host: str, port: int, token: str | None, open_browser: bool) -> None:
    """Serve until interrupted. A token is always required, because other users of the machine can reach the port."""
    token, database = token or secrets.token_urlsafe(), run.database
    validate_token(host, token)
    run.pipeline.prepare()
    with create_shutdown_stack() as stack:
        listener = stack.enter_context(create_listener(host, port))
        database.create_if_missing()
        database.validate_format()
        stack.enter_context(database.acquire_session_lock())
        process = stack.enter_context(start_in_background(run, listener))
        # Without an open connection, SQLite would checkpoint and delete its log after every request.
        stack.enter_context(database.connect()).execute("SELECT count(*) FROM runs").fetchall()
        app = create_review_app(database, run.pipeline, reviewer, process.is_alive)
        url = f"{format_url(host, listener)}/{token}/"
        print_message(f"Decisions and notes are saved in {database.path}. It contains patient data.")
        print_message(f"Reviewing as {reviewer}. Open this private URL, and press Ctrl+C here to stop:\n{url}")
        if open_browser and _has_display():
            _open_browser(url, Path(stack.enter_context(TemporaryDirectory(prefix="clinicas-"))))
        serve_app(AccessMiddleware(app, host, token, allow_cross_origin=False), listener)


def _has_display() -> bool:
    has_desktop = sys.platform != "linux" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})
    return has_desktop and sys.stderr.isatty()


def _open_browser(url: str, private_directory: Path) -> None:
    """Open `url` through a redirect file. As a command-line argument, its token would be visible to other users."""
    path = private_directory / "review.html"
    path.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">', encoding="utf-8")
    Thread(target=webbrowser.open, args=(path.as_uri(),), daemon=True).start()
