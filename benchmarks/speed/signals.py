"""`axlebox.dsp` on synthetic signals: tones in noise."""

from functools import partial

import numpy as np

from axlebox import dsp
from benchmarks.speed.harness import Comparison, Contest, Growth

RATE_HZ = 2000
ITERATIONS = 100  # About what the default tolerance takes on these signals.
OPTIONS = {
    dsp.sliding_windows: {"length": 200, "hop": 100},
    dsp.is_flat: {},
    dsp.amplitude_spectrum: {"rate_hz": RATE_HZ},
    dsp.envelope_spectrum: {"rate_hz": RATE_HZ},
    dsp.sample_entropy: {},
    dsp.fuzzy_entropy: {},
    dsp.window_statistics: {"rate_hz": RATE_HZ},
    dsp.vmd: {"rate_hz": RATE_HZ, "tolerance": 0, "max_iterations": ITERATIONS},
    dsp.shrink_wavelets: {},
    dsp.denoise: {"tolerance": 0, "max_iterations": ITERATIONS},
}


def tones_in_noise(*shape):
    random = np.random.default_rng(1)
    frequency = random.uniform(10, 900, (4, *shape[:-1], 1))
    tones = np.sin(2 * np.pi * frequency * np.arange(shape[-1]) / RATE_HZ).sum(axis=0)
    return tones + random.normal(size=shape)


def modewise_modes(signals):
    import modewise

    settings = {"init": "uniform", "tolerance": 1e-300, "tau": 0, "max_iterations": ITERATIONS}
    return np.asarray(modewise.vmd(signals, RATE_HZ, 5, 2000, **settings).modes).swapaxes(0, 1)


def vmdpy_modes(signals):
    from vmdpy import VMD

    # Its limit is fixed at 500, and it returns the last iterate but one.
    return np.array([VMD(x, 2000, 0, 5, 0, 1, -1)[0] for x in signals])


def same_modes(ours, theirs):
    """Within 1% RMS, in whichever order the peer leaves its modes."""
    errors = np.linalg.norm(ours.modes[:, :, None] - theirs[:, None], axis=-1).min(axis=-1)
    return np.linalg.norm(errors) < 0.01 * np.linalg.norm(theirs)


def library_statistics(windows):
    """The same 27 by NumPy over all windows at once, with the entropies from libraries."""
    import antropy
    import neurokit2
    from neurokit2.complexity import utils_entropy

    # neurokit2 has the similarity exp(-d^n / r), but does not pass `n` on to it.
    utils_entropy._get_count = partial(utils_entropy._get_count, n=2)

    def moments(v, ddof=0):
        d = v - v.mean(1, keepdims=True)
        d2 = d * d
        variance = d2.sum(1) / (v.shape[1] - ddof)
        return v.mean(1), variance, (d2 * d).mean(1) / variance**1.5, (d2 * d2).mean(1) / variance**2

    def entropies(row):
        share = np.histogram(row, int(np.ceil(np.sqrt(n))))[0] / n
        share = share[share > 0]
        fuzzy, _ = neurokit2.entropy_fuzzy(row / row.std(), dimension=2, tolerance=0.2)
        return -share @ np.log(share), antropy.sample_entropy(row), fuzzy

    x, n = windows - windows.mean(1, keepdims=True), windows.shape[1]
    _, variance, skewness, kurtosis = moments(x)
    span, rms, absolute = np.ptp(x, axis=1), np.sqrt(variance), np.abs(x).mean(1)
    teager = moments(x[:, 1:-1] ** 2 - x[:, :-2] * x[:, 2:])[3]
    time = [span, rms, span / rms, variance, kurtosis, span / absolute, rms / absolute, skewness, teager]
    time += [absolute, span / np.sqrt(np.abs(x)).mean(1) ** 2, *np.transpose([entropies(row) for row in x])]

    y, f = np.abs(np.fft.rfft(x))[:, 1:] * 2 / n, np.fft.rfftfreq(n, 1 / RATE_HZ)[1:]
    y[:, -1] /= 2
    share = y / y.sum(1, keepdims=True)
    centroid, square, quartic = share @ f, share @ f**2, share @ f**4
    d = f - centroid[:, None]
    spread = np.sqrt((d * d * share).sum(1))
    z = d / spread[:, None]
    lines = [*moments(y, 1), centroid, spread, np.sqrt(square), np.sqrt(quartic / square)]
    lines += [square / np.sqrt(quartic), spread / centroid]
    lines += [(power * share).sum(1) for power in (z * z * z, (z * z) ** 2, np.sqrt(np.abs(z)))]
    return np.column_stack(time + lines)


def vmd_beside(peer, count, iterations, _):
    signals = tones_in_noise(20, 1024)[:count]
    ours = partial(dsp.vmd, signals, rate_hz=RATE_HZ, tolerance=0, max_iterations=iterations)
    return Contest(ours, partial(peer, signals), same_modes)


def statistics_beside_libraries(_):
    windows = tones_in_noise(500, 200)
    ours = partial(dsp.window_statistics, windows, rate_hz=RATE_HZ)
    return Contest(ours, partial(library_statistics, windows), partial(np.allclose, rtol=2e-5))


def on_longer(function, scale, _):
    return partial(function, tones_in_noise(20_000 * scale), **OPTIONS[function])


def on_more(function, scale, _):
    return partial(function, tones_in_noise(100 * scale, 750), **OPTIONS[function])


def cases():
    yield Comparison(
        f"VMD, 20 x 1024 points, 5 modes, {ITERATIONS} iterations",
        "modewise",
        partial(vmd_beside, modewise_modes, 20, ITERATIONS),
        target=25,
        environment="peers",
    )
    yield Comparison(
        "VMD, 5 x 1024 points, 5 modes, 498 iterations",
        "vmdpy",
        partial(vmd_beside, vmdpy_modes, 5, 498),
        target=250,
        environment="peers",
        rounds=3,
    )
    yield Comparison(
        "27 statistics, 500 x 200 points",
        "NumPy + antropy + neurokit2",
        statistics_beside_libraries,
        target=30,
        environment="peers",
    )
    for function in OPTIONS:
        yield Growth(f"{function.__name__}, longer", "20,000 samples", partial(on_longer, function))
    for function in (dsp.window_statistics, dsp.vmd, dsp.denoise):
        yield Growth(f"{function.__name__}, more", "100 x 750 samples", partial(on_more, function))
