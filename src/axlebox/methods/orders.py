"""Inputs that repeat with each turn of the wheel."""

import numpy as np

from axlebox.arrays import Floats, Ints
from axlebox.dsp.orders import AngleGrid, power
from axlebox.dsp.rotation.tracking import track_rotation
from axlebox.errors import InputError
from axlebox.methods.windows import Windows
from axlebox.recording import Recording

N_ORDERS = 30
_POINTS = 128
_FEWEST_TURNS = 2


def wheel_turns(recording: Recording, stretches: Ints, diameter_mm: float) -> Floats:
    """The angle (n_channels, n_times) [turns] of each channel's axle, counted afresh in each stretch.

    It is NaN outside the stretches. Where no comb of orders shows, it follows the logged speed.
    """
    if recording.speed is None:
        raise InputError(
            f"{recording.source or 'The recording'} has no speed, which the order inputs need. "
            "Give a speed column or --speed-kmh."
        )
    turns = np.full(recording.samples.shape, np.nan)
    for first, stop in stretches:
        if stop - first < recording.rate_hz:
            continue
        piece = recording.cut(first, stop)
        guess_hz = np.abs(recording.speed[first:stop]) / (np.pi * diameter_mm * 1e-3)
        for axle in {channel.axle for channel in piece.channels}:
            rows = [row for row, channel in enumerate(piece.channels) if channel.axle == axle]
            vertical = [row for row in rows if piece.channels[row].direction == "z"]
            rotation = track_rotation(
                piece.samples[vertical or rows],
                rate_hz=piece.rate_hz,
                guess_hz=guess_hz,
                tacho_turns=piece.tacho_turns,
            )
            turns[rows, first:stop] = rotation.angle.sampled(piece.n_times, piece.rate_hz)
    return turns


def order_levels(windows: Windows) -> tuple[Floats, Floats, Floats]:
    """What repeats with each turn, what does not, and the rate of turning.

    Returns
    -------
    lines, background : (n_windows, n_channels, N_ORDERS) [dB re 1 µm]
        The box's displacement in orders 1 and up: its mean over the turns, and one turn's scatter about that.
    rotation_hz : (n_windows, n_channels)
        All are NaN where a window holds under two turns.
    """
    assert windows.turns is not None
    n_windows, n_channels, length = windows.samples.shape
    covered = windows.turns[..., -1] - windows.turns[..., 0]
    covered[~(covered >= _FEWEST_TURNS)] = np.nan
    squares = np.full((2, n_windows, n_channels, N_ORDERS), np.nan)
    for at in map(tuple, np.argwhere(np.isfinite(covered))):
        grid = AngleGrid.of(windows.samples[at][None], windows.turns[at] - windows.turns[at][0], _POINTS)
        by_turn = grid.by_turn()[0, :, :N_ORDERS]
        mean = by_turn.mean(axis=0)
        squares[:, *at] = power(mean), power(by_turn - mean).mean(axis=0)
    rotation_hz = covered * windows.rate_hz / (length - 1)
    angular = 2 * np.pi * rotation_hz[..., None] * np.arange(1, N_ORDERS + 1)
    lines, background = 10 * np.log10(squares / 2 / angular**4 * 1e12 + 1e-6)
    return lines, background, rotation_hz
