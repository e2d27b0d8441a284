"""Samples at the end of a sensor's or converter's range."""

import numpy as np

from axlebox.arrays import Floats, Ints

Ranges = list[tuple[int, int]]
"""First and stop sample of each stretch, in order."""

_NONE = np.empty(0, dtype=np.intp)
_SAME_CLIP_S = 0.1
_FEWEST_AT_RAIL = 4
_FEWEST_COUNTS = 16
"""A quiet sensor that moves through fewer counts than this is often at its extremes, and not clipped."""

# A histogram from the signal's centre to one extreme shows a plateau. It is filled from `_OUTER_BIN` up.
_BINS = 40
_OUTER_BIN = 16
_LOWEST_PLATEAU_BIN = 28
_FEWEST_OUTER = 200


def resolution(x: Floats) -> float:
    """The smallest change between neighbouring samples: one count, if `x` is quantised."""
    steps = np.abs(np.diff(x))
    return float(np.min(steps, where=steps > 0, initial=np.inf))


def clipped_ranges(x: Floats, low: float, high: float, rate_hz: float) -> Ranges:
    """Clipped samples, joined where they are close. `x` may hold NaN, and spans `low` to `high`."""
    if not len(samples := _clipped_samples(x, low, high)):
        return []
    clusters = np.split(samples, np.flatnonzero(np.diff(samples) > _SAME_CLIP_S * rate_hz) + 1)
    return [(int(cluster[0]), int(cluster[-1]) + 1) for cluster in clusters]


def _clipped_samples(x: Floats, low: float, high: float) -> Ints:
    if not low < high:
        return _NONE
    probes = x[:: len(x) // 1024 + 1]
    probes = probes[np.isfinite(probes)]
    centre = probes.sum() / len(probes) if len(probes) else (low + high) / 2
    if any(_piles_up(x, centre, extreme, high - low) for extreme in (high, low)):
        return np.flatnonzero((x == low) | (x == high))
    # A fault's harmonics can flatten one side of a wave. A range has two ends.
    if len(top := _on_plateau(x, centre, high)) and len(bottom := _on_plateau(x, centre, low)):
        return np.union1d(top, bottom)
    return _NONE


def _outer(x: Floats, centre: float, extreme: float) -> Ints:
    """Indices of the samples that lie well out towards `extreme`."""
    edge = centre + _OUTER_BIN / _BINS * (extreme - centre)
    return np.flatnonzero(x > edge if extreme > centre else x < edge)


def _piles_up(x: Floats, centre: float, extreme: float, spread: float) -> bool:
    """Whether far more samples have the extreme value than lie just inside it."""
    if (at_rail := np.count_nonzero(x == extreme)) < _FEWEST_AT_RAIL or extreme == centre:
        return False
    depths = np.abs(x[_outer(x, centre, extreme)] - extreme)
    depths = depths[depths > 0]
    just_inside = np.count_nonzero(depths <= depths.min(initial=np.inf) + 0.005 * spread)
    return bool(at_rail > 3 * just_inside and spread > _FEWEST_COUNTS * resolution(x))


def _on_plateau(x: Floats, centre: float, extreme: float) -> Ints:
    """Clipping that a filter has rounded off: samples crowd at one level, and the signal runs flat there.

    A strong sine crowds at its crests too, but there it bends more sharply than further down, not less.
    """
    outer = _outer(x[1:-1], centre, extreme) + 1
    if len(outer) < _FEWEST_OUTER:
        return _NONE
    heights = np.abs(x[outer] - centre)
    bins = (heights * (_BINS / heights.max())).astype(np.intp)
    if (crowd := _crowded_bin(np.bincount(bins, minlength=_BINS + 1).tolist())) is None:
        return _NONE
    bends = np.sign(extreme - centre) * np.nan_to_num(2 * x[outer] - x[outer - 1] - x[outer + 1])
    below = np.isin(bins, _bins_below(crowd))
    is_flat = abs(bends[bins == crowd].mean()) < 0.9 * bends[below].mean()
    return outer[bins >= crowd - 1] if is_flat else _NONE


def _bins_below(crowd: int) -> range:
    """Near enough to compare with, and clear of the crowd's own skirt."""
    return range(crowd - 6, crowd - 2)


def _crowded_bin(counts: list[int]) -> int | None:
    """The bin that has more samples than chance allows beside those below it."""

    def mean(bins: range) -> float:
        return sum(counts[bins.start : bins.stop]) / len(bins)

    for crowd in range(_LOWEST_PLATEAU_BIN, _BINS + 1):
        below = _bins_below(crowd)
        if counts[crowd] < max(counts[below.start :]) or not (usual := mean(below)):
            continue
        if counts[crowd] > 1.3 * usual + 6 * usual**0.5 + 20:  # A rising slope, and six standard errors.
            # Unlike a wave that dwells near its crests, vibration grows rarer on the way up to the crowd.
            return crowd if mean(range(_OUTER_BIN + 1, _OUTER_BIN + 5)) > 0.9 * usual else None
    return None
