"""A recording's features as a table, for use in other tools."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from axlebox import io
from axlebox.arrays import Floats
from axlebox.methods.catalogue import choose_method
from axlebox.methods.data.labelled import as_recording
from axlebox.methods.features.windows import has_speed
from axlebox.progress import Progress, silent
from axlebox.recording import KMH, Recording


def feature_table(
    source: Recording | str | Path,
    *,
    method: str = "sae-mkl",
    preset: str = "paper",
    settings: Mapping[str, Any] | None = None,
    setup: io.Setup | None = None,
    progress: Progress = silent,
) -> pl.DataFrame:
    """What a method is given of each window: by default, the 27 statistics of Sui et al.

    Parameters
    ----------
    source : a recording or its file
    method, preset, settings, setup
        As for `train`.

    Returns
    -------
    polars.DataFrame
        One row a window: ``start_s``, ``speed_kmh`` where known, then ``CHANNEL.FEATURE`` in SI units.

    Examples
    --------
    >>> import numpy as np
    >>> from axlebox import Channel
    >>> noise = np.random.default_rng(0).normal(size=(1, 7400))
    >>> feature_table(Recording(noise, 2000.0, (Channel("1L_z"),))).shape
    (73, 28)
    """
    chosen = choose_method(method, preset, settings)
    recording = as_recording(source, setup)
    chosen = chosen.suited_to(recording.rate_hz, recording.n_times, with_speed=has_speed(recording))
    described = chosen.describe(recording, progress)
    described.warn_of_notes(recording.source)
    columns: dict[str, Floats] = {"start_s": recording.offset_s + described.starts / recording.rate_hz}
    if recording.speed is not None:
        columns["speed_kmh"] = described.speeds / KMH
    names = [f"{channel}.{name}" for channel in recording.names for name in described.names]
    columns |= dict(zip(names, described.features.reshape(len(described.starts), -1).T, strict=True))
    return pl.DataFrame(columns, nan_to_null=True)
