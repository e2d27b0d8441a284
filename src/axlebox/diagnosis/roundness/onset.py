"""A fault that begins during a recording, as a flat does in braking. An average over the whole would hide it."""

import numpy as np

from axlebox.arrays import Bools, Complexes
from axlebox.dsp.orders import power

_FEWEST_ROWS = 12
_GROWTH = 4.0  # In power. No change of speed or track does this much to the measured shape.
_SURE = 12.0  # Power of an order over the noise in its mean.
_POLYGON_UM, _FLAT_ORDERS = 15.0, 12


def find_onset(rows: Complexes, trust: Bools) -> int:
    """The row from which a wheel is clearly worse to the end, or 0. `rows` is (n_wheels, n_rows, n_orders) [µm]."""
    counted = (rows * trust)[:, ::-1]
    count = np.cumsum(trust[::-1], axis=0)
    total, total_power = np.cumsum(counted, axis=1), np.cumsum(power(counted), axis=1)
    best, onset = 0.0, 0
    length = _FEWEST_ROWS
    while count[-1, 0] - count[min(length, len(count)) - 1, 0] >= _FEWEST_ROWS:
        late, early = np.maximum(count[length - 1], 1), np.maximum(count[-1] - count[length - 1], 1)
        after, before = total[:, length - 1] / late, (total[:, -1] - total[:, length - 1]) / early
        scatter = total_power[:, length - 1] / late - power(after)
        usual = (total_power[:, -1] - total_power[:, length - 1]) / early - power(before)
        # So few rows may scatter little by chance.
        noise = 1.5 * np.maximum(scatter, usual / 2) / late + 1e-9
        sureness = power(after - before) / noise
        grown = (sureness > _SURE) & (power(after) > _GROWTH * power(before)) & (late >= _FEWEST_ROWS)
        polygon = (grown & (sureness > 4 * _SURE) & (np.abs(after) > _POLYGON_UM)).any()
        score = float(sureness[grown].sum())
        if (polygon or grown.sum(axis=1).max() >= _FLAT_ORDERS) and score > best:
            best, onset = score, len(count) - length
        length += length // 4
    return onset
