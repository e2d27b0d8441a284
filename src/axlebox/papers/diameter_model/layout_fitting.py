"""From a trained network to a `LayoutModel`: its readings, its interval and its range."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from axlebox.arrays import Floats
from axlebox.diagnosis.diameter.frames import HOP_S
from axlebox.diagnosis.diameter.layout_model import REFERENCE_S, LayoutModel, Traits
from axlebox.diagnosis.diameter.network import frame_traits
from axlebox.papers.diameter_model.bogies import Bogie
from axlebox.papers.diameter_model.schedule import descend, random_matrix

_READINGS, _GATE_UNITS, _BATCH, _EPOCHS = 8, 24, 128, 150
_HUBER_MM, _PENALTY = 0.3, 1e-3
_PARTS = 3
_COVERAGE = 0.9
_TRUSTED_SHARE = 0.99  # Of the calibration runs, the nearest to the training runs.


class Pooled(NamedTuple):
    """Each axle twice, alone and paired. `parts` has a leading axis for the thirds of a run of `seconds`."""

    whole: Traits
    parts: Traits
    differences_mm: Floats
    seconds: float


def pool_bogies(layers: Sequence[Floats], bogies: Sequence[Bogie], mirrors: Floats) -> Pooled:
    parts, differences, paired = [], [], []
    for bogie in bogies:
        for together in (False, True):
            traits = frame_traits(layers, bogie.features, mirrors, paired=together)
            parts.append([part.mean(axis=2) for part in np.array_split(traits, _PARTS, axis=2)])
            differences.append(bogie.differences_mm)
            paired += [float(together)] * 2
    signed, unsigned = np.concatenate(parts, axis=2).swapaxes(0, 1)
    whole = Traits(signed.mean(axis=0), unsigned.mean(axis=0), np.array(paired, np.float32))
    thirds = Traits(signed, unsigned, np.tile(whole.paired, (_PARTS, 1)))
    return Pooled(whole, thirds, np.concatenate(differences), traits.shape[2] * HOP_S)


def fit_layout(
    layers: Sequence[Floats], upright: Floats, training: Pooled, calibration: Pooled, rng: np.random.Generator
) -> LayoutModel:
    """The readings come from `training`. The interval's size and the range come from `calibration`, unseen."""
    traits, (first, second, third) = training.whole, layers
    units = traits.signed.shape[1]
    model = LayoutModel(
        first,
        second,
        third,
        upright,
        centre=traits.conditions.mean(axis=0),
        scale=traits.conditions.std(axis=0) + 1e-3,
        signed_scale=np.sqrt(np.mean(traits.signed**2, axis=0)) + 1e-3,
        readings=random_matrix(rng, units, _READINGS, 0.1),
        gate_in=random_matrix(rng, units + 1, _GATE_UNITS, 0.3),
        gate_out=random_matrix(rng, _GATE_UNITS, _READINGS, 0.3),
        correction=np.zeros(units + 1),
        spread=np.zeros(units + 4),
        widths=np.ones((2, 2)),
        **_range(traits),
    )
    _fit_readings(model, training, rng)
    model = replace(model, spread=_fit_spread(model, training))
    widths = [_calibrated_widths(model, calibration, paired) for paired in (0, 1)]
    distances = model.distance(calibration.whole)
    strangest = [
        np.quantile(distances[calibration.whole.paired == paired], _TRUSTED_SHARE) for paired in (0, 1)
    ]
    return replace(model, widths=np.array(widths), strangest=np.array(strangest))


def _range(traits: Traits) -> dict[str, Floats]:
    usual, strangeness = [], []
    for paired in (0, 1):
        unsigned = traits.unsigned[traits.paired == paired]
        variances, axes = np.linalg.eigh(np.cov(unsigned.T))
        usual.append(unsigned.mean(axis=0))
        strangeness.append(axes / np.sqrt(variances + 0.01 * variances.mean()))
    return {"usual": np.array(usual), "strangeness": np.array(strangeness), "strangest": np.ones(2)}


def _fit_readings(model: LayoutModel, training: Pooled, rng: np.random.Generator) -> None:
    all_signed, all_conditions = model.standardised(training.whole)
    weights = model.readings, model.gate_in, model.gate_out

    def gradients() -> list[Floats]:
        rows = rng.integers(len(all_signed), size=_BATCH)
        signed, conditions = all_signed[rows], all_conditions[rows]
        readings, gate = signed @ model.readings, np.tanh(conditions @ model.gate_in)
        gains = 1 + gate @ model.gate_out
        misses = (readings * gains).sum(axis=1) - training.differences_mm[rows]
        errors = misses.clip(-_HUBER_MM, _HUBER_MM)[:, None] / _BATCH
        through_gate = (errors * readings) @ model.gate_out.T * (1 - gate**2)
        found = signed.T @ (errors * gains), conditions.T @ through_gate, gate.T @ (errors * readings)
        return [gradient + _PENALTY * matrix for gradient, matrix in zip(found, weights, strict=True)]

    descend(weights, gradients, steps=_EPOCHS * len(all_signed) // _BATCH, rate=3e-3, decay=0)


def _fit_spread(model: LayoutModel, training: Pooled) -> Floats:
    """A gamma regression of the error's size, by reweighted least squares with a ridge."""
    terms = model.spread_terms(training.whole)
    sizes = np.abs(model.difference_mm(training.whole) - training.differences_mm)
    ridge = np.diag(np.append(np.full(terms.shape[1] - 3, 100.0), np.full(3, 1e-3)))
    spread = np.append(np.zeros(terms.shape[1] - 1), np.log(sizes.mean()))
    for _ in range(30):
        slope = terms.T @ (sizes / np.exp(terms @ spread) - 1) - ridge @ spread
        spread += 0.5 * np.linalg.solve(terms.T @ terms + ridge, slope)
    return spread


def _calibrated_widths(model: LayoutModel, calibration: Pooled, paired: int) -> tuple[float, float]:
    """Cover 90% of whole runs and of their thirds, and let those two lengths fix the law between."""

    def squared_width(traits: Traits) -> float:
        misses = np.abs(model.difference_mm(traits) - calibration.differences_mm)
        ratios = misses / model.usual_error_mm(traits)
        return float(np.quantile(ratios[traits.paired == paired], _COVERAGE) ** 2)

    whole, part = squared_width(calibration.whole), squared_width(calibration.parts)
    averaging = float(np.clip((part - whole) / (_PARTS - 1), 0.05 * whole, 0.8 * whole))
    return whole - averaging, averaging * calibration.seconds / REFERENCE_S
