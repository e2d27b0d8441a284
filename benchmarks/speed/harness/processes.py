"""Whole processes, measured from outside. This needs Linux or macOS."""

import subprocess
import sys
import tempfile
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCH = """
import os, resource, subprocess, sys, time
cores, *command = sys.argv[1:]
if int(cores) > 1 and hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, range(int(cores)))
start = time.perf_counter()
subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""

AXLEBOX = (sys.executable, "-m", "axlebox")


class Usage(NamedTuple):
    clock_s: float
    processor_s: float
    peak_bytes: float


def run_axlebox(*arguments, cores=1, stdin=None):
    """Run the program in an empty folder, so that an output with a relative name is always new."""
    command = [sys.executable, "-c", _LAUNCH, str(cores), *AXLEBOX, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, stdin=stdin, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"axlebox {arguments[0]} failed:\n{done.stderr.decode(errors='replace')}")
    return Usage(*map(float, done.stdout.split()))
