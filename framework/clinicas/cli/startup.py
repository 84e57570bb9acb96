"""Interpreter settings that shorten the start and exit of the command. The Python API changes none of them."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from clinicas.util.lazy_imports import enable_lazy_imports

_STARTUP_ALLOCATION_COUNT = 500_000
"""More container objects than loading a built-in pipeline creates."""
_LAZY_LIBRARIES = ("attr", "cassis", "logging", "typer")
_DEFAULT_VARIABLES = {
    # Worker processes use the cores. BLAS threads would compete with them, and make training nondeterministic.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Finding them scans every installed package, and one that records validations would receive note text.
    "PYDANTIC_DISABLE_PLUGINS": "1",
}


def configure_interpreter() -> None:
    _postpone_garbage_collection()
    enable_lazy_imports(_LAZY_LIBRARIES)
    for name, value in _DEFAULT_VARIABLES.items():
        os.environ.setdefault(name, value)


def exit_without_finalization() -> None:
    """Exit with status 0 without freeing each module and object. Return if the standard streams cannot be flushed."""
    with suppress(OSError):
        atexit._run_exitfuncs()  # they remove temporary directories
        for stream in filter(None, (sys.stdout, sys.stderr)):  # None if the process started with it closed
            stream.flush()
        os._exit(0)


def _postpone_garbage_collection() -> None:
    """Skip the collections during start-up and exit, which traverse many objects and free almost none."""
    default_thresholds = gc.get_threshold()

    def restore_thresholds(phase: str, info: dict[str, int]) -> None:
        if gc.get_threshold()[0] == _STARTUP_ALLOCATION_COUNT:
            gc.set_threshold(*default_thresholds)

    gc.set_threshold(_STARTUP_ALLOCATION_COUNT)
    gc.callbacks.append(restore_thresholds)
    atexit.register(gc.freeze)
