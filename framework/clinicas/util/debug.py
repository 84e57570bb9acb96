"""Tracebacks for `--debug`. They are off by default, because an exception's message may contain note text."""

import os
import re
import sys
import traceback

DEBUG_VARIABLE = "CLINICAS_DEBUG"  # an environment variable, so that worker processes inherit it


def print_debug_traceback(error: BaseException, context: str) -> None:
    """In debug mode, print `context` and the traceback of `error` to standard error, without local variables."""
    if os.environ.get(DEBUG_VARIABLE) == "1":
        report = f"debug: {context}\n{''.join(traceback.format_exception(error))}"
        sys.stderr.write(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", report))  # one write, so workers do not mix
