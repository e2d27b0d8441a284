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
    hard = [_at_rail(x, outer, sign, high - low) for sign, outer in ends]
    if any(map(len, hard)):
        return np.sort(np.concatenate(hard))
    soft = [_on_plateau(x, outer, sign, centre) for sign, outer in ends]
    # A fault's harmonics can flatten one side of a wave. A range has two ends.
    return np.sort(np.concatenate(soft)) if all(map(len, soft)) else _NONE


def _at_rail(x: Floats, outer: Ints, sign: float, spread: float) -> Ints:
    """Samples that pile up at the extreme value, far beyond the number just inside it."""
    if not len(outer):
        return _NONE
    values = sign * x[outer]
    at_rail = values == values.max()
    if at_rail.sum() < 4:
        return _NONE
    inside = values[~at_rail]
    near = np.count_nonzero(inside >= min(inside.max(), values.max() - 0.005 * spread)) if len(inside) else 0
    return outer[at_rail] if at_rail.sum() > 3 * near and spread > 16 * resolution(x) else _NONE


def _on_plateau(x: Floats, outer: Ints, sign: float, centre: float) -> Ints:
    """Clipping that a filter has since rounded off: samples crowd at one level, and the signal runs flat there.

    A strong sine crowds at its crests too, but there it bends more sharply than further down, not less.
    """
    outer = outer[(outer > 0) & (outer < len(x) - 1)]
    if len(outer) < 200:
        return _NONE
    heights = sign * (x[outer] - centre)
    bends = np.nan_to_num(sign * (2 * x[outer] - x[outer - 1] - x[outer + 1]))
    bins = (heights * (_BINS / heights.max())).astype(np.intp)
    counts, bending = np.bincount(bins, minlength=_BINS + 1), np.bincount(bins, bends, minlength=_BINS + 1)
    crowd = int(0.7 * _BINS) + int(counts[int(0.7 * _BINS) :].argmax())
    below = slice(crowd - 9, crowd - 3)
    usual = counts[below].mean()
    if counts[crowd] < 1.5 * usual + 5 * np.sqrt(usual) + 20 or not usual:
        return _NONE
    if not bending[crowd] / counts[crowd] < 0.6 * bending[below].sum() / counts[below].sum():
        return _NONE
    return outer[bins >= crowd - 1]
