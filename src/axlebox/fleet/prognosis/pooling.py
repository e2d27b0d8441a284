"""The levels of a wheel's latest runs, pooled into those of today."""

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.diagnosis.results import Z90
from axlebox.fleet.prognosis.levels import Levels
from axlebox.fleet.prognosis.robust import robust_slope, weighted_median

POOLED_RUNS = 5
"""The runs that set the level."""
RECENT_RUNS = 9
"""The runs that set the slope along which those are carried forward."""
SCATTER_DB = 1.0
"""Typical standard deviation between runs, beyond what each states: other track, speed and load."""

_AGEING_DAYS = 60
_OLD_WEIGHT = 0.6
"""Over a half, so that age alone never lets one run outvote two."""
_AGREEMENT = 2.5
"""Standard deviations from the median within which a run joins the mean."""


def pool(each: Levels, days: Floats) -> Levels:
    """One row, for the day of the last run. `days` counts back from it, as in `days_before_last`.

    The last five runs are carried along their trend to that day, weighted by uncertainty and age, and
    averaged without those far from the weighted median.
    """
    slope = np.fmax(robust_slope(days[-RECENT_RUNS:], each.last(RECENT_RUNS).estimates), 0)
    runs, age = each.last(POOLED_RUNS), -days[-POOLED_RUNS:, None]
    # A trend may carry an old run forward, but never past anything measured.
    carried = np.fmin(runs.level + slope * age, np.fmax.reduce(runs.estimates))
    variance = (runs.uncertainty / Z90) ** 2 + SCATTER_DB**2
    freshness = _OLD_WEIGHT + (1 - _OLD_WEIGHT) * np.exp(-age / _AGEING_DAYS)
    weight = np.where(np.isnan(runs.level), 0, freshness / variance)
    centre, seen = _vote(np.where(runs.seen, carried, runs.level), runs.seen, weight)

    weight *= runs.seen & (np.abs(carried - centre) <= _AGREEMENT * np.sqrt(variance))
    mean = np.nansum(weight * carried, axis=0) / np.where(seen, weight.sum(axis=0), 1)
    # Runs share errors such as the track model's, so many are no surer than the best of them.
    uncertainty = np.where(weight > 0, runs.uncertainty, np.inf).min(axis=0)
    level, uncertainty = np.where(seen, mean, centre), np.where(seen, uncertainty, 0)
    return Levels(level[None], uncertainty[None], seen[None], each.columns)


def _vote(level: Floats, seen: Bools, weight: Floats) -> tuple[Floats, Bools]:
    """Each column's median, and whether it is an estimate or, with those outvoted, an upper bound.

    An upper bound has a say only where it contradicts the estimates: a noisy run outvotes nothing.
    """
    estimate = weighted_median(level, weight * seen)
    denies = ~seen & ~(level >= estimate)
    stands = seen.any(axis=0) & ((weight * seen).sum(axis=0) >= (weight * denies).sum(axis=0))
    highest_denial = np.fmax.reduce(np.where(denies, level, np.nan))
    bound = np.fmin(weighted_median(level, weight * (seen | denies)), highest_denial)
    return np.where(stands, estimate, bound), stands
