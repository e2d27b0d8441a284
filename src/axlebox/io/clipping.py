"""Samples at the end of a sensor's or converter's range."""

import numpy as np

from axlebox.arrays import Floats, Ints

_BINS = 40
_NONE = np.empty(0, dtype=np.intp)


def resolution(x: Floats) -> float:
    """The smallest change between neighbouring samples: one count, if `x` is quantised."""
    steps = np.abs(np.diff(x))
    return float(np.min(steps, where=steps > 0, initial=np.inf))


def clipped_samples(x: Floats) -> Ints:
    """Indices, in order, of the clipped samples of `x`, which may hold NaN."""
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    if not low < high:
        return _NONE
    probes = x[:: len(x) // 1024 + 1]
    probes = probes[np.isfinite(probes)]
    centre = float(probes.mean()) if len(probes) else (low + high) / 2
    ends = [
        (1.0, np.flatnonzero(x > centre + 0.4 * (high - centre))),
        (-1.0, np.flatnonzero(x < centre + 0.4 * (low - centre))),
    ]
    if any(_piles_up(x, outer, sign, high - low) for sign, outer in ends):
        return np.flatnonzero((x == low) | (x == high))
    soft = [_on_plateau(x, outer, sign, centre) for sign, outer in ends]
    # A fault's harmonics can flatten one side of a wave. A range has two ends.
    return np.sort(np.concatenate(soft)) if all(map(len, soft)) else _NONE


def _piles_up(x: Floats, outer: Ints, sign: float, spread: float) -> bool:
    """Whether far more samples have the extreme value than lie just inside it."""
    values = sign * x[outer]
    inside = values[values < values.max(initial=-np.inf)]
    if (at_rail := len(values) - len(inside)) < 4:
        return False
    near = np.count_nonzero(inside >= inside.max(initial=-np.inf) - 0.005 * spread)
    return bool(at_rail > 3 * near and spread > 16 * resolution(x))


def _on_plateau(x: Floats, outer: Ints, sign: float, centre: float) -> Ints:
    """Clipping that a filter has rounded off: samples crowd at one level, and the signal runs flat there.

    A strong sine crowds at its crests too, but there it bends more sharply than further down, not less.
    """
    outer = outer[(outer > 0) & (outer < len(x) - 1)]
    if len(outer) < 200:
        return _NONE
    heights = sign * (x[outer] - centre)
    bends = np.nan_to_num(sign * (2 * x[outer] - x[outer - 1] - x[outer + 1]))
    bins = (heights * (_BINS / heights.max())).astype(np.intp)
    counts, bending = np.bincount(bins, minlength=_BINS + 1), np.bincount(bins, bends, minlength=_BINS + 1)
    for crowd in range(int(0.7 * _BINS), _BINS + 1):
        below = slice(crowd - 6, crowd - 2)
        usual = counts[below].mean()
        if usual and counts[crowd] == counts[crowd - 6 :].max() > 1.3 * usual + 6 * np.sqrt(usual) + 20:
            flat = abs(bending[crowd]) / counts[crowd] < 0.9 * bending[below].sum() / counts[below].sum()
            # Unlike a wave that dwells near its crests, vibration grows rarer on the way up to the crowd.
            thins_out = counts[int(0.4 * _BINS) + 1 : int(0.4 * _BINS) + 5].mean() > 0.9 * usual
            return outer[bins >= crowd - 1] if flat and thins_out else _NONE
    return _NONE
