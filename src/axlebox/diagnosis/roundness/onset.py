"""A fault that begins during a recording, as a flat does in braking. An average over the whole would hide it."""

import numpy as np

from axlebox.arrays import Bools, Complexes
from axlebox.dsp.spectra import power

_FEWEST_ROWS = 12
_GROWTH = 4.0  # In power. No change of speed or track does this much to the measured shape.
_SURE = 12.0  # Power of an order over the noise in its mean.
_POLYGON_UM, _FLAT_ORDERS = 15.0, 12


def find_onset(rows: Complexes, trust: Bools) -> int:
    """The row from which a wheel is clearly worse to the end, or 0. `rows` is (n_wheels, n_rows, n_orders) [µm]."""
    lengths = [_FEWEST_ROWS]
    while trust[: -lengths[-1], 0].sum() >= _FEWEST_ROWS:
        lengths.append(lengths[-1] + lengths[-1] // 4)
    onsets = len(trust) - np.array(lengths[:-1], int)
    is_late = np.arange(len(trust)) >= onsets[:, None]
    parts, counted = np.concatenate([is_late, ~is_late]).astype(np.float32), rows * trust
    count = np.maximum(parts @ trust.astype(np.float32), 1)
    mean = (parts @ counted.view(np.float32)).view(np.complex64) * (1 / count)
    scatter, usual = np.split(parts @ power(counted) / count - power(mean), 2, axis=1)
    (after, before), late = np.split(mean, 2, axis=1), count[: len(onsets)]
    # So few rows may scatter little by chance.
    sureness = power(after - before) / (1.5 * np.maximum(scatter, usual / 2) / late + 1e-9)
    grown = (sureness > _SURE) & (power(after) > _GROWTH * power(before)) & (late >= _FEWEST_ROWS)
    polygon = (grown & (sureness > 4 * _SURE) & (np.abs(after) > _POLYGON_UM)).any(axis=(0, 2))
    flat = grown.sum(axis=2).max(axis=0) >= _FLAT_ORDERS
    score = (sureness * grown).sum(axis=(0, 2)) * (polygon | flat)
    return int(onsets[score.argmax()]) if score.any() else 0
