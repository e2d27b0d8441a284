"""One wheelset over one stretch of running: from its boxes' acceleration to its wheels' orders and flats."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.diagnosis.roundness.averaging import Average, robust_average
from axlebox.diagnosis.roundness.background import Background
from axlebox.diagnosis.roundness.flats import FlatShapes, FoundFlat
from axlebox.diagnosis.roundness.onset import find_onset
from axlebox.diagnosis.roundness.track_response import TrackResponse, identify_track
from axlebox.dsp.orders import AngleGrid, power
from axlebox.dsp.rotation.alignment import Pattern, small_errors
from axlebox.dsp.rotation.angle import Angle
from axlebox.vehicle import Vehicle

N_ORDERS = 40
"""Orders that are always reported. Higher ones find flats, and are reported where one is large."""

PASSBAND = 0.4
"""The share of the sample rate up to which a logger's anti-alias filter is taken to be flat."""

_POINTS = 512
_HIGHEST_HZ = 1000.0  # The rail rings between its sleepers above this, which the model does not know.
_RESONANCE_HZ = 40.0
_HARMLESS_SOFTENING = 0.07
_TURNS_A_SPAN = 24
SPECTRUM_TURNS = 16
_SIDES = np.array([[1, 1], [1, -1]])  # Left and right from bounce and roll.


@dataclass(frozen=True, eq=False)
class Reading:
    """One wheel over one stretch. Arrays run over orders 1 and up, and amplitudes are in µm.

    `noise` is the variance that longer running would remove, and is infinite for an unknown order. `doubt` is the
    relative variance of the amplitude that it would not: the track's response. `spans` holds the amplitudes
    through the stretch, at `span_times_s`, and `spectrum` the acceleration's power in sixteenths of an order.
    `rail_um` is the rail's own unevenness over one turn, in the long waves that any axle follows.
    `is_new` says that the wheel grew worse within the stretch, and that only what followed was read.
    """

    orders: Complexes
    noise: Floats
    doubt: Floats
    flats: tuple[FoundFlat, ...]
    smallest_flat: float | None
    rail_um: float
    is_new: bool
    turns: int
    rotation_hz: float
    span_times_s: Floats
    spans: Floats
    spectrum: Floats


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
    usable = np.r_[usable, False][: grid.n_turns - 1]
    modes = (
        grid if len(boxes) == 1 else AngleGrid(np.tensordot(_SIDES.astype(np.float32) / 2, grid.values, 1))
    )
    highest_hz = min(PASSBAND * native_rate_hz, _HIGHEST_HZ)

    centres = np.arange(1.0, grid.n_turns)
    rates = angle.rate_at(centres)
    frequency_hz = rates[:, None] * np.arange(1, grid.highest_order + 1)
    trust = usable[:, None] & (frequency_hz <= highest_hz)
    to_microns = -1e6 / (2 * np.pi * frequency_hz) ** 2 * _calibration(vehicle, frequency_hz)
    accelerations = modes.by_turn()
    softening = _softening(accelerations, frequency_hz, vehicle)
    merit = 1 / (1 + (softening / _HARMLESS_SOFTENING) ** 2)
    response = identify_track(
        Background.measure(modes, angle, usable * merit / merit.max(), highest_hz), vehicle.wheelset
    )
    rows = accelerations * (to_microns / response.at(frequency_hz)).astype(np.complex64)
    rows = _realigned(rows, trust, angle)
    sides = rows if len(boxes) == 1 else np.tensordot(_SIDES.astype(np.float32), rows, 1)
    onset = find_onset(sides, trust)
    usable[:onset] = trust[:onset] = False
    average = robust_average(sides, trust, merit)
    noise, doubt = _uncertainty(average, response, frequency_hz)
    doubt = doubt + (softening @ average.weight) ** 2 * (frequency_hz.mean(axis=0) > _RESONANCE_HZ)

    rotation_hz = float(usable.sum() / (1 / rates[usable]).sum())
    shapes = FlatShapes.on(
        response.seat, vehicle.wheelset, radius, float(np.median(rates[usable])), grid.highest_order
    )
    flats = [shapes.find(*wheel) for wheel in zip(average.mean, average.noise, strict=True)]
    starts = np.arange(0, max(len(centres) - _TURNS_A_SPAN // 2, 1), _TURNS_A_SPAN)
    share = np.add.reduceat(average.weight[..., :N_ORDERS], starts, axis=1)
    spans = np.abs(np.add.reduceat((average.weight * sides)[..., :N_ORDERS], starts, axis=1))
    spans /= np.where(share > 0, share, np.nan)
    spectra = grid.spectra(SPECTRUM_TURNS)[1][..., : N_ORDERS * SPECTRUM_TURNS + SPECTRUM_TURNS // 2]
    rail = np.diff(sides[:, usable, 1:4], axis=1)
    return [
        Reading(
            orders=average.mean[side],
            noise=noise[side],
            doubt=doubt[side],
            flats=tuple(flat for flat in flats[side][0] if not _is_echo(flat, flats[-1 - side][0])),
            smallest_flat=flats[side][1],
            rail_um=float(np.median(np.abs(rail[side]))),
            is_new=onset > 0,
            turns=int(usable.sum()),
            rotation_hz=rotation_hz,
            span_times_s=angle.time_of(starts + _TURNS_A_SPAN / 2),
            spans=spans[side].T,
            spectrum=spectra[side].mean(axis=0),
        )
        for side in range(len(boxes))
    ]


def _calibration(vehicle: Vehicle, frequency_hz: Floats) -> Floats | float:
    if vehicle.calibration is None:
        return 1.0
    curve = vehicle.calibration
    return 10 ** (np.interp(frequency_hz, curve.frequency_hz, curve.correction_db, left=0, right=0) / 20)


def _softening(accelerations: Complexes, frequency_hz: Floats, vehicle: Vehicle) -> Floats:
    """The share by which each row may understate the orders above the resonance.

    On corrugation the wheel's load swings by much of its static value, and a contact that is half unloaded passes
    on less of the wheel's own shape.
    """
    scatter = accelerations - accelerations.mean(axis=1, keepdims=True)
    squared = (power(scatter).sum(axis=0) * (frequency_hz < 200)).sum(axis=1) / 1.5
    return ndimage.uniform_filter1d(squared, 3) * (vehicle.wheelset.mass / vehicle.wheelset.axle_load) ** 2


def _realigned(rows: Complexes, trust: Bools, angle: Angle) -> Complexes:
    """With the track's phase now known, take out what the tracker mistook for angle as the speed changed."""
    spread = np.sqrt(np.median(power(rows - rows.mean(axis=1, keepdims=True)), axis=1, keepdims=True)) + 1e-9
    centres = np.arange(1.0, rows.shape[1] + 1)
    loud = np.maximum(power(rows / spread).mean(axis=(0, 2)), 1e-9)
    scale = (trust / np.sqrt(np.maximum(loud / np.median(loud), 1))[:, None] / spread).astype(np.float32)
    pattern = Pattern(rows * scale, trust[:, 0])
    better = angle.corrected(centres, small_errors(pattern), trust[:, 0] * min(pattern.sharpness(), 1e8))
    moved = np.interp(angle.time_of(centres), angle.times_s, better.turns) - centres
    phase = (-2 * np.pi * np.outer(moved, pattern.numbers)).astype(np.float32)
    return rows * (np.cos(phase) + 1j * np.sin(phase))


def _uncertainty(average: Average, response: TrackResponse, frequency_hz: Floats) -> tuple[Floats, Floats]:
    """Redo the inversion with each draw of the response. What leaks in from the other wheel counts as noise."""
    n_bins, n_orders = response.best.shape[-1], frequency_hz.shape[1]
    cells = np.rint(response.bins(frequency_hz)).astype(int) * n_orders + np.arange(n_orders)
    share = np.bincount(cells.ravel(), average.weight.mean(axis=0).ravel(), n_bins * n_orders).reshape(
        n_bins, -1
    )
    ratio = (response.draws / response.best).reshape(-1, n_bins).astype(np.complex64)
    errors = (np.log(np.abs(ratio)) @ share + 1j * (np.angle(ratio) @ share)).reshape(
        *response.draws.shape[:2], -1
    )
    doubt = (errors.real**2).mean(axis=(0, 1))
    if len(average.mean) == 2:
        leak = power((errors[:, 0] - errors[:, 1]) / 2).mean(axis=0) * power(average.mean[::-1])
    else:
        # The other wheel is unseen, and taken to be as rough as this one's ordinary orders.
        leak = (response.crosstalk @ share) ** 2 * ndimage.median_filter(
            power(average.mean), (1, 7), mode="mirror"
        )
    return average.noise + leak, np.broadcast_to(doubt, average.mean.shape)


def _is_echo(flat: FoundFlat, across: list[FoundFlat]) -> bool:
    """A blow on the other wheel reaches this box through the axle, at the same angle and far weaker."""
    return any(
        flat.length < 0.62 * other.length and abs((flat.turns - other.turns + 0.5) % 1 - 0.5) < 0.025
        for other in across
    )
