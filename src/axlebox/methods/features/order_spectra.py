"""Windows against the wheel's angle. The logged speed gives it closely enough: no lock is needed."""

from typing import NamedTuple, Self

import numpy as np

from axlebox.arrays import Floats
from axlebox.dsp.orders import AngleGrid

POINTS_A_TURN, FRAME_TURNS = 128, 8
LINE_ORDERS = np.arange(40 * FRAME_TURNS + 1) / FRAME_TURNS
"""The order of each line of a spectrum."""


class OrderSpectra(NamedTuple):
    """Orders are the nominal wheel's, so a worn one's lines lie up to a tenth above whole numbers.

    Attributes
    ----------
    grids : by the number of each window whose speed is known
    power : (n_windows, n_channels, n_lines) [(m/s²)²]
        Squared amplitude; NaN for the other windows.
    rotation_hz : (n_windows,)
    """

    grids: dict[int, AngleGrid]
    power: Floats
    rotation_hz: Floats

    @classmethod
    def of(cls, samples: Floats, speeds: Floats, rate_hz: float, diameter_mm: float) -> Self:
        turns = np.cumsum(speeds, axis=-1) / (rate_hz * np.pi * diameter_mm * 1e-3)
        power = np.full((*samples.shape[:2], len(LINE_ORDERS)), np.nan)
        grids = {}
        for index in np.flatnonzero(np.isfinite(turns[:, -1])).tolist():
            grids[index] = _padded_to_a_frame(AngleGrid.of(samples[index], turns[index], POINTS_A_TURN))
            power[index] = grids[index].spectra(FRAME_TURNS)[1].mean(axis=1)
        return cls(grids, power, turns[:, -1] * rate_hz / turns.shape[1])


def _padded_to_a_frame(grid: AngleGrid) -> AngleGrid:
    if (missing := FRAME_TURNS - grid.n_turns) <= 0:
        return grid
    return AngleGrid(np.pad(grid.values, ((0, 0), (missing // 2, missing - missing // 2), (0, 0))))
