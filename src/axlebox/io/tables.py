"""Small tables."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from axlebox.io.faults import blaming


class ManifestRow(NamedTuple):
    file: Path
    label: str
    group: str | None


class RoundnessTrace(NamedTuple):
    position: np.ndarray
    deviation: np.ndarray
    circumference: float


def read_table(path):
    with blaming(path):
        return pl.read_csv(path, infer_schema=False).rename(lambda name: name.strip().lower())


def read_manifest(path, label="label", group="group"):
    return [
        ManifestRow(Path(path).parent / r["file"], r[label], r.get(group))
        for r in read_table(path).to_dicts()
    ]


def read_roundness_trace(path):
    with blaming(path):
        lines = Path(path).read_text("utf-8").split("[µm]")[1].replace(",", ".").split()
        x, r = np.array(lines, float).reshape(-1, 2).T
        return RoundnessTrace(x * 1e-3, r * 1e-6, len(x) * 1e-3)
