"""Flattening a signal's spectrum, so that each order counts by how far it stands above its own noise."""

import numpy as np
from scipy import fft, ndimage

from axlebox.arrays import Floats
from axlebox.dsp.orders import hann, power

_FRAME_S = 0.5
_KEPT_CEPSTRUM_S = 0.06  # Shorter than a turn, so the envelope follows resonances but not the comb.
_LEVELLING_S = 0.5
_HIGHEST_HZ = 1000.0


def whiten(signals: Floats, rate_hz: float) -> tuple[Floats, float]:
    """Give signals (n_signals, n_times) a flat spectrum and a steady level, at no more than 2 kHz.

    The filter has minimum phase, as the wheel on its track nearly has. It therefore also undoes most of the
    phase turn at a resonance, and an order keeps its phase while a change of speed carries it through one.
    """
    step = max(int(rate_hz / (2 * _HIGHEST_HZ)), 1)
    n_out, rate_out = signals.shape[1] // step, rate_hz / step
    padded = 2 * fft.next_fast_len((n_out + int(rate_out * _FRAME_S)) // 2 + 1, real=True)
    centred = (signals - signals.mean(axis=1, keepdims=True)).astype(np.float32)
    spectrum = fft.rfft(centred, padded * step)[:, : padded // 2 + 1]
    slowed = centred if step == 1 else fft.irfft(spectrum, padded)[:, :n_out]

    frame = 2 * fft.next_fast_len(int(min(rate_out * _FRAME_S, n_out / 2)) // 2, real=True)
    frames = slowed[:, : n_out // frame * frame].reshape(len(slowed), -1, frame)
    periodograms = power(fft.rfft(frames * hann(frame)))
    floor = 1e-8 * periodograms.mean(axis=(1, 2), keepdims=True) + np.float32(1e-30)
    cepstrum = fft.irfft(np.log(periodograms + floor).mean(axis=1) / 2)
    kept = min(int(_KEPT_CEPSTRUM_S * rate_out), frame // 2)
    causal = 2 * cepstrum[:, :kept] * np.cos(np.pi / 2 * np.arange(kept, dtype=np.float32) / kept) ** 0.5
    causal[:, 0] /= 2
    inverse = fft.irfft(np.exp(-fft.rfft(causal, frame)))
    white = fft.irfft(spectrum * fft.rfft(inverse, padded), padded)[:, :n_out]

    level = ndimage.uniform_filter1d(np.abs(white), int(_LEVELLING_S * rate_out), axis=1)
    # Clipping keeps a rail joint from outweighing a dozen turns.
    return np.clip(
        white / (level + 0.05 * level.mean(axis=1, keepdims=True) + np.float32(1e-30)), -6, 6
    ), rate_out
