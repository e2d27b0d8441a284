"""Applying a model that learnt from one wheel's or wheelset's sensors to another's."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from axlebox.errors import InputError
from axlebox.recording import Channel, Recording


def as_trained(recording: Recording, trained: Sequence[str], wheel: str) -> Recording:
    """A wheel's sensors under the names of the trained ones. Across sides, lateral signals are mirrored."""
    if not re.fullmatch(r"[1-9]\d{0,2}[LR]", wheel := wheel.strip().upper()):
        raise InputError(f"{wheel!r} is no wheel. Give its axle and side, such as 2R.")
    places = _places(trained)
    sources = _counterparts(places, wheel)
    signs = [
        -1.0 if source.direction == "y" and source.side != place.side else 1.0
        for source, place in zip(sources, places, strict=True)
    ]
    picked = recording.pick(*(source.name for source in sources))
    return replace(picked, samples=picked.samples * np.array(signs)[:, None], channels=tuple(places))


def fitting_wheels(recording: Recording, trained: Sequence[str]) -> list[tuple[str, ...]]:
    """The wheels that have every sensor needed, with those that one prediction covers together."""
    places = _places(trained)
    by_sensors: dict[tuple[str, ...], list[str]] = {}
    for wheel in dict.fromkeys(channel.wheel for channel in recording.channels if channel.wheel):
        needed = tuple(source.name for source in _counterparts(places, wheel))
        if set(needed) <= set(recording.names):
            by_sensors.setdefault(needed, []).append(wheel)
    if not by_sensors:
        raise InputError(
            f"No wheel of {recording.source or 'the recording'} has sensors like the model's "
            f"({', '.join(trained)}). Its channels are {', '.join(recording.names)}."
        )
    return [tuple(wheels) for wheels in by_sensors.values()]


def _places(trained: Sequence[str]) -> list[Channel]:
    places = [Channel(name) for name in trained]
    if len(axles := {place.axle for place in places}) > 1 or None in axles:
        raise InputError(
            f"The model learnt from {', '.join(trained)}, which are not one wheel's or wheelset's sensors. "
            "Train it on channels named like 1L_z, all of one axle (--channel PATTERN=1L_z)."
        )
    return places


def _counterparts(places: Sequence[Channel], wheel: str) -> list[Channel]:
    one_sided = len({place.side for place in places}) == 1
    return [
        Channel(f"{wheel[:-1]}{wheel[-1] if one_sided else place.side}_{place.direction}") for place in places
    ]
