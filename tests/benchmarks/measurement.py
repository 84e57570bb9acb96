"""What the performance benchmarks share: their size, the cost of a command, and Markdown tables. Linux only."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path
from typing import NamedTuple

COMMAND = Path(sys.executable).with_name("clinicas")
SCALE_VARIABLE = "BENCHMARK_SCALE"
USAGE_COLUMNS = "Time", "CPU time", "Peak memory"
CPU_IDS = sorted(os.sched_getaffinity(0))


def scale_count(count):
    """Return `count` multiplied by the environment variable BENCHMARK_SCALE, which shortens a trial run."""
    return max(1, round(count * float(os.environ.get(SCALE_VARIABLE, 1))))


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    """The peak resident set size of the largest process."""

    def format_cells(self):
        return f"{self.seconds:.1f} s", f"{self.cpu_seconds:.1f} s", f"{self.peak_megabytes:,.0f} MB"


def measure_command(*arguments, core_count=2):
    """Return the Usage of `clinicas ARGUMENTS` on `core_count` cores, including its worker processes."""
    command = ["taskset", "-c", ",".join(map(str, CPU_IDS[:core_count])), COMMAND, *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        initial_cpu_seconds, start_time = _get_child_cpu_seconds(), time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        peak_megabytes = 0
        while process.poll() is None:  # ru_maxrss would include the memory of this process, which the child inherits
            peak_megabytes = max(peak_megabytes, read_peak_megabytes(process.pid))
            time.sleep(0.005)
        usage = Usage(time.perf_counter() - start_time, _get_child_cpu_seconds() - initial_cpu_seconds, peak_megabytes)
        log.seek(0)
        assert process.returncode == 0, (arguments, log.read().decode())
    return usage


def _get_child_cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_min_seconds(*arguments, core_count=2, repeat_count=3):
    return min(measure_command(*arguments, core_count=core_count).seconds for _ in range(repeat_count))


def read_peak_megabytes(pid):
    """Return the largest peak resident set size among process `pid` and its descendants."""
    with suppress(OSError):
        child_pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        match = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        return max([int(match[1]) / 1024 if match else 0, *map(read_peak_megabytes, child_pids)])
    return 0


def measure_call(function, *arguments, clock=time.perf_counter, **options):
    """Return the seconds that `function` takes on `clock`."""
    start_time = clock()
    function(*arguments, **options)
    return clock() - start_time


def format_seconds(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.1f} ms"


def print_header(*columns):
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def run_benchmarks(benchmarks):
    """Call the `benchmarks` that the command line names, or else all of them, in a temporary working directory."""
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name]()
