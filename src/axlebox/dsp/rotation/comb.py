"""The rate of rotation through time, from the comb of lines that a wheel leaves in the spectrum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from axlebox.arrays import Floats
from axlebox.dsp.orders import AngleGrid
from axlebox.dsp.rotation.angle import Angle
from axlebox.dsp.rotation.viterbi import best_path
from axlebox.dsp.smoothing import moving_mean
from axlebox.dsp.spectra import hann, power
from axlebox.jit import kernel

_TALLEST_LINE = 8.0
_SCORE_PER_SIGMA = 1.5
_COST_PER_CHIRP_STEP = 1.0


@dataclass(frozen=True)
class Search:
    """Where to look for the comb, relative to a guess of the angle.

    `ratios` bounds the true rate over the guessed one. `chirp` is the most that this ratio may change within
    one window of `window_turns` guessed turns.

    The bogie's other axle meets the same rail about one turn later, and that echo makes a comb as well. It
    follows the speed truly, but at the wrong ratio. Only a wheel repeats again, so a search that must tell them
    apart sets `first_repeat` to 2. `step_cost` is the price of moving the ratio.
    """

    ratios: tuple[float, float]
    chirp: float = 0.0
    window_turns: int = 8
    first_repeat: int = 1
    step_cost: float = 0.5


class CombPath(NamedTuple):
    """The true rate over the guessed one, at the windows' centres and both ends, and how well the comb fits it."""

    guessed_turns: Floats
    ratio: Floats
    score: float

    def applied_to(self, guessed: Angle) -> Angle:
        return Angle.from_rate(guessed.rotation_hz * np.interp(guessed.turns, self.guessed_turns, self.ratio))


def follow_comb(grid: AngleGrid, search: Search, allowed: Floats | None = None) -> CombPath:
    """The likeliest smooth path of the true rate over the guessed one.

    Parameters
    ----------
    grid : whitened signals on the guessed angle
    allowed : (2, n_turns), optional
        Narrower bounds on the ratio at each guessed turn; NaN where there are none.
    """
    window = min(search.window_turns, grid.n_turns // 2 * 2)
    ratio_step = 0.6 / (window * grid.highest_order)
    chirp_step = 8 * ratio_step  # Half a hop at this chirp moves the ratio by two steps exactly.
    log_ratios = np.arange(np.log(search.ratios[0]), np.log(search.ratios[1]), ratio_step)
    n_side = int(np.ceil(search.chirp / chirp_step))
    chirp_steps = np.arange(-n_side, n_side + 1)
    score = _comb_scores(grid, window, np.exp(-log_ratios), chirp_steps * chirp_step, search.first_repeat)
    centres = (np.arange(len(score)) + 1) * (window // 2)
    if allowed is not None:
        low, high = np.log(allowed[:, centres, None])
        score -= (10 * ((log_ratios < low) | (log_ratios > high)))[:, None].astype(np.float32)
    # Where one line fits two ratios equally, the nearer to the guess wins.
    score -= (0.5 * np.abs(log_ratios)).astype(np.float32) * (allowed is None)
    chirp_index, ratio_index = best_path(score, 2 * chirp_steps, search.step_cost, _COST_PER_CHIRP_STEP)
    path, end_chirps = log_ratios[ratio_index], chirp_steps[chirp_index[[0, -1]]] * chirp_step
    to_end = (grid.n_turns + 1 - centres[-1]) / window
    ends = path[0] - end_chirps[0] / 2, path[-1] + end_chirps[1] * to_end
    turns = np.concatenate([[0], centres, [grid.n_turns + 1]])
    return CombPath(turns, np.exp(np.concatenate([ends[:1], path, ends[1:]])), float(score[-1].max()))


def _comb_scores(grid: AngleGrid, window: int, periods: Floats, chirps: Floats, first_repeat: int) -> Floats:
    """Log-likelihood-like evidence (n_windows, n_chirps, n_periods) for a comb at each period [guessed turns]."""
    length, n_lines = window * grid.n_points, window * grid.highest_order
    flat = grid.values.reshape(len(grid.values), -1)
    n_windows = grid.n_turns // (window // 2) - 1
    taper, offsets = hann(length), np.arange(length) / length - 0.5
    # The transform of the log spectrum peaks at each multiple of the period, as far as the taper overlaps itself.
    lags = (
        np.arange(first_repeat, max(int(0.45 * window / periods.min()), first_repeat) + 1)[:, None]
        * periods
        / window
    )
    weights = np.exp(-((lags / 0.24) ** 2)) * (lags < 0.5)
    weights = (weights / np.sqrt((weights**2).sum(axis=0) + 1e-4)).astype(np.float32)
    places = (np.minimum(lags, 0.499) * 2 * length - 0.5).astype(np.float32)
    score = np.zeros((n_windows, len(chirps), len(periods)), np.float32)
    frames = np.empty((len(flat), n_windows, length), np.float32)
    for index, chirp in enumerate(chirps):
        sources = (0.5 + 2 * offsets / (1 + np.sqrt(1 + 2 * chirp * offsets))) * length
        _dechirp(flat, sources.astype(np.float32), taper, frames)
        lines = power(fft.rfft(frames)[..., :n_lines])
        floor = lines.mean(axis=-1, keepdims=True) * 1e-3 + np.float32(1e-30)
        level = np.exp(moving_mean(np.log(lines + floor), 8 * window))
        # The cap limits what one strong line, of gear mesh, sleepers or mains, can add.
        excess = np.minimum(lines / level, _TALLEST_LINE).sum(axis=0)
        excess -= excess.mean(axis=-1, keepdims=True)
        excess *= _SCORE_PER_SIGMA / np.sqrt(2 * np.vecdot(excess, excess)[:, None] + 1e-12)
        _sum_multiples(fft.dct(excess, 3, length), places, weights, index, score)
    return score


@kernel(reorder=True)
def _dechirp(signals: Floats, sources: Floats, taper: Floats, frames: Floats) -> None:
    """Fill half-overlapping frames from the fractional places `sources` within each."""
    for signal in range(frames.shape[0]):
        values, last = signals[signal], signals.shape[1] - 2
        for frame in range(frames.shape[1]):
            start, out = frame * (len(taper) // 2), frames[signal, frame]
            for i in range(len(taper)):
                cell = np.floor(sources[i])
                at = np.uint32(min(max(start + int(cell), 0), last))
                out[i] = taper[i] * (
                    values[at] + (sources[i] - cell) * (values[at + np.uint32(1)] - values[at])
                )


@kernel(reorder=True)
def _sum_multiples(cepstra: Floats, places: Floats, weights: Floats, chirp: int, score: Floats) -> None:
    for frame in range(len(cepstra)):
        cepstrum, out = cepstra[frame], score[frame, chirp]
        for multiple in range(len(places)):
            for period in range(len(out)):
                cell = np.uint32(places[multiple, period])
                after = places[multiple, period] - np.float32(cell)
                value = cepstrum[cell] + after * (cepstrum[cell + np.uint32(1)] - cepstrum[cell])
                out[period] += weights[multiple, period] * value
