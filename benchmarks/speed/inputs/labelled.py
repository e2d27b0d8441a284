"""Synthetic two-sensor recordings with a resonance for each class."""

import numpy as np
from scipy.signal import lfilter

from axlebox import Channel, Recording

RATE_HZ, CLASSES = 2000.0, 3
CHANNELS = (Channel("1L_y"), Channel("1L_z"))


def labelled_runs(count, n_times, seed):
    """The recordings, and their labels."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % CLASSES
    recordings = []
    for label in labels:
        pitch = (0.4 + 0.25 * label) * random.uniform(0.95, 1.05)
        noise = random.normal(0, random.uniform(0.7, 1.4), (len(CHANNELS), n_times))
        recordings.append(Recording(lfilter([1], [1, -1.8 * np.cos(pitch), 0.81], noise), RATE_HZ, CHANNELS))
    return recordings, labels
