"""From vibration and whatever is known of the speed to the wheel's angle."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from axlebox.arrays import Bools, Floats
from axlebox.dsp.orders import AngleGrid
from axlebox.dsp.rotation.alignment import Pattern, search_errors, seed_rows, small_errors
from axlebox.dsp.rotation.angle import Angle
from axlebox.dsp.rotation.comb import Search, follow_comb
from axlebox.dsp.rotation.whitening import whiten
from axlebox.errors import InputError

FEWEST_TURNS = 16
UNGUIDED_RANGE_HZ = (1.2, 17.0)

_POINTS = 256
_CLEAR_LINE = 12.0  # Power over noise. Chance, helped by the alignment itself, seldom passes it.
# A wheel worn 10% turns 11% faster than its speed suggests, and the speed itself errs.
_NEAR_GUESS = Search((0.95, 1.16))
_AROUND_GUESS = Search((0.8, 1.35), chirp=0.05)
_FAR_FROM_GUESS = (0.7, 1.5)
_POLISH = Search((0.99, 1.01), chirp=0.003, window_turns=16)
_REPAIR = Search((0.95, 1.05), chirp=0.02)


@dataclass(frozen=True, eq=False)
class Rotation:
    """A wheel's angle, and the evidence for it.

    Parameters
    ----------
    angle : Angle
    in_step : (n_turns - 1,)
        Whether the turns about each whole turn match the common pattern.
    line_snr : (n_signals, n_orders)
        Power of orders 1 and up over the noise in their means.
    multiple : float
        Other than 1 where the lines show that the wheel really turns this many times as fast.
    """

    angle: Angle
    in_step: Bools
    line_snr: Floats
    multiple: float = 1.0

    @property
    def clear_orders(self) -> Floats:
        """The orders that stand clear of the noise in any signal."""
        return np.flatnonzero(self.line_snr.max(axis=0) > _CLEAR_LINE) + 1.0

    @property
    def evidence(self) -> float:
        """Grows with the number of lines far more than with their height, since only a wheel has so many."""
        return float(_line_evidence(self.line_snr).sum() * self.in_step.mean())

    @property
    def is_firm(self) -> bool:
        return len(self.clear_orders) >= 12 and self.in_step.mean() > 0.97


def track_rotation(
    signals: ArrayLike,
    *,
    rate_hz: float,
    guess_hz: ArrayLike | None = None,
    tacho_turns: ArrayLike | None = None,
) -> Rotation:
    """Find a rolling wheel's angle from the vibration that repeats with each turn.

    The signals are whitened, the comb of orders is followed through time, and each turn is then aligned with
    the pattern of all the others. Wider and slower searches run only while the lock is not firm.

    Parameters
    ----------
    signals : (n_times,) or (n_signals, n_times)
        Sensors on one wheelset, without gaps or standstill.
    rate_hz : float
    guess_hz : scalar or (n_times,), optional
        Speed over nominal circumference. It may be coarse, late, 10% low, and NaN in places.
        Without it the search covers 1.2 to 17 turns a second.
    tacho_turns : (n_times,), optional
        A tacho's angle, from this wheelset or one of similar diameter.

    Examples
    --------
    >>> time = np.arange(20000) / 2000
    >>> wheel = sum(np.cos(2 * np.pi * order * 6.6 * time + order**2) for order in range(3, 30))
    >>> noisy = wheel + np.random.default_rng(0).normal(0, 10, len(time))
    >>> round(float(track_rotation(noisy, rate_hz=2000, guess_hz=6.3).angle.rotation_hz.mean()), 2)
    6.6
    """
    samples = np.atleast_2d(np.asarray(signals, float))
    duration_s = samples.shape[1] / rate_hz
    if samples.ndim != 2 or not np.isfinite(samples).all() or duration_s < 1:
        raise InputError(
            "Rotation tracking needs (n_signals, n_times) samples: a second or more, without NaN."
        )
    tracker = _Tracker(*whiten(samples, rate_hz))
    knots = np.minimum(Angle.knots(duration_s) * rate_hz, samples.shape[1] - 1).astype(int)
    guess = np.broadcast_to(np.nan if guess_hz is None else guess_hz, samples.shape[1])[knots]
    tacho = None if tacho_turns is None else np.asarray(tacho_turns, float)[knots]

    best = Rotation(Angle.from_rate(np.nan_to_num(guess)), np.zeros(1, bool), np.zeros((len(samples), 1)))
    for angle in tracker.candidates(guess, tacho):
        if angle.turns[-1] < FEWEST_TURNS:
            continue
        found = tracker.align(angle)
        if found.multiple != 1 and found.angle.turns[-1] * found.multiple >= FEWEST_TURNS:
            found = tracker.align(Angle(found.angle.turns * found.multiple))
        if found.evidence > best.evidence:
            best = found
        if best.is_firm:
            break
    return best


@dataclass(frozen=True, eq=False)
class _Tracker:
    white: Floats
    rate_hz: float

    def grid(self, angle: Angle) -> AngleGrid:
        return AngleGrid.of(self.white, angle.sampled(self.white.shape[1], self.rate_hz), _POINTS)

    def candidates(self, guess_hz: Floats, tacho: Floats | None) -> Iterator[Angle]:
        """Rough angles, the cheapest first."""
        if tacho is not None and np.isfinite(tacho).all():
            counted = Angle(tacho - tacho[0])
            yield self.follow(counted, Search((0.96, 1.04), window_turns=16))
        known = np.isfinite(guess_hz)
        if known.mean() > 0.5:
            filled = np.interp(np.arange(len(known)), np.flatnonzero(known), guess_hz[known])
            # Reflecting through the end points keeps the slope of a ramp.
            padded = np.pad(filled, 30, mode="reflect", reflect_type="odd")
            guessed = Angle.from_rate(np.maximum(ndimage.gaussian_filter1d(padded, 7)[30:-30], 0))
            yield self.follow(guessed, _NEAR_GUESS, _POLISH)
            yield self.follow(guessed, _AROUND_GUESS, _POLISH)
        bounds = np.where(known, np.outer(_FAR_FROM_GUESS, guess_hz), np.array(UNGUIDED_RANGE_HZ)[:, None])
        for steady_hz in (6.0, 2.5):
            ratios = max(bounds[0].min() / steady_hz, 0.45), min(bounds[1].max() / steady_hz, 3.0)
            steady = Angle.from_rate(np.full(len(known), steady_hz))
            if ratios[0] < 0.98 * ratios[1] and steady.turns[-1] >= FEWEST_TURNS:
                grid = self.grid(steady)
                allowed = (
                    bounds[:, (np.arange(grid.n_turns) / steady_hz / steady.times_s[1]).astype(int)]
                    / steady_hz
                )
                path = follow_comb(grid, Search(ratios, chirp=0.15), allowed)
                yield self.follow(_rescaled(steady, *path), _REPAIR, _POLISH)

    def follow(self, angle: Angle, *searches: Search) -> Angle:
        for search in searches:
            if angle.turns[-1] >= FEWEST_TURNS:
                angle = _rescaled(angle, *follow_comb(self.grid(angle), search))
        return angle

    def align(self, angle: Angle) -> Rotation:
        orders = self.grid(angle).by_turn()
        pattern = Pattern(orders, seed_rows(orders))
        for find_errors in (search_errors, search_errors, small_errors, small_errors):
            errors = find_errors(pattern)
            # A searched path is only as fine as its grid.
            sharpness = min(pattern.sharpness(), 1e6 if find_errors is search_errors else 1e8)
            angle = angle.corrected(np.arange(len(errors)) + 1.0, errors, np.full(len(errors), sharpness))
            grid = self.grid(angle)
            orders = grid.by_turn()
            pattern = Pattern(orders, np.ones(orders.shape[1], bool))
        in_step = pattern.rows_in_step()
        line_snr = (pattern if in_step.all() else Pattern(orders, in_step)).line_snr
        return Rotation(angle, in_step, line_snr, _true_multiple(grid, line_snr))


def _rescaled(guessed: Angle, at_turns: Floats, ratio: Floats) -> Angle:
    return Angle.from_rate(guessed.rotation_hz * np.interp(guessed.turns, at_turns, ratio))


def _line_evidence(line_snr: Floats) -> Floats:
    return np.log(np.clip(line_snr / 4, 1, 25)).sum(axis=0)


def _true_multiple(grid: AngleGrid, line_snr: Floats) -> float:
    """A lock on half the rate leaves every other line empty, and one on twice the rate has lines in between."""
    evidence = _line_evidence(line_snr)
    for factor in (2, 3):
        if evidence.sum() > 20 and evidence[factor - 1 :: factor].sum() > 0.85 * evidence.sum():
            return factor
        n_turns = grid.n_turns // factor
        if n_turns >= FEWEST_TURNS // 2:
            slower = grid.values[:, : n_turns * factor].reshape(len(grid.values), n_turns, -1)
            finer = _line_evidence(Pattern(AngleGrid(slower).by_turn(), np.ones(n_turns - 1, bool)).line_snr)
            between = finer.sum() - finer[factor - 1 :: factor].sum()
            if between > max(15, 0.3 * finer.sum()):
                return 1 / factor
    return 1.0
