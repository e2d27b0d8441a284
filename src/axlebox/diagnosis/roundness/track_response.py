"""The response of this wheelset on this track, identified from the recording itself.

A physical model of the axle's bounce and roll is fitted to the background vibration. A smooth correction takes up
what the model lacks, and random draws of both carry what stays uncertain into every order.
"""

import functools
from dataclasses import dataclass

import numpy as np

from axlebox.arrays import Complexes, Floats
from axlebox.diagnosis.roundness.background import FREQUENCY_HZ, STEP, Background, smooth_kernel
from axlebox.mechanics.axle_response import Seat, axle_motion, contact_stiffness, rail_receptance
from axlebox.vehicle.description import Wheelset

# Median and log spread of each unknown, over slab and ballasted lines.
_UNKNOWNS = {
    "pad stiffness": (45e6, 0.9),
    "pad damping": (30e3, 0.8),
    "sleeper mass": (140.0, 0.5),
    "bed stiffness": (200e6, 1.3),
    "bed damping": (80e3, 0.9),
    "factor on unsprung mass": (1.0, 0.2),
    "factor on roll inertia": (1.0, 0.12),
}
_MEDIAN, _SPREAD = np.array(list(_UNKNOWNS.values())).T
_N_CANDIDATES, _N_STARTS, _N_DRAWS = 1500, 4, 64
_GAIN_DOUBT = 0.03  # A sensor's sensitivity, in log power.

# Well below the resonance any track follows the wheel, so the model cannot be far wrong there.
_MODEL_DOUBT = np.interp(np.log(FREQUENCY_HZ), np.log([14, 40, 250, 600]), [0.03, 0.12, 0.2, 0.5])
_CORRECTION = np.linalg.cholesky(smooth_kernel(len(FREQUENCY_HZ), 1.0, 0.35)) * _MODEL_DOUBT[:, None]

WIDE_HZ = FREQUENCY_HZ[0] * np.exp(STEP / 2 * np.arange(-140, 2 * len(FREQUENCY_HZ) + 40))


@dataclass(frozen=True, eq=False)
class TrackResponse:
    """Box motion over roughness at `WIDE_HZ`, for each mode: the best fit, and (n_draws, ...) others as likely.

    With two boxes the modes are bounce and roll. With one, the mode is the box's response to its own wheel.
    `crosstalk` is its response to the other wheel over that, or zero where both boxes are measured.
    """

    best: Complexes
    draws: Complexes
    crosstalk: Floats
    seat: Seat

    @staticmethod
    def bins(frequency_hz: Floats) -> Floats:
        """Fractional index into `WIDE_HZ`."""
        return np.clip(np.log(frequency_hz / WIDE_HZ[0]) * (2 / STEP), 0, len(WIDE_HZ) - 1.001)

    def at(self, frequency_hz: Floats) -> Complexes:
        bins = self.bins(frequency_hz)
        below = bins.astype(int)
        return self.best[:, below] + np.diff(self.best)[:, below] * (bins - below)


def identify_track(backgrounds: list[Background], wheelset: Wheelset) -> TrackResponse:
    """Fit the response to the background of one box, or of the sum and difference of two."""
    model = _Model(wheelset, len(backgrounds))
    unknowns, responses = model.candidates()
    fit = None
    for _ in range(3):
        best = [None] * len(backgrounds) if fit is None else fit.corrected(model.log_power(fit.unknowns[0]))
        evidence = [
            one.evidence(one.ripple(response)) for one, response in zip(backgrounds, best, strict=True)
        ]
        fit = _Fit(*map(np.array, zip(*evidence, strict=True)))
        cost = fit.misfit(responses) + (unknowns**2).sum(axis=1)
        fit.descend(model, unknowns[np.argsort(cost)[:_N_STARTS]])
    assert fit is not None

    rng = np.random.default_rng(0)
    drawn = np.vstack([fit.unknowns[:1], fit.draw_unknowns(rng)])
    physical = model.log_power(drawn)
    correction = fit.corrected(physical) - physical
    correction[1:] += fit.draw_corrections(rng) + _GAIN_DOUBT * rng.normal(size=(_N_DRAWS, 1, 1))
    response = model.modes(drawn, WIDE_HZ) * np.exp(correction @ _minimum_phase())
    bounce, roll = model.bounce_and_roll(drawn[0], WIDE_HZ)
    crosstalk = np.abs((bounce - roll) / (bounce + roll)) * (len(backgrounds) == 1)
    return TrackResponse(response[0], response[1:], crosstalk, Seat(*_values(drawn[0])[:5]))


def _values(unknowns: Floats) -> Floats:
    return np.moveaxis(_MEDIAN * np.exp(_SPREAD * unknowns), -1, 0)[..., None]


@dataclass(frozen=True)
class _Model:
    """Unknowns are (..., 7), in standard deviations from their medians."""

    wheelset: Wheelset
    n_boxes: int

    def bounce_and_roll(self, unknowns: Floats, frequency_hz: Floats) -> tuple[Complexes, Complexes]:
        wheelset, omega = self.wheelset, 2 * np.pi * frequency_hz
        *seat, heavier, wider = _values(unknowns)
        receptance = rail_receptance(frequency_hz, Seat(*seat))
        contact = contact_stiffness(wheelset.axle_load / 2, wheelset.diameter_mm / 2e3)
        spring = (
            wheelset.primary_vertical_stiffness * (1 + 0.2j) + 1j * omega * wheelset.primary_vertical_damping
        )
        frame = 1 / (1 / spring - 1 / (wheelset.frame_share_mass * omega**2))
        lever = wheelset.box_spacing / wheelset.contact_spacing
        bouncing = frame - heavier * wheelset.mass / 2 * omega**2
        rolling = (
            lever**2 * frame
            - heavier * wider * 2 * wheelset.roll_inertia * (omega / wheelset.contact_spacing) ** 2
        )
        return axle_motion(bouncing, receptance, contact), lever * axle_motion(rolling, receptance, contact)

    def modes(self, unknowns: Floats, frequency_hz: Floats) -> Complexes:
        bounce, roll = self.bounce_and_roll(unknowns, frequency_hz)
        return np.stack([bounce, roll] if self.n_boxes == 2 else [(bounce + roll) / 2], axis=-2)

    def log_power(self, unknowns: Floats) -> Floats:
        """The background for unit roughness, (..., n_modes, n_frequencies). One box feels both modes' rails."""
        powers = np.abs(np.stack(self.bounce_and_roll(unknowns, FREQUENCY_HZ), axis=-2)) ** 2
        return np.log(powers if self.n_boxes == 2 else powers.sum(axis=-2, keepdims=True))

    def candidates(self) -> tuple[Floats, Floats]:
        return _candidates(self)


@functools.lru_cache(maxsize=8)
def _candidates(model: _Model) -> tuple[Floats, Floats]:
    unknowns = np.random.default_rng(0).normal(size=(_N_CANDIDATES, len(_UNKNOWNS)))
    return unknowns, model.log_power(unknowns)


class _Fit:
    """Gaussian algebra for misfits h·A·h - 2·b·h, one for each mode, with the smooth correction taken out."""

    def __init__(self, matrix: Floats, vector: Floats) -> None:
        # Both modes feel the same two rails, so their doubts about the roughness are one doubt.
        self._matrix, self._vector = matrix / len(matrix), vector / len(matrix)
        precision = np.eye(len(FREQUENCY_HZ)) + _CORRECTION.T @ self._matrix @ _CORRECTION
        self._root = _CORRECTION @ np.linalg.inv(np.linalg.cholesky(precision)).mT
        self._covariance = self._root @ self._root.mT
        absorbed = self._matrix @ self._covariance
        self.matrix = self._matrix - absorbed @ self._matrix
        self.vector = self._vector - np.matvec(absorbed, self._vector)

    def misfit(self, responses: Floats) -> Floats:
        return ((_apply(self.matrix, responses) - 2 * self.vector) * responses).sum(axis=(-2, -1))

    def corrected(self, responses: Floats) -> Floats:
        return responses + _apply(self._covariance, self._vector - _apply(self._matrix, responses))

    def descend(self, model: _Model, starts: Floats) -> None:
        """Gauss-Newton from each start at once. Leaves `unknowns` and `cost`, the best first."""
        identity = np.eye(starts.shape[1])
        unknowns, each = starts, np.arange(len(starts))
        for _ in range(6):
            near = model.log_power(unknowns[:, None] + 1e-4 * np.vstack([0 * identity[0], identity]))
            slopes = (near[:, 1:] - near[:, :1]) / 1e-4
            flat = slopes.reshape(*slopes.shape[:2], -1)
            self.curvature = flat @ _apply(self.matrix, slopes).reshape(flat.shape).mT + identity
            pull = (self.vector - _apply(self.matrix, near[:, 0])).reshape(len(starts), -1)
            step = np.linalg.solve(self.curvature, (np.matvec(flat, pull) - unknowns)[..., None]).mT
            tried = unknowns[:, None] + np.clip(step, -2, 2) * np.array([1, 0.4, 0.1, 0])[:, None]
            costs = self.misfit(model.log_power(tried)) + (tried**2).sum(axis=-1)
            unknowns, cost = tried[each, costs.argmin(axis=1)], costs.min(axis=1)
            if (costs[:, -1] - cost).max() < 0.3:
                break
        order = np.argsort(cost)
        self.unknowns, self.cost, self.curvature = unknowns[order], cost[order], self.curvature[order]

    def draw_unknowns(self, rng: np.random.Generator) -> Floats:
        odds = np.exp((self.cost[0] - self.cost) / 4)
        chosen = rng.choice(len(odds), _N_DRAWS, p=odds / odds.sum())
        roots = np.linalg.cholesky(np.linalg.inv(self.curvature))
        return self.unknowns[chosen] + np.matvec(roots[chosen], rng.normal(size=(_N_DRAWS, len(_UNKNOWNS))))

    def draw_corrections(self, rng: np.random.Generator) -> Floats:
        shared = rng.normal(size=(_N_DRAWS, 1, len(FREQUENCY_HZ)))
        own = rng.normal(size=(_N_DRAWS, *self.vector.shape))
        return _apply(self._root, 0.9 * shared + 0.44 * own)


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each mode's matrix on its vectors (..., n_modes, n), as one product a mode."""
    by_mode = np.moveaxis(vectors, -2, 0)
    products = by_mode.reshape(len(by_mode), -1, by_mode.shape[-1]) @ matrices.mT
    return np.moveaxis(products.reshape(by_mode.shape), 0, -2)


@functools.cache
def _minimum_phase() -> Complexes:
    """From log power at `FREQUENCY_HZ` to the complex log of the response at `WIDE_HZ`, by Bode's relation."""
    amplitude = np.array([np.interp(WIDE_HZ, FREQUENCY_HZ, unit) for unit in np.eye(len(FREQUENCY_HZ))]) / 2
    index = np.arange(len(WIDE_HZ))
    apart = np.abs(index[:-1, None] + 0.5 - index) * (STEP / 2)
    return amplitude - 1j / np.pi * np.diff(amplitude) @ np.log(np.tanh(apart / 2))
