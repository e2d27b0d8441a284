"""From file to verdict. Evidence: a simulated polygonal wheel and a sound one, diagnosed in memory."""

import shlex
from dataclasses import replace

import numpy as np
import pytest

from axlebox import Channel, io
from axlebox.diagnosis import diagnose
from axlebox.simulate import simulate
from tests.io.forms import FORMATS, NAMES, Run, write_form, write_format

_SHORT = 12_000


@pytest.fixture(scope="module")
def recording():
    faulty, sound = (
        simulate(duration_s=20, wheels={wheel: {"polygons": [{"order": 9, "amplitude_mm": mm}]}}).recording
        for wheel, mm in [("1L", 0.15), ("1R", 0.015)]
    )
    samples = np.array([faulty.signal("1L_z"), sound.signal("1R_z")])
    return replace(sound, samples=samples, channels=(Channel("1L_z"), Channel("2R_z")))


@pytest.fixture(scope="module")
def run(recording):
    recording = recording.cut(0, _SHORT)
    return Run(rate=recording.rate_hz, samples=recording.samples, kmh=recording.speed * 3.6)


@pytest.fixture(scope="module")
def expected(recording):
    wheels = diagnose(replace(recording.cut(0, _SHORT), channels=tuple(map(Channel, NAMES)))).wheels
    assert (wheels[0].state, wheels[0].dominant_order) == ("action", 9)
    return wheels


@pytest.mark.parametrize("name", [*FORMATS, "code page", "other units", "milliseconds only"])
def test_one_diagnosis_from_every_format(name, run, expected, tmp_path):
    """The other saved forms give the very same samples, as test_formats shows."""
    path, fields = (
        write_format(name, run, tmp_path) if name in FORMATS else (write_form(name, run, tmp_path), {})
    )
    for found, wheel in zip(diagnose(path, setup=io.Setup(**fields)).wheels, expected, strict=True):
        assert (found.state, found.dominant_order) == (wheel.state, wheel.dominant_order)
        assert found.runout_mm == pytest.approx(wheel.runout_mm, abs=1e-3)


def _noise(x, rms):
    return np.random.default_rng(0).normal(0, rms, len(x))


def _soft_clip(x, other):
    return np.convolve(np.clip(x, *np.quantile(x, [0.42, 0.58])), [0.02, 0.96, 0.02], "same") + _noise(
        x, 0.01
    )


DAMAGE = {
    "dead": lambda x, other: np.zeros_like(x),
    "unplugged": lambda x, other: _noise(x, 0.01),
    "flickering": lambda x, other: 0.1 * (_noise(x, 1) > 0),
    "stuck": lambda x, other: np.where(np.arange(len(x)) < 500, x, x[499]),
    "missing": lambda x, other: np.where(np.arange(len(x)) < 500, x, np.nan),
    "clipped": lambda x, other: np.clip(x, *np.quantile(x, [0.42, 0.58])),
    "clipped and filtered": _soft_clip,
    "copy of the sound wheel": lambda x, other: other,
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_no_ok_from_damage_and_it_costs_only_its_own_wheel(kind, recording, tmp_path):
    left, right = recording.samples
    io.write_recording(
        replace(recording, samples=np.array([DAMAGE[kind](left, right), right])), tmp_path / "a.parquet"
    )
    faulty, sound = diagnose(tmp_path / "a.parquet").wheels
    assert faulty.state != "ok"
    assert sound.state == ("unassessed" if "copy" in kind else "ok")


def test_the_command_that_inspect_prints_runs(run, expected, cli, tmp_path):
    run.frame().rename({"1L_z [m/s2]": "left [m/s2]", "1R_z [g]": "right [g]"}).write_csv(
        path := tmp_path / "a b.csv"
    )
    _, *words = shlex.split(cli("inspect", path, "--json").json[0]["command"])
    assert [wheel["state"] for wheel in cli(*words, "--json").json[0]["wheels"]] == [
        w.state for w in expected
    ]


def test_parts_and_a_speed_file_give_the_diagnosis_of_one_file(run, expected, cli, tmp_path):
    parts = [tmp_path / f"part{n}.csv" for n in range(3)]
    for path, frame in zip(parts, run.frame().drop("speed [km/h]").iter_slices(_SHORT // 3), strict=True):
        frame.write_csv(path)
    run.frame()[::200, :2].write_csv(speed := tmp_path / "gps.csv")
    found = cli("diagnose", *parts, "--join", "--speed-file", speed, "--json").json[0]["wheels"][0]
    assert (found["state"], found["runout_mm"]) == ("action", pytest.approx(expected[0].runout_mm, abs=5e-3))
