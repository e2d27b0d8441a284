"""Files to recordings."""

from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import polars as pl

from axlebox.errors import InputError
from axlebox.io.faults import blaming
from axlebox.io.setups import Setup, split_option
from axlebox.io.units import size_of, split_heading
from axlebox.progress import silent
from axlebox.recording import KMH, Channel, Recording

RECORDING_SUFFIXES = (".csv", ".mat", ".parquet")


def read(source, setup=None, **fields):
    setup = (setup or Setup()).changed(**fields)
    path = Path(source if isinstance(source, str | Path) else source[0])
    with blaming(path):
        origin = "measured"
        if path.suffix == ".mat":
            from scipy.io import loadmat

            data = {k: v.ravel() for k, v in loadmat(path).items() if k[0] != "_" and v.size > 1}
        else:
            if path.suffix == ".parquet":
                frame, origin = pl.read_parquet(path), pl.read_parquet_metadata(path).get("origin", origin)
            else:
                with path.open("rb") as file:
                    origin = "simulated" if b"simulated" in file.readline() else origin
                frame = pl.read_csv(path, comment_prefix="#")
            data = {c.name: c.to_numpy() for c in frame}
        columns = {split_heading(k)[0]: (split_heading(k)[1], v) for k, v in data.items()}
        time, speed = columns.pop("time", None), columns.pop("speed", None)
        rate = setup.rate_hz if time is None else round((len(time[1]) - 1) / (time[1][-1] - time[1][0]), 3)
        if rate is None:
            raise InputError("It states no sample rate. Add --rate-hz.")
        rows = {}
        for pattern, new in map(split_option, setup.channels or list(columns)):
            found = [name for name in columns if fnmatch(name, pattern)]
            if not found:
                raise InputError(f"No channel matches {pattern}.")
            for name in found:
                size = size_of(columns[name][0] or setup.unit, "acceleration")
                if size is None:
                    raise InputError(f"{name} has no unit. Add --unit.")
                rows[new or (pattern.strip("*_") if len(found) == 1 else name)] = (
                    columns[name][1].astype(float) * size
                )
        samples = np.array(list(rows.values()))
        speed = None if speed is None else speed[1] * size_of(speed[0], "speed")
        if setup.speed_kmh is not None:
            speed = np.full(samples.shape[1], setup.speed_kmh * KMH)
        return Recording(
            samples, float(rate), tuple(map(Channel, rows)), speed, source=str(path), origin=origin
        )


def read_pieces(source, setup=None, *, piece_s=None, progress=silent, **fields):
    whole = read(source, setup, **fields)
    size = round((piece_s or 120) * whole.rate_hz)
    for first in range(0, whole.n_times, size):
        yield whole.cut(first, first + size)
        progress(min(1, (first + size) / whole.n_times))
