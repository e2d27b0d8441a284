"""An axle's signals as a row of features every 64 ms.

A wheel pushes sideways in proportion to its load, by its contact angle and its creep force. Rail roughness
shakes that load all the time, so the way lateral follows vertical acceleration in each band shows where the
wheels touch at that moment. The slow waves add where the wheelset is in its sway.

Each channel is divided by its own spectrum, and the part of the lateral one that is a plain multiple of a
vertical one is taken out. So neither a sensor's gain nor a lateral sensor's tilt can reach the features.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from axlebox.arrays import Bools, Complexes, Floats, Ints
from axlebox.dsp.spectra import band_sums, hann, power

HOP_S = 0.064
SLOWEST_RATE_HZ = 1000.0
N_LINES = 52  # They are 7.8 Hz apart.

_BAND_EDGES = np.array([1, 4, 8, 13, 20, 29, 40, N_LINES])
_BAND_WIDTHS = np.diff(_BAND_EDGES).astype(np.float32)
_SLOW_LINES = 4
_DRIFT_TAPER = hann(18)[1:]  # About a second of frames.
_MIDDLE_SPEED = 20.0
_QUIETEST_BAND = 1e-3  # Of a whitened band's usual power, so that silence has a logarithm.
_TINY = 1e-20


class Symmetries(NamedTuple):
    """Factors on the features, (n_ways, n_features), of which the first row changes nothing.

    The second of `mirrors` swaps left and right, where there are two boxes to swap. The second of `polarities`
    turns every sensor round.
    """

    mirrors: Floats
    polarities: Floats


def frame_starts(n_times: int, rate_hz: float) -> Ints:
    """The first sample of each frame. A frame is two hops long."""
    hop = HOP_S * rate_hz
    return np.round(hop * np.arange(max(int((n_times - 1) / hop) - 1, 0))).astype(int)


def frame_spectra(signals: Floats, rate_hz: float) -> Complexes:
    """Lines 0 to 400 Hz, (n_signals, n_frames, N_LINES), without bias and drift. A frame with a gap is NaN."""
    size = round(2 * HOP_S * rate_hz)
    frames = sliding_window_view(signals, size, axis=-1)[:, frame_starts(signals.shape[-1], rate_hz)]
    frames *= hann(size)
    spectra = np.ascontiguousarray(fft.rfft(frames)[..., :N_LINES])
    known = np.isfinite(spectra[..., 0])
    means = np.where(known, spectra[..., 0].real, 0)
    total, weight = ndimage.convolve1d(np.array([means, known], float), _DRIFT_TAPER, mode="constant")
    drift = total / np.maximum(weight, _TINY)
    # These two lines are all that Hann's window makes of a constant.
    spectra[..., 0] -= drift
    spectra[..., 1] += drift / 2
    return spectra


def untilted(laterals: Complexes, verticals: Complexes, usable: Bools) -> Complexes:
    """`laterals` less their regression, with real factors, on `verticals`. Both are (n, n_frames, N_LINES)."""
    shaking, swaying = verticals[:, usable, _SLOW_LINES:], laterals[:, usable, _SLOW_LINES:]
    probes = _reals(shaking * (1 / (power(shaking).mean(axis=1, keepdims=True) + _TINY)))
    factors = np.linalg.lstsq(probes @ _reals(shaking).T, probes @ _reals(swaying).T)[0]
    return laterals - (factors.T @ _reals(verticals)).view(np.complex64).reshape(laterals.shape)


def whitened(spectra: Complexes, usable: Bools) -> Complexes:
    """(..., n_frames, N_LINES) over each line's typical size, which few impacts do not move. Zero if unusable."""
    typical = np.abs(spectra[..., usable, :]).mean(axis=-2, keepdims=True)
    white = spectra * (1 / np.maximum(typical, _TINY))
    white[..., ~usable, :] = 0
    return white


def frame_features(lateral: Complexes, verticals: Complexes, speed: Floats) -> Floats:
    """(n_frames, n_features) from whitened spectra. One box alone is taken as a left box.

    Two boxes enter as sums and differences, so that a mirror changes nothing of a feature but its sign.
    """
    swaying, shaking = _bands(power(lateral)) + _QUIETEST_BAND, _bands(power(verticals)) + _QUIETEST_BAND
    coherence = _bands(lateral * verticals.conj()) / np.sqrt(swaying * shaking)
    coupling = 2 * np.concatenate([coherence.real, coherence.imag], axis=-1)
    slow_lateral, slow, levels = _slow_waves(lateral), _slow_waves(verticals), np.log(shaking)
    common = [np.log(swaying), (speed[:, None] / _MIDDLE_SPEED - 1) * 4]
    if len(verticals) == 1:
        return np.hstack([coupling[0], slow_lateral, slow[0], levels[0], *common], dtype=np.float32)
    across = _bands(verticals[0] * verticals[1].conj()) / np.sqrt(shaking[0] * shaking[1])
    negated = [coupling[0] + coupling[1], across.imag, levels[0] - levels[1], slow_lateral, slow[0] - slow[1]]
    kept = [coupling[0] - coupling[1], across.real, levels[0] + levels[1], slow[0] + slow[1], *common]
    return np.hstack([*negated, *kept], dtype=np.float32)


@functools.cache
def symmetries(n_boxes: int) -> Symmetries:
    """Found by trying each change on one frame of noise."""
    noise = np.random.default_rng(0).normal(size=(1 + n_boxes, 1, 2 * N_LINES)).view(complex)
    lateral, verticals, speed = noise[0], noise[1:], np.ones(1)
    ways = (lateral, verticals), (-lateral, verticals[::-1]), (-lateral, -verticals)
    features = np.concatenate([frame_features(*way, speed) for way in ways])
    signs = np.sign(features * features[0])
    return Symmetries(mirrors=signs[:n_boxes], polarities=signs[[0, 2]])


def _reals(spectra: Complexes) -> Floats:
    """A row of real and imaginary parts for each signal, so that a product of rows is the real inner product."""
    return np.ascontiguousarray(spectra).view(np.float32).reshape(len(spectra), -1)


def _bands(lines: np.ndarray) -> np.ndarray:
    return band_sums(lines, _BAND_EDGES) / _BAND_WIDTHS


def _slow_waves(spectra: Complexes) -> Floats:
    slow = spectra[..., :_SLOW_LINES]
    return np.arcsinh(np.concatenate([slow.real, slow[..., 1:].imag], axis=-1))
