import numpy as np
import pytest

from axlebox.errors import InputError
from axlebox.io import read_rail_profile, read_wheel_profile
from axlebox.mechanics import find_contacts, s1002, uic60


def whole_wheel_mm():
    wheel = s1002()
    back = np.array([[-70, 9.5], [-69, 17], [-65, 23], [-60, 27]])
    return np.vstack([back, 1e3 * np.column_stack([wheel.y, wheel.z])[::5]])


def assert_is_s1002(profile):
    wheel = s1002()
    assert np.interp(wheel.y, profile.y, profile.z) == pytest.approx(wheel.z, abs=2e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p,
        lambda p: p / 1e3,
        lambda p: p[::-1],
        lambda p: p * [-1, 1],
        lambda p: p * [1, -1] + [70, 12],
    ],
    ids=["plain", "metres", "reversed", "mirrored", "upside down from the back"],
)
def test_a_wheel_reads_the_same_however_it_lies(tmp_path, change):
    np.savetxt(tmp_path / "wheel.txt", change(whole_wheel_mm()))
    assert_is_s1002(read_wheel_profile(tmp_path / "wheel.txt"))


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (", ", "."), (";", ","), ("\t", ",")])
def test_two_columns_as_spreadsheets_save_them(tmp_path, separator, mark):
    rows = [separator.join(f"{value:.4f}".replace(".", mark) for value in row) for row in whole_wheel_mm()]
    (tmp_path / "wheel.csv").write_text("\n\n".join(["Wheel 12", f"y{separator}z", *rows]), encoding="utf-16")
    assert_is_s1002(read_wheel_profile(tmp_path / "wheel.csv"))


def test_simpack_settings_are_applied(tmp_path):
    upright = uic60(inclination=0)
    points = "\n".join(f"{y} {z}" for y, z in zip(upright.y * 100, upright.z * 100, strict=True))
    settings = "rotate = 1.4321 ! about x\nmirror.y = 1\nunits.len.f = 100.\nunits.ang.f = 57.29578"
    (tmp_path / "rail.prr").write_text(f"{settings}\npoint.begin\n{points}\npoint.end", encoding="utf-8")
    rail, expected = read_rail_profile(tmp_path / "rail.prr"), uic60()
    y = np.linspace(0.002, 0.07)
    assert np.interp(y, rail.y, rail.z) == pytest.approx(np.interp(y, expected.y, expected.z), abs=1e-5)


def test_the_manchester_wheel_file_is_s1002(shared_data):
    assert_is_s1002(read_wheel_profile(shared_data / "profiles/contact/MBench_S1002_v3.prw"))


def test_every_public_profile_has_a_flange_clearance_or_a_gauge(shared_data):
    folder = shared_data / "profiles"
    wheels = [path for pattern in ("*.whl", "*.prw", "R*.dat") for path in folder.rglob(pattern)]
    rails = [path for pattern in ("*.prr", "S*.dat") for path in folder.rglob(pattern)]
    pairs = [(read_wheel_profile(path), uic60()) for path in wheels]
    pairs += [(s1002(), read_rail_profile(path)) for path in rails]
    assert len(pairs) == 14
    for wheel, rail in pairs:
        tread, flange = find_contacts(wheel, rail)
        on_flange = flange.lift > tread.lift
        assert not on_flange[900]
        assert on_flange[-1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no profile"),
        ("1 2\n3 4\n", "at least 20 points"),
        ("\n".join(f"{y} 0" for y in range(130)), "no flange"),
        ("\n".join(f"{y} 0" for y in range(500)), "499 mm wide"),
    ],
)
def test_what_is_no_wheel_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "wheel.txt").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"wheel\.txt: .*{cause}"):
        read_wheel_profile(tmp_path / "wheel.txt")
