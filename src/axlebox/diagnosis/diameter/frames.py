"""An axle's signals as a row of features every 64 ms.

A wheel pushes sideways in proportion to its load, by its contact angle and its creep force. Rail roughness
shakes that load all the time, so the way lateral follows vertical acceleration in each band shows where the
wheels touch at that moment. The slow waves add where the wheelset is in its sway.

Each channel is divided by its own spectrum, and the part of the lateral one that is a plain multiple of a
vertical one is taken out. So neither a sensor's gain nor a lateral sensor's tilt can reach the features.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from axlebox.arrays import Bools, Complexes, Floats, Ints

HOP_S = 0.064
SLOWEST_RATE_HZ = 1000.0

_BAND_EDGES = np.array([1, 4, 8, 13, 20, 29, 40, 52])  # Lines are 7.8 Hz apart.
_SLOW_LINES = 4
_DRIFT_FRAMES = 17
_SPEED_SCALE = 20.0


def frame_starts(n_times: int, rate_hz: float) -> Ints:
    """The first sample of each frame. A frame is two hops long."""
    hop = HOP_S * rate_hz
    return np.round(hop * np.arange(max(int((n_times - 1) / hop) - 1, 0))).astype(int)


def frame_spectra(signal: Floats, rate_hz: float) -> Complexes:
    """Lines 0 to 400 Hz, (n_frames, 52), without bias and drift. A frame with a gap in it is NaN."""
    from scipy import fft

    size = round(2 * HOP_S * rate_hz)
    frames = sliding_window_view(np.asarray(signal, np.float32), size)[frame_starts(len(signal), rate_hz)]
    frames *= np.hanning(size + 1)[:-1].astype(np.float32)
    spectra = fft.rfft(frames)[:, : _BAND_EDGES[-1]]
    means, taper = spectra[:, 0].real, np.hanning(_DRIFT_FRAMES + 2)[1:-1]
    total, weight = (np.convolve(x, taper, "same") for x in (np.nan_to_num(means), np.isfinite(means)))
    drift = total / np.maximum(weight, 1e-9)
    spectra[:, :2] -= np.outer(drift, (1, -0.5))  # All that Hann's window makes of a constant.
    return spectra


def untilted(lateral: Complexes, verticals: Complexes, usable: Bools) -> Complexes:
    """`lateral` (n_frames, 52) less its regression, with real factors, on `verticals` (n_boxes, n_frames, 52)."""
    shaking = verticals[:, usable, _SLOW_LINES:]
    powers = _power(shaking).mean(axis=1) + 1e-20
    probes = (shaking.conj() / powers[:, None]).reshape(len(verticals), -1)
    gram = (probes @ shaking.reshape(len(verticals), -1).T).real
    factors = np.linalg.lstsq(gram, (probes @ lateral[usable, _SLOW_LINES:].ravel()).real)[0]
    return lateral - np.tensordot(factors, verticals, 1)


def whitened(spectra: Complexes, usable: Bools) -> Complexes:
    """(..., n_frames, 52) over each line's typical size, which a few impacts do not move. Zero where unusable."""
    typical = np.abs(spectra[..., usable, :]).mean(axis=-2, keepdims=True)
    return np.where(usable[:, None], spectra / np.maximum(typical, 1e-20), 0)


def frame_features(lateral: Complexes, verticals: Complexes, speed: Floats) -> tuple[Floats, Floats]:
    """From whitened spectra, the features that a mirror between left and right negates, and those it keeps.

    With one box there is no mirror: it is taken as a left box, and every feature is of the second kind.
    """
    swaying, powers = _bands(_power(lateral)) + 1e-3, _bands(_power(verticals)) + 1e-3
    coupling = _parts(_bands(lateral * verticals.conj()) / np.sqrt(swaying * powers))
    slow_lateral, slow = _slow_waves(lateral), _slow_waves(verticals)
    common = [np.log(swaying), (speed[:, None] / _SPEED_SCALE - 1) * 4]
    if len(verticals) == 1:
        kept = [coupling[0], slow_lateral, slow[0], np.log(powers[0]), *common]
        return np.empty((len(speed), 0), np.float32), np.hstack(kept, dtype=np.float32)
    across = _bands(verticals[0] * verticals[1].conj()) / np.sqrt(powers[0] * powers[1])
    levels = np.log(powers)
    negated = [coupling[0] + coupling[1], across.imag, levels[0] - levels[1], slow_lateral, slow[0] - slow[1]]
    kept = [coupling[0] - coupling[1], across.real, levels[0] + levels[1], slow[0] + slow[1], *common]
    return np.hstack(negated, dtype=np.float32), np.hstack(kept, dtype=np.float32)


def _power(spectra: Complexes) -> Floats:
    return spectra.real**2 + spectra.imag**2


def _bands(lines: np.ndarray) -> np.ndarray:
    return np.add.reduceat(lines, _BAND_EDGES[:-1], axis=-1) / np.diff(_BAND_EDGES).astype(np.float32)


def _parts(values: Complexes) -> Floats:
    return 2 * np.concatenate([values.real, values.imag], axis=-1)


def _slow_waves(spectra: Complexes) -> Floats:
    return np.arcsinh(
        np.concatenate([spectra[..., :_SLOW_LINES].real, spectra[..., 1:_SLOW_LINES].imag], axis=-1)
    )
