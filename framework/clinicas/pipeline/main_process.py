"""A timeout for work in the main process. Starting and stopping a worker takes longer than annotating a note."""

import signal
import threading
from collections.abc import Callable
from typing import NoReturn

MAX_CHARACTERS = 20_000
"""The largest input to annotate in the main process."""
TIMEOUT_SECONDS = 5.0


class _Timeout(BaseException):
    """Not an Exception, which a pipeline would report as the error of one document."""


def call_with_timeout[Result](function: Callable[[], Result]) -> Result | None:
    """Return `function()`, or None if it exceeds TIMEOUT_SECONDS or SIGALRM cannot be used to interrupt it."""
    if not _is_alarm_available():
        return None
    signal.signal(signal.SIGALRM, _raise_timeout)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, TIMEOUT_SECONDS)
            return function()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _Timeout:
        return None
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)


def _is_alarm_available() -> bool:
    return (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGALRM) is signal.SIG_DFL
        and signal.getitimer(signal.ITIMER_REAL) == (0, 0)
    )


def _raise_timeout(signal_number: int, frame: object) -> NoReturn:
    raise _Timeout
