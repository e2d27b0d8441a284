"""One wheelset over one stretch of running: from its boxes' acceleration to its wheels' orders and flats."""

from functools import partial

import numpy as np

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.diagnosis.roundness.averaging import robust_average
from axlebox.diagnosis.roundness.flat_shapes import FlatShapes
from axlebox.diagnosis.roundness.flats import FoundFlat, find_flats
from axlebox.diagnosis.roundness.inversion import invert
from axlebox.diagnosis.roundness.onset import find_onset
from axlebox.diagnosis.roundness.reading import N_ORDERS, SPECTRUM_TURNS, Reading
from axlebox.dsp.orders import AngleGrid
from axlebox.dsp.rotation.angle import Angle
from axlebox.vehicle import Vehicle

_PASSBAND = 0.4  # The share of the sample rate up to which a logger's anti-alias filter is taken to be flat.
_HIGHEST_HZ = 1000.0  # The rail rings between its sleepers above this, which the model does not know.
_POINTS = 512
_TURNS_A_SPAN = 24
# The longest flat that a blow on the other wheel can pass for, as a share of its own.
_ACROSS_THE_AXLE = 0.62


def read_wheels(
    boxes: Floats,
    rate_hz: float,
    angle: Angle,
    usable: Bools,
    vehicle: Vehicle,
    *,
    native_rate_hz: float,
    radius: float,
) -> list[Reading]:
    """Measure the wheel under each of `boxes`: one, or left and right. `usable` marks the rows that count."""
    grid = AngleGrid.of(boxes, angle.sampled(boxes.shape[1], rate_hz), _POINTS)
    # The tracker's thinned signal may end a sample sooner, and so a whole turn.
    usable = np.append(usable, False)[: grid.n_turns - 1]
    inversion = invert(grid, angle, usable, vehicle, min(_PASSBAND * native_rate_hz, _HIGHEST_HZ))
    onset = find_onset(inversion.rows, inversion.trust)
    usable[:onset] = False
    average = robust_average(inversion.rows, inversion.trust & usable[:, None], inversion.merit)
    noise, doubt = inversion.uncertainty(average)

    rates = inversion.frequency_hz[usable, 0].astype(float)
    shapes = FlatShapes(
        inversion.response.seat, vehicle.wheelset, radius, float(np.median(rates)), grid.highest_order
    )
    flats, smallest_flats = zip(*map(partial(find_flats, shapes), average.mean, average.noise), strict=True)
    starts = np.arange(0, max(len(usable) - _TURNS_A_SPAN // 2, 1), _TURNS_A_SPAN)
    spans = _span_amplitudes(inversion.rows[..., :N_ORDERS], average.weight[..., :N_ORDERS], starts)
    _, spectra = grid.spectra(SPECTRUM_TURNS, up_to_order=N_ORDERS + 0.5, overlapping=False)
    rail = np.abs(np.diff(inversion.rows[:, usable, 1:4], axis=1))
    return [
        Reading(
            orders=average.mean[side],
            noise=noise[side],
            doubt=doubt[side],
            flats=tuple(flat for flat in flats[side] if not _is_echo(flat, flats[-1 - side])),
            smallest_flat=smallest_flats[side],
            rail_um=float(np.median(rail[side])),
            is_new=onset > 0,
            turns=len(rates),
            rotation_hz=float(1 / (1 / rates).mean()),
            span_times_s=angle.time_of(starts + _TURNS_A_SPAN / 2),
            spans=spans[side].T,
            spectrum=spectra[side].mean(axis=0),
        )
        for side in range(len(boxes))
    ]


def _span_amplitudes(rows: Complexes, weight: Floats, starts: np.ndarray) -> Floats:
    share = np.add.reduceat(weight, starts, axis=1)
    return np.abs(np.add.reduceat(weight * rows, starts, axis=1)) / np.where(share > 0, share, np.nan)


def _is_echo(flat: FoundFlat, across: list[FoundFlat]) -> bool:
    """A blow on the other wheel reaches this box through the axle, at the same angle and far weaker."""
    return any(flat.length < _ACROSS_THE_AXLE * other.length and flat.is_at(other) for other in across)
