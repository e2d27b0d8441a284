"""The gauge against the simulator's truth, published values and a measured run."""

from dataclasses import replace

import numpy as np
import pytest

from axlebox import diagnose, load_vehicle
from axlebox.mechanics.axle_response import Seat, axle_motion, contact_stiffness, rail_receptance
from axlebox.simulate import simulate, stop_and_go
from tests.diagnosis.runs import polygon, polygonal_run, states, true_level_db


@pytest.mark.parametrize(
    ("pad", "damping", "levels_db"),
    [
        (10e6, 10e3, [0.7, 5.8, -19, -19]),
        (40e6, 20e3, [0.3, 5.5, -8.5, -22]),
        (60e6, 20e3, [0.2, 3.8, -3.8, -23]),
    ],
)
def test_axle_response_equals_an_independent_calculation(pad, damping, levels_db):
    frequency_hz = np.array([10.0, 40, 100, 200])
    receptance = rail_receptance(frequency_hz, Seat(pad, damping, 0, 1e15, 0))
    motion = axle_motion(-710 * (2 * np.pi * frequency_hz) ** 2, receptance, contact_stiffness(70e3, 0.42))
    np.testing.assert_allclose(20 * np.log10(abs(motion)), levels_db, atol=0.7)


def test_a_polygon_is_measured_and_does_not_condemn_its_partner():
    recording, truth = polygonal_run()
    left, right = diagnose(recording).wheels
    assert (left.state, left.dominant_order, right.state) == ("action", 9, "ok")
    assert left.orders[8].amplitude_mm == pytest.approx(1e3 * abs(truth.wheels["1L"].orders[9]), rel=0.12)
    assert left.rotation_hz == pytest.approx(60 / 3.6 / (np.pi * truth.wheels["1L"].diameter), abs=0.005)
    assert left.runout_mm == pytest.approx(np.ptp(left.outline_mm), rel=0.02)


@pytest.mark.parametrize(("structure", "pad"), [("slab", 12e6), ("slab", 100e6), ("ballast", 40e6)])
@pytest.mark.parametrize("channels", [["1L_z"], ["1L_z", "1R_z"]])
def test_levels_hold_below_on_and_above_the_resonance_of_an_unknown_track(structure, pad, channels):
    orders = (4, 8, 12, 20)
    recording, truth = simulate(
        vehicle=load_vehicle("metro").changed(
            wheelset={"mass": 1700, "roll_inertia": 880, "diameter_mm": 770}
        ),
        track={"structure": structure, "pad_stiffness": pad},
        wheels={"1L": {"polygons": [{"order": order, "amplitude_mm": 0.04} for order in orders]}},
        speed_kmh=((0, 45), (25, 65)),
        duration_s=25,
        channels=channels,
    )
    wheel = diagnose(recording).wheels[0]
    errors = [wheel.orders[order - 1].level_db - true_level_db(truth, "1L", order) for order in orders]
    assert np.abs(errors).max() < 2


def test_stops_are_left_out_and_the_stretches_between_them_combine():
    run = simulate(
        speed_kmh=stop_and_go(45, 70, cruise_s=5, dwell_s=4), duration_s=70, wheels={"1L": polygon(14, 0.05)}
    )
    result = diagnose(run.recording)
    assert result.wheels[0].orders[13].level_db == pytest.approx(true_level_db(run.truth, "1L", 14), abs=1.5)
    stretches = result.evidence.wheels["1L"].stretches
    [at_the_stop] = [one for one in stretches if one.start_s < 35 < one.end_s]
    assert "stood still" in at_the_stop.left_out_because


def test_running_back_does_not_cancel_a_fault():
    recording, truth = polygonal_run()
    pause = np.full((2, 4000), np.nan)
    samples = np.hstack([recording.samples, pause, recording.samples[:, ::-1]])
    there_and_back = replace(recording, samples=samples, speed=np.full(samples.shape[1], 60 / 3.6))
    level_db = diagnose(there_and_back).wheels[0].orders[8].level_db
    assert level_db == pytest.approx(true_level_db(truth, "1L", 9), abs=1.5)


def test_without_any_speed_the_order_is_the_same():
    left, right = diagnose(replace(polygonal_run().recording, speed=None)).wheels
    assert (left.dominant_order, left.state, right.state) == (9, "action", "ok")


def test_wheels_larger_than_described_are_measured_and_pointed_out():
    recording = polygonal_run().recording
    found = diagnose(recording, load_vehicle("metro").with_diameter(770))
    assert found.wheels[0].dominant_order == 9
    assert "as if 840 mm across, not 770" in found.notes[0]
    assert diagnose(recording).notes == ()


def test_an_inverted_sensor_is_righted_by_gravity():
    recording = polygonal_run().recording
    flipped = replace(recording, samples=(recording.samples + 9.81) * np.array([[1], [-1]]))
    levels = [diagnose(one).wheels[0].orders[8].level_db for one in (recording, flipped)]
    assert levels[1] == pytest.approx(levels[0], abs=0.05)


def test_flats_are_counted_placed_and_sized():
    flats = [{"length_mm": 45, "angle_deg": 40, "rounded": True}, {"length_mm": 25, "angle_deg": 160}]
    left, right = diagnose(
        simulate(duration_s=20, speed_kmh=50, wheels={"1L": {"flats": flats}}).recording
    ).wheels
    longer, shorter = sorted(left.flats, key=lambda flat: -flat.length_mm)
    assert [longer.length_mm, shorter.length_mm] == pytest.approx([45, 25], rel=0.2)
    assert (shorter.angle_deg - longer.angle_deg) % 360 == pytest.approx(120, abs=3)
    assert min(abs(np.argmin(left.outline_mm) - flat.angle_deg) for flat in left.flats) <= 3
    assert right.flats == ()


@pytest.mark.parametrize("axle_load", [48e3, 225e3])
def test_a_wagons_flat_is_sized_without_knowing_its_load(axle_load):
    """A fresh flat can pass for a rounded one a fifth longer. Taking the load as stated reads a third short."""
    wagon = load_vehicle("freight-wagon").changed(wheelset={"axle_load": axle_load})
    wheels = {"1L": {"flats": [{"length_mm": 75}]}}
    run = simulate(vehicle=wagon, duration_s=10, speed_kmh=70, wheels=wheels, channels=("1L_z", "1R_z"))
    wheel = diagnose(run.recording, "freight-wagon").wheels[0]
    assert [flat.length_mm for flat in wheel.flats] == pytest.approx([75], rel=0.25)
    assert wheel.state == "action"


def test_joints_corrugation_and_a_ringing_bearing_are_no_wheel_fault():
    track = {"joints": {"depth_mm": 1.5}, "corrugation": [{"wavelength_mm": 220, "amplitude_mm": 0.04}]}
    run = simulate(duration_s=30, rate_hz=10_000, track=track, wheels={"1L": {"bearing": {"peak": 60}}})
    assert states(diagnose(run.recording)) == ["ok", "ok"]


def test_an_order_above_the_passband_is_unknown_and_keeps_the_wheel_from_being_cleared():
    wheel = diagnose(
        simulate(duration_s=40, speed_kmh=80, rate_hz=500, wheels={"1L": {"roughness_db": 10}}).recording
    ).wheels[0]
    assert wheel.orders[9].level_db is not None
    assert wheel.orders[24].level_db is None
    assert wheel.state != "ok"


def test_measured_kilometres_lock_and_agree(shared_data, cli, tmp_path):
    options = [
        "--channel",
        "left=1L_z",
        "--channel",
        "right=1R_z",
        "--unit",
        "g",
        "--diameter-mm",
        920,
        "--json",
    ]
    files = sorted((shared_data / "axlebox-run").glob("km*.csv"))
    first, second = cli("diagnose", *files, *options, "--jobs", 1, "--report", tmp_path / "run.html").json
    for a, b in zip(first["wheels"], second["wheels"], strict=True):
        assert [a["rotation_hz"], b["rotation_hz"]] == pytest.approx([6.56, 6.60], abs=0.02)
        pairs = zip(a["orders"], b["orders"], strict=True)
        apart = [x["level_db"] - y["level_db"] for x, y in pairs if x["significant"] and y["significant"]]
        assert len(apart) >= 10
        assert np.sqrt(np.mean(np.square(apart))) < 3
        assert a["flats"] == b["flats"] == []
