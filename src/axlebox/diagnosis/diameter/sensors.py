"""Which of an axle's sensors can be used, when, and which way round they point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.diagnosis.diameter import frames
from axlebox.io import Damage
from axlebox.recording import KMH, Channel, Recording

SHORTEST_BLOCK_S = 5.0

_ROLL_LINES = slice(4, 12)
_WEAKEST_COUPLING = 0.1
_NEEDS = "A diameter difference needs a lateral and a vertical sensor"


class UnusableError(Exception):
    """Why an axle cannot be read in one block."""


@dataclass(frozen=True, eq=False)
class AxleView:
    """An axle's whitened spectra, turned so that they agree with one another.

    `signs` says by what each channel was multiplied. That leaves open whether all of them read backwards.
    A lone right box is mirrored into a left one.
    """

    lateral: Complexes
    verticals: Complexes
    speed: Floats
    usable: Bools
    sides: str
    signs: dict[str, int]

    def negated(self) -> Self:
        signs = {name: -sign for name, sign in self.signs.items()}
        return replace(self, lateral=-self.lateral, verticals=-self.verticals, signs=signs)

    def features(self) -> tuple[Floats, Floats]:
        return frames.frame_features(self.lateral, self.verticals, self.speed)


def view_axle(
    block: Recording, axle: int, speeds_kmh: tuple[float, float], damage: Sequence[Damage] = ()
) -> AxleView:
    """Look at one axle while the speed is within `speeds_kmh`. Raises `UnusableError`."""
    channels = [channel for channel in block.channels if channel.axle == axle and channel.direction != "x"]
    if lacking := {"y", "z"} - {channel.direction for channel in channels}:
        raise UnusableError(
            f"{_NEEDS}, and there is no channel {axle}L_{min(lacking)} or {axle}R_{min(lacking)}."
        )
    channels = [c for c in channels if (c.native_rate_hz or block.rate_hz) >= 0.999 * frames.SLOWEST_RATE_HZ]
    if len({channel.direction for channel in channels}) < 2:
        raise UnusableError(f"{_NEEDS}, both sampled at {frames.SLOWEST_RATE_HZ:g} Hz or more.")
    speed, running = _running(block, speeds_kmh)
    spectra = {
        channel: _spectra(block, channel, damage) for channel in sorted(channels, key=lambda c: c.name)
    }
    sound = {channel: running & np.isfinite(lines[:, 0]) for channel, lines in spectra.items()}
    laterals, verticals = (_healthiest(sound, direction) for direction in "yz")
    usable = np.logical_and.reduce([sound[channel] for channel in (*laterals, *verticals)])
    if usable.sum() * frames.HOP_S < SHORTEST_BLOCK_S / 2:
        raise UnusableError(f"{_NEEDS}, but one of them is dead, clipped or full of gaps. Check the sensors.")

    shaking = np.array([spectra[channel] for channel in verticals])
    swaying = np.array([frames.untilted(spectra[channel], shaking, usable) for channel in laterals])
    shaking, swaying = frames.whitened(shaking, usable), frames.whitened(swaying, usable)
    # Lifting a wheel rolls the axle and throws it sideways. The quarter-cycle lag of that is the same on
    # every wagon, and opposite for the two sides, so it tells which way each sensor points.
    coupling = (swaying[:, None] * shaking.conj())[..., usable, _ROLL_LINES].imag.mean(axis=(2, 3))
    coupling *= [1 if channel.side == "L" else -1 for channel in verticals]
    if np.abs(coupling).min() < _WEAKEST_COUPLING:
        raise UnusableError(
            "Lateral motion does not follow vertical motion as it does on a wagon's axle. "
            "Check the sensors' mounting and the channels' names."
        )
    upward = np.sign(coupling[0]).astype(np.float32)
    leftward = np.sign(coupling @ upward).astype(np.float32)
    sides = "".join(str(channel.side) for channel in verticals)
    lateral = frames.whitened(np.tensordot(leftward, swaying, 1), usable) * (-1 if sides == "R" else 1)
    signs = {c.name: int(sign) for c, sign in zip((*laterals, *verticals), (*leftward, *upward), strict=True)}
    return AxleView(lateral, shaking * upward[:, None, None], speed, usable, sides, signs)


def _running(block: Recording, speeds_kmh: tuple[float, float]) -> tuple[Floats, Bools]:
    if block.duration_s < SHORTEST_BLOCK_S:
        raise UnusableError("The recording is too short to show a diameter difference. Record for 2 minutes.")
    if block.speed is None:
        raise UnusableError("A diameter difference needs the speed. Log it, or give --speed-kmh.")
    middles = frames.frame_starts(block.n_times, block.rate_hz) + round(frames.HOP_S * block.rate_hz)
    speed, (slowest, fastest) = np.abs(block.speed[middles]), speeds_kmh
    running = (speed >= (slowest - 0.5) * KMH) & (speed <= (fastest + 0.5) * KMH)
    if running.sum() * frames.HOP_S < SHORTEST_BLOCK_S / 2:
        raise UnusableError(
            f"The diameter model knows speeds of {slowest:g} to {fastest:g} km/h only. Record within them."
        )
    return np.where(running, speed, speed[running].mean()), running


def _spectra(block: Recording, channel: Channel, damage: Sequence[Damage]) -> Complexes:
    signal = block.signal(channel.name).astype(np.float32)
    for found in damage:
        if found.channel == channel.name:
            signal[found.first : found.stop] = np.nan
    return frames.frame_spectra(signal, block.rate_hz)


def _healthiest(sound: dict[Channel, Bools], direction: str) -> list[Channel]:
    """The sensors of one direction, less one that is out of action much of the time."""
    counts = {
        channel: int(usable.sum()) for channel, usable in sound.items() if channel.direction == direction
    }
    return [channel for channel, count in counts.items() if count >= max(counts.values()) / 2]
