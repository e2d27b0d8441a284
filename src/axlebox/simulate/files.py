"""A run on disk: the recording, and beside it the truth, whose scenario brings the run back."""

import json
import tomllib
from pathlib import Path
from typing import Any

from axlebox import io
from axlebox.errors import InputError
from axlebox.simulate.run import Run

_LARGEST_SCENARIO = 20_000_000  # bytes


def truth_path(recording: str | Path) -> Path:
    """Where the truth of a recording's file lies.

    >>> truth_path("run.csv").name
    'run.truth.json'
    """
    return Path(recording).with_suffix(".truth.json")


def write_run(run: Run, path: str | Path) -> None:
    """Write the recording to `path` (CSV or Parquet), and the truth to `truth_path(path)`.

    >>> import tempfile
    >>> from axlebox.simulate import simulate
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_run(simulate(duration_s=1, seed=4), Path(folder, "run.csv"))
    ...     read_scenario_fields(Path(folder, "run.truth.json"))["seed"]
    4
    """
    io.write_recording(run.recording, path)
    io.write_text(truth_path(path), json.dumps(run.truth.summary()))


def read_outline_mm(path: str | Path, *, diameter_mm: float = 840) -> tuple[float, ...]:
    """A roundness gauge's trace at even steps round the wheel, for `Wheel.measured_mm`.

    `diameter_mm` is the gauged wheel's, roughly: it tells a trace that stopped short from a small wheel.
    """
    return tuple((1e3 * io.read_roundness_trace(path, diameter_mm=diameter_mm).evenly()).tolist())


def read_scenario_fields(path: str | Path) -> dict[str, Any]:
    """The fields of a `Scenario` from a TOML file, or from a truth file."""
    text = io.read_text(path, limit_bytes=_LARGEST_SCENARIO)
    is_truth = Path(path).suffix.lower() == ".json"
    try:
        return dict(json.loads(text)["scenario"]) if is_truth else tomllib.loads(text)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is neither a TOML scenario nor a .truth.json file: {error}") from error
