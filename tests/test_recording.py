import numpy as np
import pytest

from axlebox import Channel, InputError, Recording
from axlebox.io import find_damage

PAIR = (Channel("1l_Z"), Channel("1R_z"))


def test_samples_become_read_only_floats_and_the_callers_array_stays_writable():
    counts, floats = np.ones((2, 5), np.int16), np.ones((2, 5))
    assert Recording(counts, 100, PAIR).samples.dtype == np.float64
    with pytest.raises(ValueError, match="read-only"):
        Recording(floats, 100, PAIR).samples[0, 0] = 2
    assert floats.flags.writeable


def test_a_cut_keeps_its_place_in_time_and_its_speed():
    piece = (
        Recording(np.arange(20).reshape(2, 10), 10, PAIR, speed=np.arange(10))
        .cut(2, 8)
        .cut(3, 5)
        .pick("1R_z")
    )
    assert (piece.offset_s, piece.samples.tolist(), piece.speed.tolist()) == (0.5, [[15, 16]], [5, 6])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"samples": np.zeros((5, 2))}, "time on the last axis"),
        ({"rate_hz": 0}, "above zero"),
        ({"channels": (Channel("1L_z"), Channel("1l_z"))}, "repeat"),
        ({"speed": np.zeros(3)}, "each of 5 samples"),
    ],
)
def test_a_wrong_recording_names_the_cause(fields, words):
    with pytest.raises(InputError, match=words):
        Recording(**{"samples": np.zeros((2, 5)), "rate_hz": 100, "channels": PAIR} | fields)


def test_a_stuck_sensor_is_found_on_a_vehicle_that_runs_backwards():
    """With its sign, the speed passed for standstill, where a sensor may rightly lie still."""
    samples = np.random.default_rng(0).normal(size=(1, 4000))
    samples[0, 1000:2000] = 3.0
    backwards = Recording(samples, 2000.0, (Channel("1L_z"),), speed=np.full(4000, -15.0))
    assert [damage.kind for damage in find_damage(backwards)] == ["stuck"]
