import numpy as np
import pytest
import scipy.signal

from axlebox.dsp import amplitude_spectrum, envelope_spectrum


@pytest.mark.parametrize(("n", "line"), [(200, 10), (200, 100), (201, 100)])
def test_cosine_gives_one_line_of_its_amplitude(n, line):
    frequency_hz, amplitude = amplitude_spectrum(
        7 + 3 * np.cos(2 * np.pi * line * np.arange(n) / n), rate_hz=2560
    )
    assert frequency_hz[line - 1] == pytest.approx(line * 2560 / n)
    np.testing.assert_allclose(amplitude, 3 * np.eye(100)[line - 1], atol=1e-12)


@pytest.mark.parametrize("n", [500, 501])
def test_envelope_equals_scipy_hilbert_whatever_the_offset(n):
    x = np.random.default_rng(0).normal(size=n)
    expected = amplitude_spectrum(np.abs(scipy.signal.hilbert(x - x.mean())), rate_hz=100)
    np.testing.assert_allclose(envelope_spectrum(x + 9.81, rate_hz=100), expected, atol=1e-12)
