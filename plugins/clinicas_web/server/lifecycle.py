"""Server startup and shutdown."""

import logging
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from starlette.types import ASGIApp

from clinicas import ClinicasError
from clinicas_web.server.annotation_pool import AnnotationPool
from clinicas_web.server.app import create_app
from clinicas_web.server.connections import BufferLimitMiddleware, HttpProtocol
from clinicas_web.server.middleware import AccessMiddleware, validate_token
from clinicas_web.server.model_manager import ModelManager
from clinicas_web.server.training_process import PipelineConfig

log = logging.getLogger(__name__)


def run_server(
    config: PipelineConfig, host: str, port: int, token: str | None, model_directory: Path | None, worker_count: int
) -> None:
    """Serve until interrupted. If `model_directory` is None, trained models go in a temporary directory."""
    validate_token(host, token)
    _configure_logging()
    with create_shutdown_stack() as stack:
        model_directory = model_directory or Path(stack.enter_context(TemporaryDirectory(prefix="clinicas-models-")))
        models = stack.enter_context(closing(ModelManager(config, model_directory)))
        pool = stack.enter_context(closing(AnnotationPool(config, models.base_pipeline, worker_count)))
        listener = stack.enter_context(create_listener(host, port))
        url = format_url(host, listener) + ("/TOKEN" if token else "")
        log.info("Serving '%s' at %s/ and INCEpTION's recommender at %s/inception", config.pipeline, url, url)
        serve_app(AccessMiddleware(create_app(models, pool), host, token), listener)


def _configure_logging() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    # The documented switches for the record attributes that the format omits. Each request writes a record.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None


@contextmanager
def create_shutdown_stack() -> Iterator[ExitStack]:
    """Yield an ExitStack that also unwinds on SIGINT and SIGTERM."""
    # uvicorn raises the signal again once it has stopped, and by default that would skip the cleanup.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        yield stack


def serve_app(app: ASGIApp, listener: socket.socket) -> None:
    config = uvicorn.Config(
        BufferLimitMiddleware(app),
        http=HttpProtocol,
        proxy_headers=False,  # no route uses the address of the client
        access_log=False,  # it would contain the token
        log_level="warning",
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=5,
    )
    uvicorn.Server(config).run([listener])


def format_url(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def create_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ClinicasError(f"cannot listen on {host}: {error.strerror}. Try another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or small replies wait 40 ms for an ACK
    return listener
