"""The kinds of case that a topic's `cases()` can yield. Each measures itself into one row of a table.

Making a case must cost nothing: its input is made only when it is measured.
"""

from benchmarks.speed.harness.case import Figure, time_against
from benchmarks.speed.harness.comparison import Comparison, Contest
from benchmarks.speed.harness.growth import Command, Growth, calling
from benchmarks.speed.harness.processes import run_axlebox

__all__ = ["Command", "Comparison", "Contest", "Figure", "Growth", "calling", "run_axlebox", "time_against"]
