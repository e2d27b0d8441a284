"""Evidence: files that Polars and PyArrow write, and seeded corruptions of them."""

from datetime import UTC, timedelta

import numpy as np
import polars as pl
import pytest

from axlebox import InputError, io
from tests.io.forms import START, Run

RUN = Run(400)


@pytest.mark.parametrize("kind", [pl.Datetime("us", "UTC"), pl.Datetime("ns"), pl.Duration("ms"), pl.Time])
def test_every_kind_of_time_and_number(kind, tmp_path):
    start = START - timedelta(hours=1)
    clock = pl.Series([start + timedelta(milliseconds=n) for n in range(5)])
    columns = {
        "1L_z [m/s2]": pl.Series([1, None, -3, 4, 5], dtype=pl.Int16),
        "1R_z [m/s2]": pl.Series(["0.5", "1", "2", "3", "4.25"]).cast(pl.Decimal(9, 2)),
        "at": (clock - start if kind == pl.Duration else clock).cast(kind),
        "valid": True,
        "remark": "ok",
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "a.parquet")
    recording = io.read(path)
    start = start.replace(tzinfo=UTC) if kind == pl.Datetime("us", "UTC") else start
    assert (recording.rate_hz, recording.start) == (1000, start if kind == pl.Datetime else None)
    np.testing.assert_array_equal(recording.samples, [[1, np.nan, -3, 4, 5], [0.5, 1, 2, 3, 4.25]])


def corrupted(data, seed):
    """Cut off, or with a flipped bit or a zeroed block. Half the flips and blocks fall in the footer."""
    rng, data = np.random.default_rng(seed), bytearray(data)
    footer_bytes = int.from_bytes(data[-8:-4], "little")
    at = len(data) - 1 - rng.integers(rng.choice([footer_bytes, len(data)]))
    if seed % 5 == 0:
        del data[at:]
    elif seed % 5 == 1:
        data[at : at + 64] = bytes(len(data[at : at + 64]))
    else:
        data[at] ^= 1 << rng.integers(8)
    return data


@pytest.mark.parametrize("checksums", [True, False])
def test_a_corrupt_file_is_refused_quietly_and_ours_never_gives_wrong_samples(checksums, tmp_path, capfd):
    RUN.frame().write_parquet(path := tmp_path / "a.parquet")
    sound = io.read(path)
    if checksums:
        io.write_recording(sound, path)
    data, refused = path.read_bytes(), 0
    for seed in range(200):
        path.write_bytes(corrupted(data, seed))
        try:
            found = io.read(path)
        except InputError as error:
            assert str(error).startswith(str(path)) and str(error).isprintable()
            refused += 1
        else:
            assert not checksums or all((x == sound.samples).all(axis=1).any() for x in found.samples)
    assert refused > 80
    assert capfd.readouterr().err == ""
