"""Stretches of a channel that cannot be trusted."""

from typing import NamedTuple

import numpy as np


class Damage(NamedTuple):
    channel: str
    kind: str
    first: int
    stop: int
    description: str


def find_damage(recording):
    found = []
    for name, x in zip(recording.names, recording.samples):
        edges = np.flatnonzero(np.diff(np.isnan(x), prepend=False, append=False)).reshape(-1, 2)
        found += [Damage(name, "gap", int(a), int(b), f"{name} has a gap") for a, b in edges]
        if x.min() == x.max():
            found.append(Damage(name, "dead", 0, len(x), f"{name} is dead"))
    return found
