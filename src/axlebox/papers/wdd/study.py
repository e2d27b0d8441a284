"""The data of the diameter-difference experiments, and the two protocols that score a method on it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from axlebox.errors import AxleboxError, InputError
from axlebox.methods.data.dataset import Dataset
from axlebox.methods.fitting.method import Method
from axlebox.papers.trials import Collection, Split, contender, drawn, on_sensors, shuffled_splits
from axlebox.papers.wdd import scenarios
from axlebox.papers.workspace import StoredRun, Workspace
from axlebox.recording import Channel, Recording
from axlebox.simulate import Scenario

SENSOR_SETS = {"lateral": [0], "vertical": [1], "both": [0, 1]}
ONE_BOX, BOTH_BOXES = ("R_y", "R_z"), ("R_y", "R_z", "L_y", "L_z")
TEST_SHARE = 0.1


class Size(NamedTuple):
    """`journey` scales the field test's length, and `effort` the networks' epochs."""

    journey: float
    fleet_runs: int
    fleet_s: float
    single_runs: int
    single_s: float
    trials: int
    windows: int
    effort: float


FULL, QUICK = Size(1, 150, 60, 45, 30, 10, 1000, 1), Size(0.02, 15, 2.5, 15, 2.5, 2, 45, 0.03)


@dataclass(frozen=True, eq=False)
class DiameterStudy:
    workspace: Workspace
    size: Size
    tuned: dict[tuple[str, str], tuple[Method, Method]] = field(default_factory=dict, init=False)
    _fleets: dict[tuple, Collection] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, workspace: Workspace, quick: bool) -> Self:
        return cls(workspace, QUICK if quick else FULL)

    def method(self, name: str = "sae-mkl", **settings: object) -> Method:
        """A `paper` preset."""
        method = contender(name, **settings)
        epochs = {key: round(value * self.size.effort) for key, value in method if key.endswith("epochs")}
        return method.changed(epochs)

    @cached_property
    def paper_runs(self) -> list[StoredRun]:
        return self.workspace.map(self.workspace.run, scenarios.paper_runs(max(20 * self.size.journey, 3.7)))

    @cached_property
    def five_classes(self) -> Dataset:
        """The paper's simulation: 73 windows of one run for each difference."""
        loaders = [partial(run.recording.cut, 0, scenarios.PAPER_SAMPLES) for run in self.paper_runs]
        return Collection(self.workspace, loaders, _labels(scenarios.FIVE_MM)).described(self.method())

    @cached_property
    def journeys(self) -> Dataset:
        """The paper's field test: three wagons from standstill to 75 km/h and back."""
        loaders = [partial(self._recording, scenario) for scenario in scenarios.journeys(self.size.journey)]
        return Collection(self.workspace, loaders, _labels(scenarios.THREE_MM)).described(self.method())

    @cached_property
    def steady_stretch(self) -> Dataset:
        """Consecutive windows of each wagon from two sevenths of the way, as the paper's from number 2000."""
        count = self.size.windows // len(scenarios.THREE_MM)
        return self.journeys.subset(
            np.concatenate([at[len(at) * 2 // 7 :][:count] for at in self.journeys.by_recording()])
        )

    def fleet(self, axle: int, sensors: Sequence[str] = ONE_BOX, *, varied: bool = True) -> Collection:
        """One axle of many wagons, each on its own track, with its sensors named as axle 1's."""
        if (key := (axle, tuple(sensors), varied)) not in self._fleets:
            runs = self._varied_runs if varied else self._single_runs
            loaders = [partial(self._axle, scenario, axle, sensors) for scenario in runs]
            self._fleets[key] = Collection(
                self.workspace, loaders, _labels([run.wdd_mm[axle] for run in runs])
            )
        return self._fleets[key]

    def unseen_split(self, axle: int, *, varied: bool = True) -> Split:
        """The paper's windows of the first two thirds of the fleet, and of the rest."""
        fleet = self.fleet(axle, varied=varied).described(self.method())
        later = fleet.recordings >= (fleet.recordings.max() + 1) * 2 // 3
        return fleet.subset(~later), fleet.subset(later)

    def trial_splits(self, sensors: str = "both") -> tuple[list[Split], list[Split]]:
        """For three classes, each trial's windows by the paper's protocol, and with wagons held out."""
        shuffled, grouped = (
            [
                (on_sensors(train, SENSOR_SETS[sensors]), on_sensors(test, SENSOR_SETS[sensors]))
                for train, test in splits
            ]
            for splits in self._trial_splits
        )
        return shuffled, grouped

    @cached_property
    def _trial_splits(self) -> tuple[list[Split], list[Split]]:
        known, unseen = self.unseen_split(scenarios.THREE_AXLE)
        count, seeds = round(self.size.windows * (1 - TEST_SHARE)), range(self.size.trials)
        return (
            shuffled_splits(self.steady_stretch, self.size.trials, TEST_SHARE),
            [(drawn(known, count, seed), drawn(unseen, self.size.windows, seed)) for seed in seeds],
        )

    @cached_property
    def _varied_runs(self) -> list[Scenario]:
        return self._on_the_rails(scenarios.fleet_runs(self.size.fleet_runs, self.size.fleet_s, varied=True))

    @cached_property
    def _single_runs(self) -> list[Scenario]:
        return self._on_the_rails(
            scenarios.fleet_runs(self.size.single_runs, self.size.single_s, varied=False)
        )

    def _on_the_rails(self, runs: list[Scenario]) -> list[Scenario]:
        def ends_well(scenario: Scenario) -> bool:
            try:
                self.workspace.run(scenario)
            except InputError:
                raise
            except AxleboxError as error:
                logging.getLogger("axlebox").info("A run is left out. %s", error)
                return False
            return True

        return [run for run, kept in zip(runs, self.workspace.map(ends_well, runs), strict=True) if kept]

    def _recording(self, scenario: Scenario) -> Recording:
        return self.workspace.run(scenario).recording

    def _axle(self, scenario: Scenario, axle: int, sensors: Sequence[str]) -> Recording:
        picked = self._recording(scenario).pick(*(f"{axle}{sensor}" for sensor in sensors))
        return replace(picked, channels=tuple(Channel(f"1{sensor}") for sensor in sensors))


def millimetres(label: str) -> float:
    return float(label.removesuffix(" mm"))


def _labels(differences_mm: Sequence[float]) -> list[str]:
    return [f"{difference:g} mm" for difference in differences_mm]
