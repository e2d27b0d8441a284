import numpy as np
import pytest

from axlebox.diagnosis.diameter import load_difference_model
from axlebox.diagnosis.diameter.network import REACH, propagate
from axlebox.papers.diameter_model.network_training import Batch, gradients, output_errors


def test_backpropagation_matches_finite_differences():
    rng = np.random.default_rng(0)
    weights = [rng.normal(0, 0.3, shape) for shape in ((6, 3), (31, 4), (13, 4), (4, 5))]
    features, hints = rng.normal(size=(3, 2, 7 + 2 * REACH, 5)), rng.normal(size=(3, 2, 7, 3))
    batch = Batch(features, hints, rng.normal(size=(3, 2)), np.array([1.0, 0, 1]), np.array([1.0, 1, 0]))

    def outputs(weights):
        return propagate(weights[:-1], batch.features, batch.paired)[1][-1] @ weights[-1]

    errors = output_errors(outputs(weights), batch)
    for layer, gradient in enumerate(gradients(weights, batch)):
        nudge = 1e-7 * rng.normal(size=gradient.shape)
        moved = [matrix + nudge if index == layer else matrix for index, matrix in enumerate(weights)]
        assert np.sum(gradient * nudge) == pytest.approx(
            np.sum(errors * (outputs(moved) - outputs(weights))), rel=1e-3
        )


def test_a_small_rebuild_writes_a_model_and_keeps_its_runs(cli, tmp_path):
    model, cache = tmp_path / "model.safetensors", tmp_path / "runs"
    outcome = cli("diameter-model", "rebuild", "-o", model, "--runs", 6, "--epochs", 1, "--cache", cache)
    assert outcome.code == 0, outcome.err
    assert load_difference_model(model).card.runs == len(list(cache.rglob("*.np?"))) == 6


def test_a_metro_car_is_refused_before_any_work(cli, tmp_path):
    outcome = cli(
        "diameter-model", "rebuild", "-o", tmp_path / "m", "--vehicle", "metro", "--cache", tmp_path / "c"
    )
    assert outcome.code == 2
    assert "no freight-wagon" in outcome.err
