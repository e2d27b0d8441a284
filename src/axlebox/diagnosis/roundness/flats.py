"""Flats: dips in the outline that are short, at one angle, and as deep as their length implies."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from axlebox.arrays import Complexes, Floats
from axlebox.dsp.orders import phasors, power, wrapped
from axlebox.dsp.smoothing import moving_mean
from axlebox.jit import kernel
from axlebox.mechanics.axle_response import Seat, contact_stiffness, rail_receptance
from axlebox.vehicle.description import Wheelset

_LENGTHS = np.geomspace(0.009, 0.16, 73)
_SHORTEST = 0.013  # Below this a dip is no deeper than ordinary roughness.
_POINTS, _DIP_POINTS = 1024, 128
_FOUND = 17.0  # Chance passes this score about once in 50,000 wheels.
_MOST_FLATS = 8
_SAME_PLACE_TURNS = 0.025
_ECHO = 0.3  # What is left of a fitted flat can pass for another of this share of its length.
_SHORTEST_LATER = 0.016
_TOLERANCE = 0.1  # Fits whose costs differ by less than this share are about as good.
_PATCH = 0.016  # The contact patch evens out waves shorter than this [m].
_RAIL_MASS = 45.0  # The part of the rail that moves with a blow [kg].
_RAIL_RADIATION = 100e3  # Damping by the waves that leave along the rail [N·s/m].


class FoundFlat(NamedTuple):
    """A flat of `length` [m] at the angle `turns`. `felt` holds its orders [µm] as the axle feels them."""

    length: float
    turns: float
    rounded: bool
    felt: Complexes

    def is_at(self, other: "FoundFlat") -> bool:
        return bool(abs(wrapped(self.turns - other.turns)) < _SAME_PLACE_TURNS)


def flat_outline(length: float, rounded: bool, radius: float, distance: Floats) -> Floats:
    """Depth [m] at `distance` [m] from the middle of a fresh chord, or of a flat worn to a raised cosine."""
    across = np.minimum(np.abs(2 * distance / length), 1)
    return length**2 / (8 * radius) * (np.cos(np.pi / 2 * across) ** 2 / 2 if rounded else 1 - across**2)


@dataclass(frozen=True, eq=False)
class FlatShapes:
    """The orders [µm] that flats at angle 0 would show at this speed, (2, n_lengths, n_orders), fresh ones first.

    A wheel cannot follow a long flat down: it leaves the rail. The shapes come from a small model of that.
    """

    orders: Complexes
    circumference: float
    speed: float

    @classmethod
    def on(
        cls, seat: Seat, wheelset: Wheelset, radius: float, rotation_hz: float, n_orders: int
    ) -> "FlatShapes":
        load, circumference = wheelset.axle_load / 2, 2 * np.pi * radius
        dips = _centre_dips(radius).copy()
        track = 1 / rail_receptance(20.0, seat)
        damping = track.imag / (2 * np.pi * 20) + _RAIL_RADIATION
        contact = contact_stiffness(load, radius)
        step_s = 1 / (rotation_hz * _POINTS)
        _felt_dips(dips, step_s, load, contact, wheelset.mass / 2, track.real, damping)
        numbers = np.arange(1, n_orders + 1)
        patch = 1 / (1 + (numbers / circumference * _PATCH) ** 2)
        orders = (dips.T.astype(np.float32) @ _transform(n_orders).view(np.float32)).view(np.complex64)
        orders *= patch.astype(np.float32)
        return cls(orders.reshape(2, len(_LENGTHS), n_orders), circumference, rotation_hz * circumference)

    def find(self, orders: Complexes, noise: Floats) -> tuple[list[FoundFlat], float | None]:
        """The flats in a wheel's `orders` [µm], and the shortest length [m] that would have shown."""
        known = np.isfinite(noise)
        rest, found = orders * known, list[FoundFlat]()
        searched = np.ones(_POINTS, bool)
        while True:
            level = _local_level(rest, noise)
            scores = self._scores(rest, level) * searched
            if scores.max() < _FOUND or len(found) == _MOST_FLATS:
                break
            flat = self._fit(rest, noise, int(scores.argmax()))
            if flat.length < max(
                [_SHORTEST, *(max(_ECHO * other.length, _SHORTEST_LATER) for other in found)]
            ):
                break
            found.append(flat)
            rest = rest - flat.felt * known
            # The landing rings on for some milliseconds, and no model gets all of that right.
            behind = wrapped(np.arange(_POINTS) / _POINTS - flat.turns) * self.circumference
            searched &= (behind < -flat.length - 0.02) | (behind > flat.length + 0.02 + 0.004 * self.speed)
        # Each flat was first fitted with the later ones still in the way.
        for index, flat in enumerate(found if len(found) > 1 else []):
            found[index] = self._fit(rest + flat.felt * known, noise, round(flat.turns * _POINTS))
            rest = rest + (flat.felt - found[index].felt) * known
        expected = np.minimum(power(self.orders) / level, 2).sum(axis=-1).min(axis=0)
        shown = _LENGTHS[expected > 1.3 * _FOUND]
        return found, max(float(shown[0]), _SHORTEST) if len(shown) else None

    def _scores(self, orders: Complexes, level: Floats) -> Floats:
        """At each angle, the best matched filter's power over chance. No single order can make it large."""
        white = orders / np.sqrt(np.maximum(level, power(orders) / 2.5))
        shapes = self.orders[:, 6::6].reshape(-1, len(orders)) * level**-0.5
        sizes = np.abs(shapes)
        shapes *= 1 / np.maximum(sizes, sizes.max(axis=1, keepdims=True) / 3 + 1e-20)
        # Only the size counts, so it does no harm that the transform takes order 1 for order 0.
        matched = fft.ifft(shapes.conj() * white, _POINTS, norm="forward")
        return (power(matched) / (power(shapes) @ power(white) + 1e-20)[:, None]).max(axis=0)

    def _fit(self, orders: Complexes, noise: Floats, near: int) -> FoundFlat:
        turns = (near + np.arange(-24, 12, 0.5)) / _POINTS
        known, level = np.isfinite(noise), _local_level(orders, noise)
        shifts = phasors(-np.outer(turns, np.arange(1, len(orders) + 1)))
        seen = (orders * shifts.conj())[:, known]
        # Long waves carry a flat's volume, and the response is surest there; its faint short waves must not rule.
        scale = (noise + 0.3 * level + 0.03 * level[known][len(seen[0]) // 4])[known].astype(np.float32)
        shapes = self.orders[:, :, None, known]
        cost = np.log1p(power(seen - shapes) / scale) @ (1 / (np.flatnonzero(known) + 20)).astype(np.float32)
        rounded, length, place = np.unravel_index(cost.argmin(), cost.shape)
        felt = self.orders[rounded, length] * shifts[place]
        # A fresh flat feels much like a rounded one a fifth longer, so the length leans on both shapes.
        by_length = cost.min(axis=2)
        odds = np.exp((cost.min() - by_length.min(axis=1)) / (_TOLERANCE * cost.min()))
        likeliest = np.exp(np.average(np.log(_LENGTHS[by_length.argmin(axis=1)]), weights=odds))
        return FoundFlat(float(likeliest), float(turns[place] % 1), bool(rounded), felt)


@functools.lru_cache(maxsize=32)
def _centre_dips(radius: float) -> Floats:
    """How far the centre of a slow wheel sinks over each flat: it rests on whichever point reaches lowest."""
    step = 2 * np.pi * radius / _POINTS
    distance = (np.arange(_DIP_POINTS) - _DIP_POINTS // 2) * step
    reach = np.arange(-160, 161)[:, None] * step / 4
    dips = [
        (flat_outline(length, rounded, radius, distance + reach) + reach**2 / (2 * radius)).min(axis=0)
        for rounded in (False, True)
        for length in _LENGTHS
    ]
    # As much again follows each dip, for the landing.
    return np.pad(np.column_stack(dips), ((0, _DIP_POINTS), (0, 0)))


@functools.cache
def _transform(n_orders: int) -> Complexes:
    """From a dip [m] to the orders of the radius [µm], with the middle of the flat at angle 0."""
    turns = (np.arange(2 * _DIP_POINTS) - _DIP_POINTS // 2) / _POINTS
    return phasors(-np.outer(turns, np.arange(1, n_orders + 1))) * np.float32(-2e6 / _POINTS)


def _local_level(orders: Complexes, noise: Floats) -> Floats:
    """The usual power of the orders around each one; infinite where it is unknown."""
    known = np.isfinite(noise)
    level = np.full(len(orders), np.inf, np.float32)
    median = ndimage.median_filter(power(orders[known]), 15, mode="reflect") / np.log(2)
    level[known] = np.maximum(moving_mean(median, 5), noise[known])
    return level


@kernel(reorder=True)
def _felt_dips(
    dips: Floats, step_s: float, load: float, contact: float, mass: float, stiffness: float, damping: float
) -> None:
    """Replace each column with the one that a linear spring in constant contact would need for the same force."""
    squeeze = 1.5 * load / contact
    substeps = int(step_s / 4e-5) + 1
    step = step_s / substeps
    wheel, wheel_speed, rail, rail_speed, lost, felt = np.zeros((6, dips.shape[1]))
    for i in range(len(dips) - 1):
        here, ahead = dips[i], dips[i + 1]
        for dip in range(len(here)):
            felt[dip] = lost[dip] / contact + rail[dip] - wheel[dip]
        for substep in range(substeps):
            for dip in range(len(here)):
                depth = here[dip] + (ahead[dip] - here[dip]) * (substep / substeps)
                pressed = max(1.0 + (rail[dip] - wheel[dip] - depth) / squeeze, 0.0)
                lost[dip] = load * (1.0 - pressed * np.sqrt(pressed))
                wheel_speed[dip] -= lost[dip] / mass * step
                rail_speed[dip] += (
                    (lost[dip] - stiffness * rail[dip] - damping * rail_speed[dip]) / _RAIL_MASS * step
                )
                wheel[dip] += wheel_speed[dip] * step
                rail[dip] += rail_speed[dip] * step
        for dip in range(len(here)):
            here[dip] = felt[dip]
