"""Time and peak memory on a small input, and on one ten times the size."""

import functools
import inspect
import math
import tempfile
import tracemalloc
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import timed
from benchmarks.speed.harness.case import Case, time_text
from benchmarks.speed.harness.processes import run_axlebox

_MOST_TRIES, _ENOUGH_S = 5, 2
_NEGLIGIBLE_BYTES = 1e6


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float


@dataclass
class Growth(Case):
    """A function, by processor time and by the memory that Python and NumPy allocate.

    `work` starts with the name of what is timed: a function, `Class.method`, or "axlebox" and a command.
    """

    small_input: str | None
    """None for work that has only one size."""
    prepare: Callable
    """`prepare(scale, folder)`, with scale 1 or 10, makes the input and returns the call to time.

    It yields the call instead if it has something to close afterwards.
    """
    _: KW_ONLY
    uses_up_input: bool = False
    """Whether the input has to be made anew for each call, such as a database that it adds to."""
    limit_s: float = math.inf
    large_limit_s: float = math.inf
    large_limit_bytes: float = math.inf
    steepest_growth: float = 20
    """Ten times the input may cost this much more: n log n and cache misses, but not n²."""

    columns = ("work", "small input", "time", "at 10x", "growth", "peak memory", "at 10x", "limits")

    def measure(self):
        small = self._at_scale(1)
        time, memory = time_text(small.seconds), _size_text(small.peak_bytes)
        if self.small_input is None:
            row = self.work, "one size", time, "", "", memory, "", self._limits_text()
            return row, small.seconds <= self.limit_s
        large = self._at_scale(10)
        growth = large.seconds / small.seconds
        times = time, time_text(large.seconds), f"{growth:.1f}x"
        row = self.work, self.small_input, *times, memory, _size_text(large.peak_bytes), self._limits_text()
        return row, (
            small.seconds <= self.limit_s
            and large.seconds <= self.large_limit_s
            and large.peak_bytes <= self.large_limit_bytes
            and max(growth, large.peak_bytes / max(small.peak_bytes, _NEGLIGIBLE_BYTES))
            <= self.steepest_growth
        )

    def _at_scale(self, scale):
        with tempfile.TemporaryDirectory() as root, ExitStack() as stack:

            def prepared():
                made = self.prepare(scale, Path(tempfile.mkdtemp(dir=root)))
                return next(stack.enter_context(closing(made))) if inspect.isgenerator(made) else made

            next_input = prepared if self.uses_up_input else functools.cache(prepared)
            if scale == 1:
                self._try(next_input())  # Compiles, imports and fills caches.
            tries = [self._try(next_input())]
            while len(tries) < _MOST_TRIES and sum(cost.seconds for cost in tries) < _ENOUGH_S:
                tries.append(self._try(next_input()))
            best = min(tries)
            return best if best.peak_bytes else Cost(best.seconds, _traced_peak(next_input()))

    def _try(self, call):
        """Tracing would slow the call, so its memory is left for a call of its own."""
        return Cost(timed(call)[0], 0)

    def _limits_text(self):
        limits = (
            (self.limit_s, time_text, ""),
            (self.large_limit_s, time_text, " at 10x"),
            (self.large_limit_bytes, _size_text, " at 10x"),
        )
        return ", ".join(text(limit) + where for limit, text, where in limits if limit < math.inf)


class Command(Growth):
    """A whole `axlebox` process, by the clock and resident memory. `prepare` returns its arguments."""

    def _try(self, arguments):
        usage = run_axlebox(*arguments)
        return Cost(usage.clock_s, usage.peak_bytes)


def calling(function, *arguments, **options):
    """The `prepare` of work that has one size, and needs no input made."""
    return lambda scale, folder: functools.partial(function, *arguments, **options)


def _traced_peak(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _size_text(size_bytes):
    return f"{size_bytes / 1e6:,.1f} MB"
