"""Recordings and results to files."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from axlebox.io.atomic import atomic_path
from axlebox.recording import KMH, Recording

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def write_recording(recording: Recording, path: str | Path) -> None:
    """Write CSV or Parquet, by the name's ending, so that `read` needs no options for it."""
    import numpy as np

    columns = {"time [s]": recording.offset_s + np.arange(recording.n_times) / recording.rate_hz}
    if recording.speed is not None:
        columns["speed [km/h]"] = recording.speed / KMH
    columns |= {f"{name} [m/s2]": recording.signal(name) for name in recording.names}
    frame = pl.DataFrame(columns)
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if Path(path).suffix == ".parquet":
            frame.write_parquet(file, metadata={"origin": recording.origin})
        else:
            file.write(f"# origin: {recording.origin}\n".encode())
            file.flush()
            frame.write_csv(file)


def write_table(rows: Iterable[Mapping[str, Any]], path: str | Path) -> None:
    rows = list(rows)
    with atomic_path(path) as scratch:
        if scratch.suffix == ".json":
            scratch.write_text(json.dumps(rows, default=str))
        elif scratch.suffix == ".xlsx":
            pl.DataFrame(rows, infer_schema_length=None).write_excel(scratch)
        else:
            pl.DataFrame(rows, infer_schema_length=None).write_csv(scratch)
