"""A folder that keeps simulated runs and finished experiments, so that interrupted work goes on."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, TypeVar

import joblib
import numpy as np
from pydantic import BaseModel, ValidationError

from axlebox import io
from axlebox.arrays import Floats
from axlebox.progress import Progress, silent
from axlebox.recording import Channel, Recording
from axlebox.simulate import Scenario, simulate

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Kept = TypeVar("Kept", bound=BaseModel)


class StoredRun(NamedTuple):
    recording: Recording
    traces: dict[str, Floats]


@dataclass(frozen=True)
class Workspace:
    """Entries are named by what made them and by the release. One that is damaged is made again."""

    folder: Path
    jobs: int | None = None
    progress: Progress = silent

    def reporting_to(self, progress: Progress) -> "Workspace":
        return replace(self, progress=progress)

    def run(self, scenario: Scenario) -> StoredRun:
        """Simulate, or load. Either way the samples have passed through single precision."""
        path = self._path("runs", scenario.model_dump_json(), ".npz")
        try:
            with path.open("rb") as file:
                arrays = dict(np.load(file))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            recording, truth = simulate(scenario)
            named = {"samples": recording.samples, "speed": recording.speed, **truth.traces}
            arrays = {name: np.asarray(values, np.float32) for name, values in named.items()}
            with io.atomic_path(path) as scratch:
                np.savez(scratch, allow_pickle=False, **arrays)
        channels = tuple(map(Channel, scenario.channels))
        samples, speed = arrays.pop("samples"), arrays.pop("speed")
        return StoredRun(Recording(samples, scenario.rate_hz, channels, speed, origin="simulated"), arrays)

    def result(self, key: str, kind: type[Kept], compute: Callable[[], Kept]) -> Kept:
        path = self._path("results", key, ".json")
        try:
            return kind.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            found = compute()
        io.write_text(path, found.model_dump_json())
        return found

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Work on threads: the simulator's and the networks' kernels release the interpreter's lock."""
        parallel = joblib.Parallel(n_jobs=self.jobs or -1, prefer="threads", return_as="generator")
        outcomes = []
        for outcome in parallel(joblib.delayed(function)(item) for item in items):
            outcomes.append(outcome)
            self.progress(len(outcomes) / len(items))
        return outcomes

    def _path(self, kind: str, key: str, suffix: str) -> Path:
        digest = hashlib.sha256(f"{version('axlebox')} {key}".encode()).hexdigest()
        return self.folder / kind / f"{digest[:24]}{suffix}"
