"""The kinds of case that a topic can yield from its `cases()`. Each measures itself into one table row."""

import contextlib
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import peers
from benchmarks.peers import timed

SCALES = (1, 10)
_STEEPEST_GROWTH = 20  # Ten times the input may cost this much more: n log n and cache misses, but not n².

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak)
"""


@dataclass
class Comparison:
    """The same work by Axlebox and by a peer, in turns, warm. The best round of each counts."""

    work: str
    ours: Callable
    peer_name: str
    peer: Callable
    target: float
    """How many times faster than the peer Axlebox must be."""
    agree: Callable
    """Given our result and the peer's, whether they are equal."""
    environment: str | None = None
    """Where the peer runs: a key of `peers.ENVIRONMENTS`, or this process."""
    prepare_peer: Callable | None = None
    """Untimed work in the peer's process, such as fitting. Its result is passed to `peer`."""
    rounds: int = 5

    columns = ("work", "Axlebox", "peer", "peer's time", "ratio", "target", "equal results")

    def measure(self):
        prepare, peer, here = self.prepare_peer, self.peer, {}
        local = contextlib.nullcontext(lambda function: function(here))
        with peers.connect(self.environment) if self.environment else local as ask:
            ask(lambda kept: kept.update(arguments=[prepare()] if prepare else []))

            def take_turns():
                return timed(self.ours), ask(lambda kept: timed(peer, *kept["arguments"]))

            equal = bool(self.agree(*(result for _, result in take_turns())))
            rounds = [[seconds for seconds, _ in take_turns()] for _ in range(self.rounds)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        times = _duration(ours), self.peer_name, _duration(theirs), f"{theirs / ours:.1f}x"
        row = self.work, *times, f"{self.target:.3g}x", "yes" if equal else "NO"
        return row, equal and theirs / ours >= self.target


@dataclass
class Growth:
    """A function on a small input and on one ten times the size. Memory is what Python and NumPy allocate."""

    work: str
    small_input: str
    prepare: Callable
    """`prepare(scale, folder)`, with scale 1 or 10, makes the input and returns the call to time."""
    limit_s: float | None = None
    """The longest that the small input may take."""

    columns = ("work", "small input", "time", "at 10x", "growth", "peak memory", "at 10x", "limit")

    def measure(self):
        costs = []
        for scale in SCALES:
            with tempfile.TemporaryDirectory() as folder:
                costs.append(self._cost(self.prepare(scale, Path(folder)), warm_up=scale == 1))
        (small, small_peak), (large, large_peak) = costs
        times = _duration(small), _duration(large), f"{large / small:.1f}x"
        memory = f"{small_peak / 1e6:.1f} MB", f"{large_peak / 1e6:.1f} MB"
        row = self.work, self.small_input, *times, *memory, _duration(self.limit_s) if self.limit_s else ""
        in_time = self.limit_s is None or small <= self.limit_s
        return row, in_time and max(large / small, large_peak / max(small_peak, 1e6)) <= _STEEPEST_GROWTH

    def _cost(self, call, warm_up):
        if warm_up:
            call()
        seconds = _best(lambda: (timed(call)[0],))[0]
        tracemalloc.start()
        call()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return seconds, peak


class Command(Growth):
    """Growth of a whole `axlebox` process, by the clock and resident memory. `prepare` returns its arguments.

    The command runs several times, so it must be able to replace its own output.
    """

    def _cost(self, arguments, warm_up):
        command = [sys.executable, "-c", _LAUNCH, sys.executable, "-m", "axlebox", *map(str, arguments)]

        def launch():
            done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
            if done.returncode:
                raise RuntimeError(f"{self.work} failed:\n{done.stderr}")
            return tuple(map(float, done.stdout.split()))

        if warm_up:
            launch()
        return _best(launch)


def _best(measure):
    """The fastest of up to five tries, fewer once they have taken two seconds."""
    tries = [measure()]
    while len(tries) < 5 and sum(seconds for seconds, *_ in tries) < 2:
        tries.append(measure())
    return min(tries)


def _duration(seconds):
    unit, size = ("s", 1) if seconds >= 0.9995 else ("ms", 1e-3) if seconds >= 0.9995e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"
