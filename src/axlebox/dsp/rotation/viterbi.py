"""The best path through a table of scores, for a state that has a place and a slope."""

import numpy as np

from axlebox.arrays import Floats, Ints
from axlebox.jit import kernel


def best_path(score: Floats, slopes: Ints, step_cost: float, slope_cost: float) -> tuple[Ints, Ints]:
    """Viterbi's path through `score` (n_steps, n_slopes, n_places), which it overwrites.

    A state drifts by its slope before and after each step. Other moves cost in proportion to their size.
    """
    path = np.empty((2, len(score)), np.int64)
    _viterbi(score, slopes.astype(np.int64), np.float32(step_cost), np.float32(slope_cost), path)
    return path[0], path[1]


@kernel()
def _viterbi(score: Floats, slopes: Ints, step_cost: float, slope_cost: float, path: Ints) -> None:
    n_steps, n_slopes, n_places = score.shape
    reach = np.empty((n_slopes, n_places), np.float32)
    for step in range(1, n_steps):
        for slope in range(n_slopes):
            row, best = reach[slope], np.float32(-np.inf)
            for place in range(n_places):
                source = min(max(place - slopes[slope], 0), n_places - 1)
                best = max(best - step_cost, score[step - 1, slope, source])
                row[place] = best
            for place in range(n_places - 1, -1, -1):
                best = max(best - step_cost, row[place])
                row[place] = best
        for slope in range(1, n_slopes):
            for place in range(n_places):
                reach[slope, place] = max(reach[slope, place], reach[slope - 1, place] - slope_cost)
        for slope in range(n_slopes - 2, -1, -1):
            for place in range(n_places):
                reach[slope, place] = max(reach[slope, place], reach[slope + 1, place] - slope_cost)
        for slope in range(n_slopes):
            for place in range(n_places):
                score[step, slope, place] += reach[slope, min(max(place - slopes[slope], 0), n_places - 1)]
    for step in range(n_steps - 1, -1, -1):
        is_last = step == n_steps - 1
        next_slope = 0 if is_last else path[0, step + 1]
        target = 0 if is_last else path[1, step + 1] - slopes[next_slope]
        best = np.float32(-np.inf)
        for slope in range(n_slopes):
            for place in range(n_places):
                value = score[step, slope, place]
                if not is_last:
                    value -= np.float32(abs(place + slopes[slope] - target)) * step_cost
                    value -= np.float32(abs(slope - next_slope)) * slope_cost
                if value > best:
                    best, path[0, step], path[1, step] = value, slope, place
