"""From vibration and whatever is known of the speed to the wheel's angle."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from axlebox.arrays import Floats
from axlebox.dsp.rotation.angle import STEP_S, Angle
from axlebox.dsp.rotation.comb import Search, follow_comb
from axlebox.dsp.rotation.guess import Correction, Guess
from axlebox.dsp.rotation.result import BEYOND_DOUBT, FEWEST_TURNS, MANY_LINES, Rotation
from axlebox.dsp.rotation.tracker import POLISH, Tracker
from axlebox.dsp.rotation.whitening import whiten
from axlebox.errors import InputError

_UNGUIDED_HZ = (1.2, 17.0)
_DELAYS_S = (0.0, 0.5, 1.0, 1.5)
_USUAL_RATIO = 1.02
_FAR_FROM_GUESS = (0.7, 1.5)
# A wheel worn 10% turns 11% faster than its speed suggests, and the speed itself errs.
_NEAR_GUESS = Search((0.89, 1.16), step_cost=1.0)
_FAINT_COMB = Search((0.89, 1.25), chirp=0.008, window_turns=16, first_repeat=2)
_POOR_GUESS = Search((0.8, 1.5), chirp=0.04, step_cost=1.0)
_GOOD_GUESS = Search((0.96, 1.04), window_turns=12)
_REPAIR = Search((0.95, 1.05), chirp=0.02)


def track_rotation(
    signals: ArrayLike,
    *,
    rate_hz: float,
    guess_hz: ArrayLike | None = None,
    tacho_turns: ArrayLike | None = None,
    correction: Correction | None = None,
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
    correction : Correction, optional
        From the result for an earlier stretch of the same run; it is tried first.

    Examples
    --------
    >>> time = np.arange(20000) / 2000
    >>> wheel = sum(np.cos(2 * np.pi * order * 6.6 * time + order**2) for order in range(3, 30))
    >>> noisy = wheel + np.random.default_rng(0).normal(0, 10, len(time))
    >>> round(float(track_rotation(noisy, rate_hz=2000, guess_hz=6.3).angle.rotation_hz.mean()), 2)
    6.6
    """
    samples = np.atleast_2d(np.asarray(signals, np.float32))
    duration_s = samples.shape[1] / rate_hz
    if samples.ndim != 2 or not np.isfinite(samples).all() or duration_s < 1:
        raise InputError(
            "Rotation tracking needs (n_signals, n_times) samples: a second or more, without NaN."
        )
    knots = np.minimum(Angle.knots(duration_s) * rate_hz, samples.shape[1] - 1).astype(int)
    guessed_hz = np.broadcast_to(np.nan if guess_hz is None else guess_hz, samples.shape[1])
    guess = Guess(guessed_hz[knots].astype(float))
    counted_turns = (
        np.full(len(knots), np.nan) if tacho_turns is None else np.asarray(tacho_turns, float)[knots]
    )
    tacho = Guess(np.abs(np.gradient(counted_turns, STEP_S)))
    tracker = Tracker(*whiten(samples, rate_hz), (2, 3) if guess.is_useful else (2, 3, 5, 7, 11))
    guided = guess.is_useful or tacho.is_useful

    best = Rotation.nothing(Angle.from_rate(np.nan_to_num(guess.rotation_hz)))
    for rotation in _attempts(tracker, guess, tacho, correction):
        best = max(best, rotation, key=lambda rotation: rotation.evidence)
        if best.is_whole and best.evidence > (MANY_LINES if guided else BEYOND_DOUBT):
            correction = guess.correction_to(best.angle) if guess.is_useful else None
            return replace(best, correction=correction, guided=guided)
    return replace(_nearest_to_guess(best, guess, tracker) if guess.is_useful else best, guided=guided)


def _attempts(
    tracker: Tracker, guess: Guess, tacho: Guess, correction: Correction | None
) -> Iterator[Rotation]:
    """Ever wider and slower searches."""
    if correction and guess.is_useful:
        # An earlier lock has shown that the corrected guess is the wheel's own rate, and no multiple of it.
        yield replace(tracker, factors=()).align(tracker.follow(guess.angles([correction])[0], _GOOD_GUESS))
    near_guess = np.outer(_FAR_FROM_GUESS, guess.rotation_hz)
    bounds_hz = np.where(guess.known, near_guess, np.array(_UNGUIDED_HZ)[:, None])
    fewest, most = bounds_hz.mean(axis=1) * tracker.white.shape[1] / tracker.rate_hz
    for angle in chain(
        _from_tacho(tracker, tacho), _from_guess(tracker, guess), _from_signal(tracker, bounds_hz)
    ):
        if angle.turns[-1] >= FEWEST_TURNS:
            yield tracker.lock(angle, (fewest, most))


def _nearest_to_guess(rotation: Rotation, guess: Guess, tracker: Tracker) -> Rotation:
    """A lone line fits several orders alike. Give it the one that asks least of the speed and the diameter."""
    strongest = rotation.line_snr.max(axis=0)
    if (strongest > 30).sum() != 1:
        return rotation
    order = int(strongest.argmax()) + 1
    ratio = rotation.angle.rotation_hz[guess.known].sum() / guess.rotation_hz[guess.known].sum()
    likeliest = max(round(order * ratio / _USUAL_RATIO), 1)
    if likeliest == order or rotation.evidence > 6:
        return rotation
    return tracker.align(Angle(rotation.angle.turns * order / likeliest))


def _from_tacho(tracker: Tracker, tacho: Guess) -> Iterator[Angle]:
    if tacho.is_useful:
        yield tracker.follow(tacho.angles([Correction()])[0], _GOOD_GUESS)


def _from_guess(tracker: Tracker, guess: Guess) -> Iterator[Angle]:
    if not guess.is_useful:
        return
    delays_s = _DELAYS_S[:1] if guess.is_steady else _DELAYS_S
    delayed = guess.angles([Correction(delay_s=delay_s) for delay_s in delays_s])
    paths = {
        angle: follow_comb(tracker.grid(angle), _NEAR_GUESS)
        for angle in delayed
        if angle.turns[-1] >= FEWEST_TURNS
    }
    if paths:
        angle = max(paths, key=lambda angle: paths[angle].score)
        yield tracker.follow(paths[angle].applied_to(angle), POLISH)
        yield tracker.follow(angle, _FAINT_COMB, POLISH)
        yield tracker.follow(angle, _POOR_GUESS, POLISH)


def _from_signal(tracker: Tracker, bounds_hz: Floats) -> Iterator[Angle]:
    """Search every rate and acceleration, against a steady stand-in for the angle: middling, slow, then fast."""
    for steady_hz in (5.5, 2.5, 10.0):
        ratios = max(bounds_hz[0].min() / steady_hz, 0.45), min(bounds_hz[1].max() / steady_hz, 2.0)
        steady = Angle.from_rate(np.full(bounds_hz.shape[1], steady_hz))
        if ratios[0] < 0.98 * ratios[1] and steady.turns[-1] >= FEWEST_TURNS:
            grid = tracker.grid(steady)
            allowed = bounds_hz[:, np.searchsorted(steady.turns, np.arange(grid.n_turns))] / steady_hz
            rough = follow_comb(grid, Search(ratios, chirp=0.15), allowed).applied_to(steady)
            yield tracker.follow(rough, _REPAIR, POLISH)
            # Polishing needs a second repeat, and so loses a path that follows the other axle's echo.
            yield tracker.follow(rough, _REPAIR)
