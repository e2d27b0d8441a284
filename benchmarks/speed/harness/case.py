"""What every case has, and the simplest kind."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass


@dataclass
class Case:
    """`measure()` returns a cell for each of `columns`, and whether the case met its targets."""

    work: str
    _: KW_ONLY
    slow: bool = False
    """Whether it takes more than about half a minute."""


@dataclass
class Figure(Case):
    """One measured number. `take()` returns it in words, with whether it meets the target."""

    take: Callable
    target: str = ""

    columns = ("work", "measured", "target")

    def measure(self):
        text, passed = self.take()
        return (self.work, text, self.target), passed


def time_against(limit_s, seconds):
    """What a `Figure` takes, for a time."""
    return time_text(seconds), seconds <= limit_s


def time_text(seconds):
    rounded = float(f"{seconds:.3g}")
    unit, size = ("s", 1) if rounded >= 1 else ("ms", 1e-3) if rounded >= 1e-3 else ("µs", 1e-6)
    return f"{rounded / size:g} {unit}"
