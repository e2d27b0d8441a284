"""Several readings of one wheel as one. Each stretch starts at its own angle, and may run backwards."""

from dataclasses import replace

import numpy as np
from scipy import fft

from axlebox.arrays import Complexes, Floats
from axlebox.diagnosis.roundness.flats import FoundFlat
from axlebox.diagnosis.roundness.reading import Reading
from axlebox.dsp.orders import phasors
from axlebox.dsp.spectra import power

_PLACES = 2048


def combine(readings: list[Reading]) -> Reading:
    """Weigh each reading by its uncertainty. Times in `span_times_s` must share one origin."""
    readings = readings[max((index for index, reading in enumerate(readings) if reading.is_new), default=0) :]
    if len(readings) == 1:
        return readings[0]
    reference = max(readings, key=lambda reading: reading.turns)
    aligned = [_aligned(reading, reference) for reading in readings]
    orders = np.array([reading.orders for reading in aligned])
    noise = np.array([reading.noise for reading in aligned])
    doubt = np.array([reading.doubt for reading in aligned])
    known = np.isfinite(noise)
    typical = _mean(power(orders), 1 / noise)
    weight = 1 / (noise + 2 * doubt * typical)
    share = weight / (weight.sum(axis=0) + 1e-300)
    noise = np.where(known, noise, 0)
    mean = (share * orders).sum(axis=0)
    # Phases that disagree must not cancel a fault, so the mean keeps the power that the readings surely hold.
    surely = (share * (power(orders) - noise)).sum(axis=0) - 3 * np.sqrt(((share * noise) ** 2).sum(axis=0))
    mean *= np.sqrt(np.maximum(surely / (power(mean) + 1e-300), 1))
    turns = np.array([reading.turns for reading in readings])
    shown = [reading.smallest_flat for reading in readings if reading.smallest_flat is not None]
    return Reading(
        orders=mean,
        noise=np.where(known.any(axis=0), (share**2 * noise).sum(axis=0), np.inf),
        # One line and one vehicle err alike from stretch to stretch, so this does not average out.
        doubt=(share * doubt).sum(axis=0),
        flats=_confirmed_flats(aligned),
        smallest_flat=float(np.median(shown)) if shown else None,
        rail_um=float(np.median([reading.rail_um for reading in readings])),
        is_new=readings[0].is_new,
        turns=int(turns.sum()),
        rotation_hz=float(turns.sum() / (turns / [reading.rotation_hz for reading in readings]).sum()),
        span_times_s=np.concatenate([reading.span_times_s for reading in readings]),
        spans=np.hstack([reading.spans for reading in readings]),
        spectrum=np.average([reading.spectrum for reading in readings], axis=0, weights=turns),
    )


def _mean(values: Floats, weight: Floats) -> Floats:
    return (values * weight).sum(axis=0) / (weight.sum(axis=0) + 1e-300)


def _aligned(reading: Reading, reference: Reading) -> Reading:
    weight = 1 / (reading.noise + reference.noise + 0.1 * (power(reading.orders) + power(reference.orders)))
    both_ways = np.array([reading.orders, reading.orders.conj()])
    match = fft.irfft(np.pad(both_ways * reference.orders.conj() * weight, ((0, 0), (1, 0))), _PLACES)
    backwards, place = np.unravel_index(match.argmax(), match.shape)
    shift = place / _PLACES

    def turned(orders: Complexes) -> Complexes:
        return (orders.conj() if backwards else orders) * phasors(shift * np.arange(1, len(orders) + 1))

    flats = tuple(
        flat._replace(
            turns=float((-flat.turns if backwards else flat.turns) - shift) % 1, felt=turned(flat.felt)
        )
        for flat in reading.flats
    )
    return replace(reading, orders=turned(reading.orders), flats=flats)


def _confirmed_flats(readings: list[Reading]) -> tuple[FoundFlat, ...]:
    """A flat does not heal: it counts if it shows twice, or where too few readings follow to deny it."""
    groups: list[list[tuple[int, FoundFlat]]] = []
    for index, reading in enumerate(readings):
        for flat in reading.flats:
            for group in groups:
                if flat.is_at(group[0][1]):
                    group.append((index, flat))
                    break
            else:
                groups.append([(index, flat)])
    return tuple(
        sorted((flat for _, flat in group[-5:]), key=lambda flat: flat.length)[len(group[-5:]) // 2]
        for group in groups
        if len(group) > 1 or group[0][0] >= len(readings) - 4
    )
