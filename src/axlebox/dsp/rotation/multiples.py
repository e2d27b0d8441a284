"""Whether a lock is on the wheel's own rate, or on a multiple or a fraction of it."""

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.dsp.orders import AngleGrid
from axlebox.dsp.rotation.pattern import Pattern
from axlebox.dsp.rotation.result import FEWEST_TURNS, line_evidence

_CLEAR_LINE = 12.0
_BLOWS = 120.0  # Evidence that only a flat gives. Its bouncing can make some lines at half orders.


def true_multiple(grid: AngleGrid, in_step: Bools, line_snr: Floats, factors: tuple[int, ...]) -> float:
    """A lock on half the rate leaves every other line empty, and one on twice the rate has lines in between."""
    evidence = line_evidence(line_snr)
    for factor in factors:
        if evidence.sum() > 8 and _between(evidence, factor).sum() < 2:
            return factor
        n_turns = grid.n_turns // factor
        if n_turns < FEWEST_TURNS // 2:
            continue
        slower = grid.values[:, : n_turns * factor].reshape(len(grid.values), n_turns, -1)
        orders = AngleGrid(slower).by_turn()[..., : factor * len(evidence)]
        # A lock that slips by one of its turns cancels the lines in between, but not within both halves of the run.
        halves = np.array_split(orders, 2, axis=1) if n_turns >= FEWEST_TURNS and not in_step.all() else []
        if any(_has_lines_between(Pattern(part).line_snr, factor) for part in (orders, *halves)):
            return 1 / factor
    return 1.0


def _has_lines_between(line_snr: Floats, factor: int) -> bool:
    """Alignment makes no such lines out of noise. Sleepers and gears may add one or two, and more at finer steps."""
    evidence = line_evidence(line_snr)
    n_clear = (_between(line_snr.max(axis=0), factor) > _CLEAR_LINE).sum()
    if factor == 2 and n_clear >= 4 and evidence.sum() < _BLOWS:
        return True
    return bool(_between(evidence, factor).sum() > max(5, 0.3 * evidence.sum()))


def _between(lines: Floats, factor: int) -> Floats:
    return lines[np.arange(1, len(lines) + 1) % factor > 0]
