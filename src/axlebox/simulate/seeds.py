"""Random numbers by purpose, so that changing one part of a scenario leaves the others as they were."""

import zlib

import numpy as np


def random_stream(seed: int, *purpose: object) -> np.random.Generator:
    """A generator that depends on the seed and the purpose alone."""
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in purpose)])


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for a scenario, small enough that any reader of JSON keeps it exact."""
    return int(rng.integers(2**53))
