"""Which of an axle's sensors can be used, when, and which way round they point."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.diagnosis.diameter import frames
from axlebox.io import Damage
from axlebox.recording import KMH, Channel, Recording

SHORTEST_BLOCK_S = 5.0

_SPEED_SLACK_KMH = 0.5
_ROLL_LINES = slice(4, 12)  # 30 to 90 Hz.
_WEAKEST_COUPLING = 0.1
_NEEDS = "A diameter difference needs a lateral and a vertical sensor"


class UnusableError(Exception):
    """Why an axle cannot be read in one block."""


@dataclass(frozen=True, eq=False)
class AxleView:
    """An axle's `features` (n_frames, n_features), from channels turned so that they agree with one another.

    `signs` says by what each channel was multiplied. That leaves open whether all of them read backwards.
    `sides` are the boxes whose vertical sensor was used. A lone right box is mirrored into a left one.
    """

    features: Floats
    usable: Bools
    sides: str
    signs: dict[str, int]

    @property
    def backwards(self) -> tuple[str, ...]:
        return tuple(name for name, sign in self.signs.items() if sign < 0)


def view_axle(
    block: Recording, axle: int, speeds_kmh: tuple[float, float], damage: Sequence[Damage] = ()
) -> AxleView:
    """Look at one axle while the speed is within `speeds_kmh`. Raises `UnusableError`."""
    channels = _channels(block, axle)
    speed, running = _running(block, speeds_kmh)
    spectra = frames.frame_spectra(_undamaged(block, channels, damage), block.rate_hz)
    sound = running & np.isfinite(spectra[..., 0])
    laterals, verticals = (_healthiest(channels, sound, direction) for direction in "yz")
    usable = np.logical_and.reduce(sound[laterals + verticals])
    if _too_few(usable):
        raise UnusableError(f"{_NEEDS}, but one of them is dead, clipped or full of gaps. Check the sensors.")

    shaking = spectra[verticals]
    swaying = frames.whitened(frames.untilted(spectra[laterals], shaking, usable), usable)
    shaking = frames.whitened(shaking, usable)
    sides = "".join(str(channels[row].side) for row in verticals)
    leftward, upward = _directions(swaying, shaking, usable, sides)
    mirror = -1 if sides == "R" else 1
    lateral = frames.whitened((mirror * leftward[:, None, None] * swaying).sum(axis=0), usable)
    signs = zip(laterals + verticals, (*leftward, *upward), strict=True)
    features = frames.frame_features(lateral, shaking * upward[:, None, None], speed)
    return AxleView(features, usable, sides, {channels[row].name: int(sign) for row, sign in signs})


def _channels(block: Recording, axle: int) -> list[Channel]:
    """The axle's lateral and vertical sensors that are fast enough, left before right."""
    channels = [channel for channel in block.channels if channel.axle == axle and channel.direction != "x"]
    if lacking := {"y", "z"} - {channel.direction for channel in channels}:
        raise UnusableError(
            f"{_NEEDS}, and there is no channel {axle}L_{min(lacking)} or {axle}R_{min(lacking)}."
        )
    fast = [
        each for each in channels if (each.native_rate_hz or block.rate_hz) >= 0.999 * frames.SLOWEST_RATE_HZ
    ]
    if len({channel.direction for channel in fast}) < 2:
        raise UnusableError(f"{_NEEDS}, both sampled at {frames.SLOWEST_RATE_HZ:g} Hz or more.")
    return sorted(fast, key=lambda channel: channel.name)


def _running(block: Recording, speeds_kmh: tuple[float, float]) -> tuple[Floats, Bools]:
    """Each frame's speed, and whether that is one the model knows."""
    if block.duration_s < SHORTEST_BLOCK_S:
        raise UnusableError("The recording is too short to show a diameter difference. Record for 2 minutes.")
    if block.speed is None:
        raise UnusableError("A diameter difference needs the speed. Log it, or give --speed-kmh.")
    middles = frames.frame_starts(block.n_times, block.rate_hz) + round(frames.HOP_S * block.rate_hz)
    speed, (slowest, fastest) = block.speed[middles], speeds_kmh
    running = (speed >= (slowest - _SPEED_SLACK_KMH) * KMH) & (speed <= (fastest + _SPEED_SLACK_KMH) * KMH)
    if _too_few(running):
        raise UnusableError(
            f"The diameter model knows speeds of {slowest:g} to {fastest:g} km/h only. Record within them."
        )
    return np.where(running, speed, speed[running].mean()), running


def _too_few(usable: Bools) -> bool:
    return usable.sum() * frames.HOP_S < SHORTEST_BLOCK_S / 2


def _undamaged(block: Recording, channels: Sequence[Channel], damage: Sequence[Damage]) -> Floats:
    """The channels' samples in single precision, with NaN for damaged ones."""
    names = [channel.name for channel in channels]
    signals = np.array([block.signal(name) for name in names], np.float32)
    for found in damage:
        if found.channel in names:
            signals[names.index(found.channel), found.first : found.stop] = np.nan
    return signals


def _healthiest(channels: Sequence[Channel], sound: Bools, direction: str) -> list[int]:
    """The rows of the sensors of one direction, less one that is out of action much of the time."""
    counts = {row: sound[row].sum() for row, channel in enumerate(channels) if channel.direction == direction}
    return [row for row, count in counts.items() if count >= max(counts.values()) / 2]


def _directions(swaying: Complexes, shaking: Complexes, usable: Bools, sides: str) -> tuple[Floats, Floats]:
    """The signs that make the lateral sensors point left and the vertical ones up, if the first lateral does.

    Lifting a wheel rolls the axle and throws it sideways. The quarter-cycle lag of that is the same on every
    wagon, and opposite for the two sides, so it tells which way each sensor points.
    """
    lateral, vertical = swaying[:, usable, _ROLL_LINES], shaking[:, usable, _ROLL_LINES]
    coupling = (lateral[:, None] * vertical.conj()).imag.mean(axis=(2, 3))
    coupling *= [1 if side == "L" else -1 for side in sides]
    if np.abs(coupling).min() < _WEAKEST_COUPLING:
        raise UnusableError(
            "Lateral motion does not follow vertical motion as it does on a wagon's axle. "
            "Check the sensors' mounting and the channels' names."
        )
    upward = np.sign(coupling[0])
    return np.sign(coupling @ upward), upward
