"""The simulated metro runs that stand in for the data of Huang et al."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from axlebox.papers.trials import Collection
from axlebox.papers.workspace import Workspace
from axlebox.recording import Channel, Recording
from axlebox.simulate import Case, Scenario, build_scenario, draw_cases

STATES = ("normal", "incipient", "serious")
SENSORS = ("1L_z", "1R_z", "2L_z", "2R_z")
SNR_DB = (0.0, 5.0)
SAMPLE_POINTS = 1024

# The sensors are ideal here, so that noise can be added to a known ratio.
IDEAL_SENSORS: dict[str, Any] = {"channels": SENSORS, "accelerometer": {"noise": 0, "bits": 24}}


class Size(NamedTuple):
    records: int
    trials: int
    updates: int
    training_runs: int
    test_runs: int
    test_s: float


FULL, QUICK = Size(30, 9, 1000, 1350, 300, 24), Size(9, 2, 10, 12, 3, 8)
TRAINING_S = 8


def with_noise(recording: Recording, seed: int, snr_db: tuple[float, float] = SNR_DB) -> Recording:
    """Add white noise to each channel, at one ratio of its own power drawn from this range."""
    random = np.random.default_rng(seed)
    level = recording.samples.std(axis=1, keepdims=True) * 10 ** (-random.uniform(*snr_db) / 20)
    return replace(
        recording, samples=recording.samples + level * random.standard_normal(recording.samples.shape)
    )


@dataclass(frozen=True, eq=False)
class OutOfRoundStudy:
    """Every run has its own speed, load, wheel diameter and track, drawn blind to its label."""

    workspace: Workspace
    size: Size

    @classmethod
    def of(cls, workspace: Workspace, quick: bool) -> Self:
        return cls(workspace, QUICK if quick else FULL)

    @cached_property
    def records(self) -> list[Case]:
        """The paper's ten records of each state."""
        return self._short_records(seed=4)

    @cached_property
    def unseen_records(self) -> list[Case]:
        return self._short_records(seed=5)

    @cached_property
    def samples(self) -> Collection:
        """One sample for each sensor of each record."""
        return self._samples(self.records)

    @cached_property
    def unseen_samples(self) -> Collection:
        return self._samples(self.unseen_records)

    @cached_property
    def training_cases(self) -> list[Case]:
        """Many short runs, since it is the variety of tracks that teaches. Wheel 1L has the polygon."""
        return draw_cases(
            "metro", "roundness", self.size.training_runs, seed=3, duration_s=TRAINING_S, **IDEAL_SENSORS
        )

    @cached_property
    def training_runs(self) -> Collection:
        return self.runs(self.training_cases)

    @cached_property
    def test_cases(self) -> list[Case]:
        return draw_cases(
            "metro", "roundness", self.size.test_runs, seed=2, duration_s=self.size.test_s, **IDEAL_SENSORS
        )

    @cached_property
    def test_runs(self) -> Collection:
        return self.runs(self.test_cases)

    def samples_with(self, **fixed: Any) -> tuple[Collection, Collection]:
        """The samples and the unseen ones again, with these fields of their scenarios held fixed."""
        known, unseen = (
            self._samples([Case(label, build_scenario(scenario, **fixed)) for label, scenario in cases])
            for cases in (self.records, self.unseen_records)
        )
        return known, unseen

    def runs(self, cases: list[Case], snr_db: tuple[float, float] = SNR_DB) -> Collection:
        loaders = [partial(self.noisy, case.scenario, snr_db) for case in cases]
        return Collection(self.workspace, loaders, [case.label for case in cases])

    def clean(self, scenario: Scenario) -> Recording:
        return self.workspace.run(scenario).recording

    def noisy(self, scenario: Scenario, snr_db: tuple[float, float] = SNR_DB) -> Recording:
        return with_noise(self.clean(scenario), scenario.seed, snr_db)

    def _short_records(self, seed: int) -> list[Case]:
        """The paper labels a bogie, not a wheel, so all four wheels get the polygon, each at its own angle."""
        cases = draw_cases(
            "metro",
            "roundness",
            self.size.records,
            seed=seed,
            duration_s=SAMPLE_POINTS / 2000,
            **IDEAL_SENSORS,
        )
        return [Case(label, _on_every_wheel(scenario)) for label, scenario in cases]

    def _samples(self, cases: list[Case]) -> Collection:
        def sample(scenario: Scenario, sensor: str) -> Recording:
            return replace(self.noisy(scenario).pick(sensor), channels=(Channel("1L_z"),))

        self.workspace.map(self.clean, [case.scenario for case in cases])
        loaders = [partial(sample, case.scenario, sensor) for case in cases for sensor in SENSORS]
        labels = [case.label for case in cases for _ in SENSORS]
        return Collection(
            self.workspace, loaders, labels, np.arange(len(cases)).repeat(len(SENSORS)).tolist()
        )


def _on_every_wheel(scenario: Scenario) -> Scenario:
    if "1L" not in scenario.wheels:
        return scenario
    polygon, random = scenario.wheels["1L"].polygons[0].model_dump(), np.random.default_rng(scenario.seed)
    wheels = {name[:2]: {"polygons": [polygon | {"phase_deg": random.uniform(0, 360)}]} for name in SENSORS}
    return build_scenario(scenario, wheels=wheels)
