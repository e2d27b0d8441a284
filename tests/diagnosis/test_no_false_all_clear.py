"""Whatever is wrong with a recording, a faulty wheel is never `ok`, and the reason is given."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axlebox import Channel, InputError, Recording, diagnose
from tests.diagnosis.runs import polygonal_run, states


def with_left(signal):
    recording = polygonal_run().recording
    return replace(recording, samples=np.array([signal(recording.samples[0]), recording.samples[1]]))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (np.zeros_like, "dead"),
        (lambda x: np.full_like(x, np.nan), "missing"),
        (lambda x: np.clip(x, -0.5 * x.std(), 0.5 * x.std()), "clips"),
        (lambda x: np.random.default_rng(0).normal(0, 0.05, len(x)), "sensor"),
        (lambda x: np.random.default_rng(0).normal(0, 3, len(x)), "nothing of it"),
    ],
    ids=["dead", "missing", "clipped", "fallen off", "only noise"],
)
def test_a_bad_channel_costs_only_its_own_wheel(damage, reason):
    left, right = diagnose(with_left(damage)).wheels
    assert left.state == "unassessed"
    assert reason in " ".join(left.reasons)
    assert right.runout_mm is not None


def test_g_taken_for_metres_a_second_squared_clears_nothing():
    recording = polygonal_run().recording
    left, right = diagnose(replace(recording, samples=recording.samples / 9.81)).wheels
    assert left.state == right.state == "unassessed"
    assert "Check its unit" in left.reasons[0]


def test_pitfall_12_standstill_is_said_so():
    recording = polygonal_run().recording
    [reason] = diagnose(replace(recording, speed=np.zeros(recording.n_times))).wheels[0].reasons
    assert "stood still" in reason


@pytest.mark.parametrize("n_times", [1, 50, 2000, 4000])
def test_too_few_turns(n_times):
    assert states(diagnose(polygonal_run().recording.cut(0, n_times))) == ["unassessed"] * 2


@pytest.mark.parametrize(
    ("speed", "advice"), [(None, "--speed-kmh"), (np.full(30_000, 15.0), "Check the speed")]
)
def test_noise_is_unassessed_with_advice(speed, advice):
    noise = Recording(np.random.default_rng(0).normal(size=(1, 30_000)), 2000, (Channel("1L_z"),), speed)
    [wheel] = diagnose(noise).wheels
    assert wheel.state == "unassessed"
    assert advice in wheel.reasons[0]


@pytest.mark.parametrize("rate_hz", [2000, 2560])
def test_pitfall_12_a_lone_line_takes_its_order_from_the_speed_and_clears_nothing(rate_hz):
    time = np.arange(int(3.3 * rate_hz)) / rate_hz
    signal = 5 * np.cos(2 * np.pi * 136.42 * time) + np.random.default_rng(0).normal(0, 0.5, len(time))
    [wheel] = diagnose(Recording(signal[None], rate_hz, (Channel("1L_z"),), np.full(len(time), 20.0))).wheels
    assert (wheel.dominant_order, 18 * wheel.rotation_hz) == (18, pytest.approx(136.4, abs=0.1))
    assert wheel.state != "ok"


@settings(max_examples=12)
@given(factor=st.floats(0.3, 3.3), start=st.floats(0, 0.9), share=st.floats(0, 0.5), keep=st.floats(0.1, 1))
def test_wrong_speed_gaps_and_short_runs_never_clear_a_polygon(factor, start, share, keep):
    recording = polygonal_run().recording
    samples = recording.samples.copy()
    samples[:, int(start * recording.n_times) : int((start + share) * recording.n_times)] = np.nan
    damaged = replace(recording, samples=samples, speed=recording.speed * factor)
    assert diagnose(damaged.cut(0, int(keep * recording.n_times))).wheels[0].state != "ok"


def test_channels_with_no_place_name_the_option():
    unnamed = replace(polygonal_run().recording, channels=(Channel("left"), Channel("right")))
    with pytest.raises(InputError, match='--channel "left=1L_z"'):
        diagnose(unnamed)
