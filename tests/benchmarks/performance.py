"""Every speed and memory figure, as Markdown: `python tests/benchmarks/performance.py [--scale 0.1] [SCRIPT...]`.

It needs Linux, Java and two idle cores. `--scale` multiplies the size of each workload, for a trial run.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from measurement import SCALE_VARIABLE
from peers import SINGLE_THREAD_ENV

SCRIPTS = {
    "speed": [],
    "scale": [],
    "interfaces": [],
    "formats": [],
    "commands": [],
    "cohorts": [],
    "lexicon": [],
    "exchange": ["fidelity", "speed", "reading"],
    "server": [],
}
"""The arguments of each script."""


def run_script(name, scale):
    """Print the tables of the script `name`, and return whether it succeeded."""
    print(f"\n## {name}.py", flush=True)
    start_time = time.perf_counter()
    command = [sys.executable, Path(__file__).with_name(f"{name}.py"), *SCRIPTS[name]]
    status = subprocess.call(command, env=SINGLE_THREAD_ENV | {SCALE_VARIABLE: str(scale)})
    print(f"\n{'Failed' if status else 'Finished'} after {time.perf_counter() - start_time:.0f} s.", flush=True)
    return status == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", choices=SCRIPTS)
    parser.add_argument("--scale", type=float, default=os.environ.get(SCALE_VARIABLE, 1))
    arguments = parser.parse_args()
    results = [run_script(name, arguments.scale) for name in arguments.scripts or SCRIPTS]
    sys.exit(not all(results))
