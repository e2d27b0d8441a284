"""Running a scenario: vehicle, track and sensors, a few seconds at a time."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from axlebox.arrays import Floats
from axlebox.errors import AxleboxError, InputError, invalid_fields
from axlebox.progress import Progress, silent
from axlebox.recording import Channel, Recording
from axlebox.simulate.bearing import bearing_ringing
from axlebox.simulate.excitation import Excitation
from axlebox.simulate.models import MODELS
from axlebox.simulate.scenario import Scenario
from axlebox.simulate.seeds import random_stream
from axlebox.simulate.sensors import AntiAlias, tacho_turns
from axlebox.simulate.truth import Truth

_STEPS_AT_A_TIME = 2**15
_MOST_VALUES = 250_000_000
_DIVERGED = 1e9  # Beyond any acceleration or load in SI units.


class Run(NamedTuple):
    """What the logger stored, and what really happened."""

    recording: Recording
    truth: Truth


def build_scenario(scenario: Scenario | None = None, /, **fields: Any) -> Scenario:
    """A scenario, or the default one, with these fields replaced. Raises `InputError` if it is impossible."""
    try:
        return Scenario(**{**dict(scenario or ()), **fields})
    except ValidationError as error:
        raise invalid_fields("The scenario", error) from error


def simulate(
    scenario: Scenario | None = None,
    /,
    *,
    keep_clean: bool = True,
    progress: Progress = silent,
    **fields: Any,
) -> Run:
    """Run a vehicle over a line. One scenario, with its seed, gives one result.

    Parameters
    ----------
    scenario : Scenario, optional
        By default a sound metro car at 60 km/h for 30 s.
    keep_clean : bool
        False leaves `Truth.clean` without rows, which saves a third of a long run's memory.
    **fields
        Fields of `Scenario` to replace.

    Raises
    ------
    AxleboxError
        If the scenario is impossible, the solution diverges or the vehicle derails.

    Examples
    --------
    >>> polygon = {"order": 8, "amplitude_mm": 0.1}
    >>> recording, truth = simulate(duration_s=2, wheels={"1L": {"polygons": [polygon]}})
    >>> recording.names, recording.n_times, int(abs(truth.wheels["1L"].orders).argmax())
    (('1L_z', '1R_z'), 4000, 8)
    """
    scenario = build_scenario(scenario, **fields)
    model = MODELS[scenario.vehicle.car.kind]
    track = {**model.usual_track, **scenario.track.model_dump(exclude_unset=True)}
    scenario = build_scenario(scenario, track=track, channels=scenario.channels or model.usual_channels)
    n_times = round(scenario.duration_s * scenario.rate_hz)
    if n_times * (len(scenario.channels) + len(scenario.traces)) > _MOST_VALUES:
        raise InputError(
            f"This run would hold more than {_MOST_VALUES:,} samples. Shorten it, or lower the rate or the "
            "number of channels."
        )
    settling = math.ceil(model.settling_s * scenario.rate_hz) + AntiAlias.DELAY
    excitation = Excitation(scenario, start_time=-settling / scenario.rate_hz)
    logger = _Logger(scenario, n_times, keep_clean)
    for first, signals in _true_signals(scenario, excitation, settling, n_times):
        progress(logger.store(first, signals) / n_times)
    truth = Truth(scenario, excitation.wheels, logger.clean, logger.traces)
    turns = tacho_turns(truth.angle(), scenario.tacho_pulses) if scenario.tacho_pulses else None
    channels = tuple(map(Channel, scenario.channels))
    return Run(
        Recording(logger.samples, scenario.rate_hz, channels, logger.speed, turns, origin="simulated"), truth
    )


def _true_signals(
    scenario: Scenario, excitation: Excitation, settling: int, n_times: int
) -> Iterator[tuple[int, dict[str, Floats]]]:
    """Consecutive pieces at the sample rate, each with the number of its first sample."""
    kind = MODELS[scenario.vehicle.car.kind]
    longest = min(kind.longest_step(scenario), scenario.step_s or math.inf)
    factor = max(2, math.ceil(1 / (scenario.rate_hz * longest) - 1e-9))
    step = 1 / (scenario.rate_hz * factor)
    model = kind(scenario, excitation, step)
    wanted = {*scenario.channels, *scenario.traces}
    tilted = {
        name[:-1] + axis for name, sensor in scenario.sensors.items() if sensor.tilt_deg for axis in "yz"
    }
    filters = {name: AntiAlias(factor) for name in wanted | tilted}
    stride, end = max(_STEPS_AT_A_TIME // factor, 4 * AntiAlias.DELAY), n_times + AntiAlias.DELAY
    done = AntiAlias.DELAY - settling
    for first in range(-settling, end, stride):
        passage = excitation.passage(np.arange(first * factor, min(first + stride, end) * factor) * step)
        signals = model.advance(passage)
        if missing := sorted(wanted - signals.keys()):
            offered = sorted({name.partition("_")[2] for name in signals})
            raise InputError(
                f"The {scenario.vehicle.car.kind} model has no {missing[0]}. It gives: {', '.join(offered)}."
            )
        for name, wheel in scenario.wheels.items():
            if wheel.bearing and f"{name}_z" in signals:
                circumference = excitation.circumference(int(name[0]))
                signals[f"{name}_z"] += bearing_ringing(
                    wheel.bearing, passage.distance, passage.speed, circumference
                )
        sampled = {name: anti_alias(signals[name]) for name, anti_alias in filters.items() if name in signals}
        if not all(np.abs(values).max() < _DIVERGED for values in sampled.values()):
            raise AxleboxError(
                f"The simulation diverged before {max(passage.time[-1], 0):.1f} s. A mass is too light for "
                f"its spring or damper: check the vehicle's units, or set step_s under {step:.2g}."
            )
        kept = {name: values[max(-done, 0) :] for name, values in sampled.items()}
        start, done = max(done, 0), done + len(next(iter(sampled.values())))
        if done > 0:
            yield start, kept


class _Logger:
    """Fills a recording piece by piece."""

    def __init__(self, scenario: Scenario, n_times: int, keep_clean: bool) -> None:
        self._scenario = scenario
        self._noise = {name: random_stream(scenario.seed, "noise", name) for name in scenario.channels}
        self.samples = np.empty((len(scenario.channels), n_times))
        self.speed = np.empty(n_times) if scenario.speed_sensor else None
        self.clean = np.empty((len(self.samples) if keep_clean else 0, n_times), np.float32)
        self.traces: dict[str, Floats] = {name: np.empty(n_times) for name in scenario.traces}

    def store(self, first: int, signals: dict[str, Floats]) -> int:
        """Record true `signals` from sample `first` on, and say how many samples are now stored."""
        scenario = self._scenario
        span = slice(first, first + len(next(iter(signals.values()))))
        times = np.arange(span.start, span.stop) / scenario.rate_hz
        for row, (name, sensor) in enumerate(scenario.sensors.items()):
            felt = sensor.feel(name[-1], *(signals.get(name[:-1] + axis, 0.0) for axis in "yz"))
            self.samples[row, span] = sensor.read(felt, times, scenario.rate_hz, self._noise[name])
        for name, trace in (*zip(scenario.channels, self.clean, strict=False), *self.traces.items()):
            trace[span] = signals[name]
        if self.speed is not None and scenario.speed_sensor:
            self.speed[span] = scenario.speed_sensor.read(scenario.speed_profile, times)
        return span.stop
