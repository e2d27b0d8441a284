"""Small synthetic recordings for the classifiers' tests."""

import numpy as np
from scipy.signal import lfilter

from axlebox import Channel, Recording

RATE_HZ = 2000.0
PITCHES = {"worn": 0.9, "normal": 0.3, "cracked": 0.6}  # Unsorted on purpose.


def resonance(random, pitch, shape):
    return lfilter([1], [1, -1.8 * np.cos(pitch), 0.81], random.normal(size=shape))


def run(label, seed, *, channels=("1L_y", "1L_z"), n_times=4096, rate_hz=RATE_HZ, **fields):
    """The first channel rings at the label's pitch; any others are the same for all labels."""
    random = np.random.default_rng(seed)
    pitches = [PITCHES[label] * random.uniform(0.97, 1.03), *[1.5] * (len(channels) - 1)]
    samples = np.array([resonance(random, pitch, n_times) for pitch in pitches]) * random.uniform(0.8, 1.2)
    return Recording(samples, rate_hz, tuple(map(Channel, channels)), **fields)


def labelled_runs(each=3, **options):
    """Recordings, labels and groups. Each group has one recording of each label."""
    labels = list(PITCHES) * each
    recordings = [run(label, seed, **options) for seed, label in enumerate(labels)]
    return recordings, labels, [f"car{index // len(PITCHES)}" for index in range(len(labels))]
