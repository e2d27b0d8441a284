"""Which column is what, and in which unit."""

import numpy as np
import pytest

from axlebox import InputError, io
from tests.io.forms import G, Run


def test_row_numbers_with_no_heading_do_not_shift_the_columns(csv):
    """As R's write.table saves a table."""
    with pytest.raises(InputError, match="row number"):
        io.read(csv('"1L_z [g]","1R_z [g]"\n"1",0.5,0.1\n"2",0.3,0.2\n"3",0.4,0.1\n'), rate_hz=1e3)


def test_pitfall_18_counts_and_volts_need_their_sensitivity(csv):
    counts = csv("1L_z\n0\n1000\n-1000\n")
    assert io.read(counts, rate_hz=1e3, sensitivities=["0.001 g/count"]).samples[0] == pytest.approx(
        [0, G, -G]
    )
    volts = csv("1L_z [mV],1R_z [V]\n100,0.1\n", "b.csv")
    both = ["100 mV/g", "1R*=10 mV/(m/s²)"]
    assert io.read(volts, rate_hz=1e3, sensitivities=both).samples[:, 0] == pytest.approx([G, 10])
    for path, fields in [
        (counts, {}),
        (counts, {"unit": "g"}),
        (volts, {"unit": "g"}),
        (volts, {"sensitivities": ["1g/count"]}),
    ]:
        with pytest.raises(InputError, match="--sensitivity"):
            io.read(path, rate_hz=1e3, **fields)


@pytest.mark.parametrize(
    ("text", "fields", "way_out"),
    [
        ("1L_z [g]\n0.5\n0.1\n", {}, "--rate-hz"),
        ("Rate: 2.000 Hz\n1L_z [g]\n0.5\n0.1\n", {}, "--rate-hz"),
        ("time_s,1L_z\n0,0.5\n0.001,1\n", {}, "--unit"),
        ("time,1L_z [g]\n0,0.5\n1,1\n", {}, '--time-channel "time=s"'),
        ("time_s,speed,1L_z [g]\n0,20,0.5\n0.001,20,1\n", {}, '--speed-channel "speed=km/h"'),
        ("time_s,1L_z [g]\n0,0.5\n0.001,1\n", {"rate_hz": 2000}, "sampled at 1000 Hz"),
        ("time_s,1L_z [g]\n0,0.5\n0.001,1\n", {"channels": ["left"]}, "It holds time"),
        ("a [g]\tb [g]\n1,234\t2,345\n", {"rate_hz": 1}, "decimals or thousands"),
        ("1,25\n2,5\n", {"rate_hz": 1, "unit": "g"}, "one number or two"),
        ("a [g],a [g]\n1.5,2\n", {"rate_hz": 1}, "Several channels"),
        ("a [g],b [g]\n1.5,2\n", {"rate_hz": 1, "channels": ["*=1L_z"]}, "matches several"),
        (
            "position_km,a\n1.5,2\n",
            {"rate_hz": 1, "unit": "g", "channels": ["position_km=1L_z"]},
            "not an acceleration",
        ),
        ("time_s,left\n0,0.5 g\n0.001,1 g\n", {}, 'text such as "1 g"'),
        ("".join(f"{n / 8},0.5\n" for n in range(40)), {"rate_hz": 8, "unit": "g"}, '"column1=s"'),
        ("time_s,1L_z [g]\n", {}, "no table of numbers"),
    ],
)
def test_nothing_is_guessed(text, fields, way_out, csv):
    with pytest.raises(InputError, match=way_out):
        io.read(csv(text), **fields)


def test_what_a_header_states_is_used(csv):
    recording = io.read(csv("Sample rate: 2,56 kHz\nUnit: g\nSpeed: 72 km/h\nleft\n0,5\n1,25\n"))
    assert (recording.rate_hz, recording.samples.tolist(), recording.speed[0]) == (
        2560,
        [[0.5 * G, 1.25 * G]],
        20,
    )
    assert io.read(csv("time,1L_z [g]\n0,0.5\n1,1\n2,0\n"), rate_hz=1000).duration_s == 0.003


def test_a_unit_that_overrides_an_unknown_one_is_noted(csv):
    recording = io.read(csv("1L_z [µg]\n0.5\n1.5\n"), rate_hz=1e3, unit="g", channels=["1L_z"])
    assert recording.notes == ('The unit "µg" is unknown, and was taken as g.',)


def test_other_quantities_never_pass_for_acceleration(csv):
    path = csv("Index,position_km,RPM,Temperature,oil [°C],left\n1,1.5,300,20,40,0.5\n")
    for channels in ([], ["*"]):
        assert io.read(path, rate_hz=1e3, unit="g", channels=channels).names == ("left",)


def test_a_wildcard_gives_one_name_in_every_file(csv):
    for number in (105, 118):
        path = csv(f"X{number}_DE_time,X{number}_FE_time,1l_z\n0.5,1,2\n")
        assert io.read(path, rate_hz=1e3, unit="g", channels=["*_fe_time", "*_DE_time", "*_z"]).names == (
            "fe_time",
            "DE_time",
            "1L_z",
        )


def test_bad_cells_and_run_together_rows_are_gaps(csv):
    lines = Run(100).text().splitlines()
    lines[51] = lines[51].rsplit(",", 1)[0] + ",OVER"
    lines[21] += ",1.5,2.5"
    lines[31] = lines[31].rsplit(",", 1)[0] + ",-9999"
    recording = io.read(csv("\n".join([*lines, ""])))
    assert [np.flatnonzero(np.isnan(x)).tolist() for x in recording.samples] == [[20], [20, 30, 50]]
    assert '"OVER"' in " ".join(recording.notes)


def test_a_bad_first_row_or_a_garbled_row_is_a_gap_not_a_shift(csv):
    first = io.read(csv("1L z [g],1R-z [g]\n1.5,#DIV/0!\n2.5,1\n3.5,1\n"), rate_hz=1e3)
    assert (first.names, np.isnan(first.samples[1]).tolist()) == (("1L_z", "1R_z"), [True, False, False])
    garbled = io.read(csv("1L_z [g]\n1.5\n# paused\n\n2.5\nx@!\n3.5\nEnd\n"), rate_hz=1e3)
    assert np.isnan(garbled.samples[0]).tolist() == [False, False, True, False]


def test_a_decimal_comma_that_first_shows_far_down_is_one(csv):
    path = csv("1L_z [m/s2];1R_z [m/s2]\n" + "0;0\n" * 80_000 + "1,234;0\n")
    assert io.read(path, rate_hz=1e3).samples[0, -1] == 1.234


def test_a_sensor_that_logged_only_text_is_not_forgotten(csv):
    recording = io.read(csv(",1L_z [g],1R_z [g]\n0,1.5,ERR\n1,2.5,ERR\n"), rate_hz=1e3)
    assert [found[:2] for found in io.find_damage(recording)] == [("1R_z", "gap")]


@pytest.mark.parametrize("filler", [" ", "1", "([", ":", "_"])
def test_an_endless_heading_takes_no_endless_time(filler, csv):
    assert (
        io.read(csv(f"a{filler * 100_000}b,c\n1.5,2\n2.5,1\n"), rate_hz=1e3, unit="g", channels=["?"]).n_times
        == 2
    )
