import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axlebox.errors import InputError
from axlebox.mechanics import equivalent_conicity, find_contacts, s1002, uic60, wheelset_geometry, worn
from axlebox.mechanics.geometry import SHIFTS

OFFSETS = np.linspace(-0.012, 0.012, 481)


def reference(shared_data, name):
    return np.genfromtxt(
        shared_data / "reference" / name, delimiter=",", names=True, dtype=None, encoding="utf-8"
    )


@pytest.fixture(scope="module")
def contacts():
    return find_contacts(s1002(), uic60())


def test_s1002_matches_the_published_points(shared_data):
    points = reference(shared_data, "contact/s1002_wheel.csv")
    points = points[points["y_mm"] > -55]
    wheel = s1002()
    assert np.interp(points["y_mm"], 1e3 * wheel.y, 1e3 * wheel.z) == pytest.approx(points["z_mm"], abs=2e-3)


def test_uic60_matches_the_published_points_on_the_running_surface(shared_data):
    points = reference(shared_data, "contact/uic60_rail_canted_1in40.csv")
    points = points[points["z_mm"] < 4]
    rail = uic60()
    y = 1e3 * (rail.y - rail.y[rail.z.argmin()])
    assert np.interp(points["y_mm"], y, 1e3 * rail.z) == pytest.approx(points["z_mm"], abs=0.05)


def test_manchester_benchmark_reaches_the_flange_between_6_and_6_5_mm(contacts):
    geometry = wheelset_geometry(contacts, np.array([0.006, 0.0065]), radius=0.46)
    assert geometry.on_left_flange.tolist() == [False, True]


def test_manchester_benchmark_roll_on_the_tread(contacts, shared_data):
    rows = reference(shared_data, "contact/manchester_a22.csv")
    rows = rows[(rows["side"] == "left") & (rows["y_ws_mm"] > 0) & (rows["y_ws_mm"] <= 6)]
    geometry = wheelset_geometry(contacts, rows["y_ws_mm"] / 1e3, radius=0.46)
    assert geometry.roll == pytest.approx(-rows["roll_rad"], rel=0.1)


def test_contact_angle_is_the_slope_of_the_lift_by_virtual_work(contacts):
    tread, _ = contacts
    away_from_jumps = (SHIFTS > -0.01) & (SHIFTS < -0.003)
    slope = np.gradient(tread.lift, SHIFTS)
    assert np.tan(tread.angle[away_from_jumps]) == pytest.approx(slope[away_from_jumps], abs=2e-3)


@pytest.mark.parametrize("case", [f"E{number}" for number in range(1, 10)])
def test_en_15302_cases_lie_within_the_standards_tolerance(shared_data, case):
    curve, rows = (reference(shared_data, f"en15302/{name}.csv") for name in ("delta_r", "conicity"))
    curve, rows = curve[curve["case"] == case], rows[rows["case"] == case]
    for row in rows[rows["amplitude_mm"] <= 5][::2]:  # Wider swings leave the published curves.
        ours = equivalent_conicity(
            curve["y_mm"] / 1e3, curve["delta_r_mm"] / 1e3, amplitude=row["amplitude_mm"] / 1e3
        )
        assert row["lower"] <= ours <= row["upper"]


@given(conicity=st.floats(0.02, 0.5), centre=st.floats(-0.004, 0.004), amplitude=st.floats(0.001, 0.006))
def test_a_cone_has_its_own_conicity_wherever_it_rests(conicity, centre, amplitude):
    ours = equivalent_conicity(OFFSETS, 2 * conicity * (OFFSETS - centre), amplitude=amplitude)
    assert ours == pytest.approx(conicity, rel=2e-3)


def test_a_swing_wider_than_the_offsets_is_refused():
    with pytest.raises(InputError, match="smaller amplitude"):
        equivalent_conicity(OFFSETS, OFFSETS, amplitude=0.02)


def test_wear_raises_conicity_and_clearance():
    geometries = [
        wheelset_geometry(find_contacts(worn(s1002(), wear), uic60()), OFFSETS, radius=0.42)
        for wear in (0, 1)
    ]
    new, old = (equivalent_conicity(OFFSETS, geometry.radius_difference) for geometry in geometries)
    assert new == pytest.approx(0.18, abs=0.02)
    assert old > 1.5 * new
    assert geometries[1].on_left_flange.sum() < geometries[0].on_left_flange.sum()


def test_a_larger_left_wheel_rolls_straight_to_the_right_of_centre(contacts):
    geometry = wheelset_geometry(contacts, OFFSETS, radius=0.46, diameter_difference=0.002)
    assert np.interp(0, geometry.radius_difference, OFFSETS) == pytest.approx(-0.0031, abs=7e-4)
