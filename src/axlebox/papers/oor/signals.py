"""What the signals look like, and what denoising does to them (§2, §3.2)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from axlebox import dsp
from axlebox.arrays import Floats
from axlebox.papers.findings import Chart, Finding, Table, series, three_columns
from axlebox.papers.oor.study import SAMPLE_POINTS, SENSORS, STATES, OutOfRoundStudy

_RATE_HZ = 2000.0
_WAVELETS, _DEPTHS = ("haar", "db4", "db8", "sym8", "coif3"), (1, 2, 3, 4, 5)


def waveforms_and_spectra(study: OutOfRoundStudy) -> Finding:
    clean, noisy = _signals(study)
    ratios = _snr_db(noisy, clean).reshape(-1, len(STATES), len(SENSORS))
    rows = [
        (
            state,
            "under 5" if number else None,
            f"{ratios[:, number].min():.1f} to {ratios[:, number].max():.1f}",
        )
        for number, state in enumerate(STATES)
    ]
    charts = []
    time_s = np.arange(SAMPLE_POINTS) / _RATE_HZ
    for state, signals in zip(STATES, noisy, strict=False):
        stacked = signals + 6 * signals.std() * np.arange(len(SENSORS))[::-1, None]
        frequency_hz, amplitudes = dsp.amplitude_spectrum(signals, rate_hz=_RATE_HZ)
        charts += [
            Chart(
                title=f"Waveforms, {state}",
                x_title="Time [s]",
                y_title="Acceleration, stacked [m/s²]",
                series=tuple(series(name, time_s, row) for name, row in zip(SENSORS, stacked, strict=True)),
            ),
            Chart(
                title=f"Spectra, {state}",
                x_title="Frequency [Hz]",
                y_title="Amplitude [m/s²]",
                series=tuple(
                    series(name, frequency_hz, row) for name, row in zip(SENSORS, amplitudes, strict=True)
                ),
                log_x=True,
            ),
        ]
    return Finding(
        title="Signals",
        source="Table 1, Figs 4 to 9",
        method=(
            f"{len(noisy)} records of 1024 points at 2 kHz, from the four boxes of a bogie. The paper gives no unit "
            "or reference for its ratio; ours is the simulator's clean signal over white noise that we add. The "
            "plots show the first record of each state, and each has its own speed and track."
        ),
        exhibits=(
            Table(columns=("State", "Published ratio", "Our signal-to-noise ratio [dB]"), rows=tuple(rows)),
            *charts,
        ),
    )


def wavelet_choice(study: OutOfRoundStudy) -> Finding:
    clean, noisy = _signals(study)

    def chart(title: str, reference: Floats) -> Chart:
        def ratio(wavelet: str, depth: int) -> float:
            return _snr_db(dsp.shrink_wavelets(noisy, wavelet=wavelet, levels=depth), reference).mean()

        lines = tuple(series(name, _DEPTHS, [ratio(name, depth) for depth in _DEPTHS]) for name in _WAVELETS)
        return Chart(
            title=title,
            x_title="Depth",
            y_title="Signal-to-noise ratio [dB]",
            series=lines,
            style="marked lines",
        )

    denoisers: dict[str, Callable[[Floats], Floats]] = {
        "None": lambda signals: signals,
        "Wavelet shrinkage alone": dsp.shrink_wavelets,
        "VMD, first mode shrunk (the paper's experiment)": partial(dsp.denoise, shrink="first"),
        "VMD, modes of high sample entropy shrunk (its conclusion)": partial(dsp.denoise, shrink="entropy"),
    }
    unseen_clean, unseen = _signals(study, unseen=True)
    rows = [
        (
            name,
            None,
            round(_snr_db(denoiser(noisy), clean).mean(), 1),
            round(_snr_db(denoiser(unseen), unseen_clean).mean(), 1),
        )
        for name, denoiser in denoisers.items()
    ]
    return Finding(
        title="Wavelet, depth and denoiser",
        source="§2.3",
        method=(
            "The paper judges a denoiser by how close its output stays to the noisy input, which doing nothing "
            "wins, and names no wavelet. A simulation also has the clean signal to judge by."
        ),
        exhibits=(
            chart("Against the noisy input, as in the paper", noisy),
            chart("Against the clean signal", clean),
            three_columns(
                ("Denoiser",),
                rows,
                title="Mean ratio against the clean signal [dB]",
                caption="db4, four levels, five modes.",
            ),
        ),
    )


def envelope(study: OutOfRoundStudy) -> Finding:
    noisy = _signals(study)[1][STATES.index("serious"), 0]
    versions = {"before": noisy, "after": dsp.denoise(noisy, shrink="first")}
    spectra = {name: dsp.envelope_spectrum(signal, rate_hz=_RATE_HZ) for name, signal in versions.items()}

    def clearness(signals: Floats) -> float:
        lines = dsp.envelope_spectrum(signals, rate_hz=_RATE_HZ).amplitude
        return round(float(np.mean(20 * np.log10(lines.max(axis=-1) / np.median(lines, axis=-1)))), 1)

    faulty = [
        np.delete(_signals(study, unseen=unseen)[1], np.s_[:: len(STATES)], axis=0)
        for unseen in (False, True)
    ]
    rows = [
        ("Before", None, *map(clearness, faulty)),
        ("After", "clearer", *(clearness(dsp.denoise(signals, shrink="first")) for signals in faulty)),
    ]
    chart = Chart(
        title="Envelope spectrum of a serious polygon",
        x_title="Frequency [Hz]",
        y_title="Amplitude [m/s²]",
        series=tuple(series(name, *spectrum) for name, spectrum in spectra.items()),
        log_x=True,
    )
    return Finding(
        title="Envelope before and after denoising",
        source="Fig. 11",
        method="The spectrum of the Hilbert envelope, before and after VMD with the first mode's wavelets shrunk.",
        exhibits=(
            chart,
            three_columns(
                ("Denoising",), rows, title="Highest line over the median line, faulty wheels [dB]"
            ),
        ),
    )


def _signals(study: OutOfRoundStudy, *, unseen: bool = False) -> tuple[Floats, Floats]:
    """Clean and noisy, (n_records, n_sensors, n_times). The states take turns."""
    scenarios = [case.scenario for case in (study.unseen_records if unseen else study.records)]
    clean = np.array([recording.samples for recording in study.workspace.map(study.clean, scenarios)])
    return clean, np.array([study.noisy(scenario).samples for scenario in scenarios])


def _snr_db(signals: Floats, reference: Floats) -> Floats:
    return 10 * np.log10(reference.var(axis=-1) / (signals - reference).var(axis=-1))
