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

    >>> from axlebox.simulate import simulate
    >>> folder = getfixture("tmp_path")
    >>> write_run(simulate(duration_s=1), folder / "run.csv")
    >>> sorted(path.name for path in folder.iterdir())
    ['run.csv', 'run.truth.json']
    """
    io.write_recording(run.recording, path)
    io.write_text(truth_path(path), json.dumps(run.truth.summary()))


def read_outline_mm(path: str | Path, *, diameter_mm: float = 840) -> tuple[float, ...]:
    """A roundness gauge's trace at even steps round the wheel, for `Wheel.measured_mm`.

    Parameters
    ----------
    path : any file that `io.read_roundness_trace` reads
    diameter_mm : float
        The gauged wheel's, roughly: it tells a trace that stopped short from a small wheel.

    Returns
    -------
    tuple of float
        Radius deviations [mm].
    """
    return tuple((1e3 * io.read_roundness_trace(path, diameter_mm=diameter_mm).evenly()).tolist())


def read_scenario_fields(path: str | Path) -> dict[str, Any]:
    """The fields of a `Scenario` from a TOML file, or from a truth file, to pass to `simulate`.

    >>> path = getfixture("tmp_path") / "line.toml"
    >>> _ = path.write_text("track = { fra_class = 4 }", encoding="utf-8")
    >>> read_scenario_fields(path)
    {'track': {'fra_class': 4}}
    """
    text = io.read_text(path, limit_bytes=_LARGEST_SCENARIO)
    is_truth = Path(path).suffix.lower() == ".json"
    try:
        return dict(json.loads(text)["scenario"]) if is_truth else tomllib.loads(text)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is neither a TOML scenario nor a .truth.json file: {error}") from error
