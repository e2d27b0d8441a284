"""Fitting the track model, and a smooth correction for what it lacks, to the background."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from axlebox.arrays import Floats
from axlebox.diagnosis.roundness.background import FREQUENCY_HZ, Background, smooth_kernel
from axlebox.diagnosis.roundness.track_model import TrackModel, candidates

_N_STARTS = 4
# How far the log power may be off the model at these frequencies, and over how wide a band.
# Well below the resonance any wheelset follows the rail, but above it a real axle bends.
_DOUBT_HZ = (14, 40, 70, 250, 600)
_DOUBTS = {
    "rigid": ((0.03, 0.1, 0.14, 0.17, 0.4), 0.35),
    "bending": ((0.05, 0.25, 0.9, 1.1, 1.3), 0.22),
}


@dataclass(frozen=True, eq=False)
class Fit:
    """Local optima, the best first: their `unknowns`, `cost` and its `curvature`."""

    misfit: "Misfit"
    unknowns: Floats
    cost: Floats
    curvature: Floats

    def draw_unknowns(self, n_draws: int, rng: np.random.Generator) -> Floats:
        odds = np.exp((self.cost[0] - self.cost) / 4)
        chosen = rng.choice(len(odds), n_draws, p=odds / odds.sum())
        roots = np.linalg.cholesky(np.linalg.inv(self.curvature))
        return self.unknowns[chosen] + np.matvec(roots[chosen], rng.normal(size=self.unknowns[chosen].shape))


def fit_track(backgrounds: list[Background], model: TrackModel) -> Fit:
    """Alternate between fitting the track, and finding the corrugation that the fit must not follow."""
    drawn, drawn_responses = candidates(model)
    misfit = Misfit(*_evidence(backgrounds, None), "rigid")
    starts = drawn[np.argsort(misfit(drawn_responses) + (drawn**2).sum(axis=1))[:_N_STARTS]]
    fit = _descend(misfit, model, starts)
    for _ in range(2):
        response = model.log_power(fit.unknowns[0])
        evidence = _evidence(backgrounds, fit.misfit.corrected(response))
        misfit = min(
            (Misfit(*evidence, doubt) for doubt in _DOUBTS), key=lambda misfit: float(misfit(response))
        )
        fit = _descend(misfit, model, fit.unknowns)
    return fit


class Misfit:
    """The cost of log-power responses (..., n_modes, n_frequencies), with the best smooth correction allowed for."""

    def __init__(self, matrix: Floats, vector: Floats, doubt: str) -> None:
        # Both modes feel the same two rails, so their doubts about the roughness are one doubt.
        self._matrix, self._vector = matrix / len(matrix), vector / len(matrix)
        prior = _correction_root(doubt)
        lower = np.linalg.cholesky(np.eye(len(prior)) + prior.T @ self._matrix @ prior)
        self._root = np.array(
            [linalg.solve_triangular(one, prior.T, lower=True, check_finite=False).T for one in lower]
        )
        absorbed, reach = self._matrix @ self._root, np.vecmat(self._vector, self._root)
        self.matrix = self._matrix - absorbed @ absorbed.mT
        self.vector = self._vector - np.matvec(absorbed, reach)
        self._offset = 2 * np.log(np.linalg.diagonal(lower)).sum() - (reach**2).sum()

    def __call__(self, responses: Floats) -> Floats:
        return ((_apply(self.matrix, responses) - 2 * self.vector) * responses).sum(
            axis=(-2, -1)
        ) + self._offset

    def corrected(self, responses: Floats) -> Floats:
        return responses + _apply(
            self._root, _apply(self._root.mT, self._vector - _apply(self._matrix, responses))
        )

    def draw_corrections(self, n_draws: int, rng: np.random.Generator) -> Floats:
        shared, own = (
            rng.normal(size=(n_draws, 1, len(FREQUENCY_HZ))),
            rng.normal(size=(n_draws, *self.vector.shape)),
        )
        return _apply(self._root, 0.8 * shared + 0.6 * own)


def _evidence(backgrounds: list[Background], responses: Floats | None) -> tuple[Floats, Floats]:
    parts = [
        one.evidence(one.ripple(None if responses is None else responses[mode]))
        for mode, one in enumerate(backgrounds)
    ]
    return np.array([matrix for matrix, _ in parts]), np.array([vector for _, vector in parts])


def _descend(misfit: Misfit, model: TrackModel, starts: Floats) -> Fit:
    """Gauss-Newton from all starts at once."""
    identity, each = np.eye(starts.shape[1]), np.arange(len(starts))
    nudges, unknowns = 1e-4 * np.vstack([np.zeros(len(identity)), identity]), starts
    for _ in range(5):
        near = model.log_power(unknowns[:, None] + nudges)
        slopes = (near[:, 1:] - near[:, :1]) / 1e-4
        flat = slopes.reshape(*slopes.shape[:2], -1)
        curvature = flat @ _apply(misfit.matrix, slopes).reshape(flat.shape).mT + identity
        pull = (misfit.vector - _apply(misfit.matrix, near[:, 0])).reshape(len(starts), -1)
        step = np.linalg.solve(curvature, (np.matvec(flat, pull) - unknowns)[..., None]).mT
        tried = unknowns[:, None] + np.clip(step, -2, 2) * np.array([1, 0.4, 0.1, 0])[:, None]
        costs = misfit(model.log_power(tried)) + (tried**2).sum(axis=-1)
        unknowns, cost = tried[each, costs.argmin(axis=1)], costs.min(axis=1)
        if (costs[:, -1] - cost).max() < 0.5:
            break
    order = np.argsort(cost)
    return Fit(misfit, unknowns[order], cost[order], curvature[order])


@functools.cache
def _correction_root(doubt: str) -> Floats:
    sizes, width = _DOUBTS[doubt]
    size = np.interp(np.log(FREQUENCY_HZ), np.log(_DOUBT_HZ), sizes)
    return np.linalg.cholesky(smooth_kernel(len(FREQUENCY_HZ), 1.0, width)) * size[:, None]


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each mode's matrix on its vectors (..., n_modes, n), as one product a mode."""
    by_mode = vectors.swapaxes(-2, 0)
    products = by_mode.reshape(len(by_mode), -1, by_mode.shape[-1]) @ matrices.mT
    return products.reshape(by_mode.shape).swapaxes(0, -2)
