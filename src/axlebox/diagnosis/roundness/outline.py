"""A reading in the depot's terms: levels, outline and run-out, each with its uncertainty."""

import functools
import statistics

import numpy as np
from scipy import fft

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.diagnosis.results import UNLISTED_DB, Z90, Flat, Order, WheelMeasurement
from axlebox.diagnosis.roundness.flat_shapes import flat_outline
from axlebox.diagnosis.roundness.reading import N_ORDERS, Reading
from axlebox.dsp.spectra import power

SIGNIFICANT = 10.0
"""Power over noise from which an order counts as seen. Chance passes it about once in 3,000 orders."""

_POINTS = 720
_LARGE_UM = 5.0
_N_DRAWS = 100
_FLAT_DOUBT = 0.3  # Relative error of a flat's depth, which goes with its length squared.
_DB = 20 / np.log(10)


def level_db(amplitude_um: Floats) -> Floats:
    """RMS re 1 µm of a wave of this amplitude.

    >>> round(float(level_db(np.array(100.0))), 1)
    37.0
    """
    return _DB * np.log(amplitude_um / np.sqrt(2) + 1e-9)


def describe(wheel: str, reading: Reading, radius: float) -> WheelMeasurement:
    """The measurement of a wheel of nominal `radius` [m]."""
    large = (power(reading.orders) > SIGNIFICANT * reading.noise) & (np.abs(reading.orders) > _LARGE_UM)
    n_orders = int(np.flatnonzero(large).max(initial=N_ORDERS - 1)) + 1
    noise, doubt = reading.noise[:n_orders], reading.doubt[:n_orders]
    known = np.isfinite(noise)
    # The axle feels less of a flat than a gauge does, so each flat is taken out and put back in its true shape.
    smooth = known * (reading.orders - sum(flat.felt for flat in reading.flats))[:n_orders].astype(complex)
    dips = np.zeros(_POINTS, np.float32)
    for flat in reading.flats:
        distance = flat.offsets(_POINTS) * 2 * np.pi * radius
        dips = np.minimum(dips, -1e6 * flat_outline(flat.length, flat.rounded, radius, distance))
    of_flats = fft.rfft(dips)[1 : n_orders + 1] * (2 / _POINTS)

    noise = np.where(known, noise, 0)
    kept = np.maximum(1 - noise / (power(smooth) + 1e-12), 0)
    outline = _outline(smooth * np.sqrt(kept) * (kept > 0.5)) + dips
    runout = np.ptp(outline)
    low, high = _runout_interval(smooth, noise, doubt, dips)

    return WheelMeasurement(
        wheel=wheel,
        rotation_hz=round(reading.rotation_hz, 4),
        turns=reading.turns,
        runout_mm=_mm(runout),
        runout_interval_mm=(_mm(min(low, runout)), _mm(max(high, runout))),
        orders=_orders(smooth + of_flats, noise + 0.4 * power(of_flats), doubt, known),
        highest_order=_highest_order(reading, n_orders),
        flats=tuple(
            Flat(length_mm=round(1e3 * flat.length, 1), angle_deg=round(360 * flat.turns, 1))
            for flat in reading.flats
        ),
        smallest_flat_mm=reading.smallest_flat and round(1e3 * reading.smallest_flat, 1),
        outline_mm=tuple(np.round((outline - outline.mean())[::2].astype(float) / 1e3, 4).tolist()),
    )


def _highest_order(reading: Reading, n_listed: int) -> int:
    """How far past the listed orders each one is surely small."""
    ceiling = (np.abs(reading.orders) + Z90 * np.sqrt(reading.noise / 2)) * (1 + Z90 * np.sqrt(reading.doubt))
    return n_listed + int(np.cumprod(level_db(ceiling[n_listed:]) < UNLISTED_DB).sum())


def _runout_interval(orders: Complexes, noise: Floats, doubt: Floats, dips: Floats) -> tuple[float, float]:
    """The middle 90% of the run-outs of wheels that would have given this reading."""
    size, scatter, gain, depth = _draws(len(orders))
    # An order near its noise may be anything from far smaller than it looks to somewhat larger.
    typical = np.maximum(power(orders), noise) * size**2
    share = np.where(power(orders) > SIGNIFICANT * noise, 1, typical / (typical + noise + 1e-12))
    drawn = (share * orders + scatter * np.sqrt(share * noise / 2)) * np.exp(np.sqrt(doubt) * gain)
    outlines = _outline(drawn)
    if dips.any():
        outlines += dips * np.exp(_FLAT_DOUBT * depth)
    low, *_, high = statistics.quantiles(np.ptp(outlines, axis=1).tolist(), n=20, method="inclusive")
    return low, high


@functools.cache
def _draws(n_orders: int) -> tuple[Floats, Complexes, Floats, Floats]:
    rng = np.random.default_rng(0)
    size = rng.uniform(0.05, 1.5, (_N_DRAWS, 1))
    scatter = rng.normal(size=(_N_DRAWS, 2 * n_orders)).view(complex)
    gain, depth = rng.normal(size=(2, _N_DRAWS, 1)).astype(np.float32)
    return size, scatter, gain, depth


def _orders(values: Complexes, noise: Floats, doubt: Floats, known: Bools) -> tuple[Order, ...]:
    """An order that is lost in its noise gets an uncertainty that reaches to its ceiling."""
    squared, noise = power(values), noise + 1e-18
    significant = squared > SIGNIFICANT * noise
    amplitude = np.sqrt(np.where(significant, squared - noise / 2, np.maximum(squared - noise, noise / 4)))
    spread = Z90 * np.sqrt(noise / (2 * amplitude**2) + doubt)
    ceiling = np.sqrt(squared) + Z90 * np.sqrt(noise / 2 + doubt * squared)
    uncertainty = _DB * np.where(significant, spread, np.log(ceiling / amplitude))
    columns = (amplitude / 1e3).round(6), level_db(amplitude).round(2), uncertainty.round(2), significant
    return tuple(
        Order(order=number, amplitude_mm=mm, level_db=level, uncertainty_db=within, significant=shows)
        if known[number - 1]
        else Order(order=number)
        for number, (mm, level, within, shows) in enumerate(
            zip(*map(np.ndarray.tolist, columns), strict=True), 1
        )
    )


def _outline(orders: Complexes) -> Floats:
    spectrum = np.zeros((*orders.shape[:-1], _POINTS // 2 + 1), np.complex64)
    spectrum[..., 1 : orders.shape[-1] + 1] = orders / 2
    return fft.irfft(spectrum, norm="forward")


def _mm(microns: float) -> float:
    return round(float(microns) / 1e3, 4)
