"""A method is one file and one line: this file is such a method, and the fixture is its line."""

import numpy as np
import pytest

from axlebox import io, methods
from axlebox.learn.layers import Dense, Scale
from axlebox.methods.catalogue.entry import Entry
from axlebox.methods.fitting.method import Method
from tests.methods.runs import run


class NearestMean(Method):
    label_bias: tuple[float, ...] = (0.0,)

    def fit_layers(self, training):
        scale = Scale.standardising(training.rows)
        rows = scale(training.rows)
        means = np.array(
            [rows[training.labels == label].mean(axis=0) for label in np.unique(training.labels)]
        )
        return [scale, Dense(means.T, self.label_bias - (means**2).sum(axis=1) / 2)]


ENTRIES = {"nearest-mean": Entry("The label whose mean is nearest", default=NearestMean(inputs=("bands",)))}


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setitem(methods.METHODS, "nearest-mean", ENTRIES["nearest-mean"])


def test_it_trains_saves_loads_and_predicts(cli, manifest, tmp_path):
    def predicted(*options):
        assert (
            cli("train", manifest, "--method", "nearest-mean", "-o", tmp_path / "model", *options).code == 0
        )
        return cli("predict", tmp_path / "model", tmp_path / "new.csv", "--json").json[0]["label"]

    io.write_recording(run("worn", 99), tmp_path / "new.csv")
    assert predicted() == "worn"
    assert predicted("--set", "label_bias=1000,0,0") == "cracked"


def test_it_is_listed_and_scored(cli, manifest):
    assert "label_bias" in cli("methods", "nearest-mean").out
    assert cli("evaluate", manifest, "--method", "nearest-mean", "--json").json[0]["accuracy"] > 0.8
    assert (
        "no preset 'paper'" in cli("evaluate", manifest, "--method", "nearest-mean", "--preset", "paper").err
    )
