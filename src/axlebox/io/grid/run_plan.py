"""Laying one time grid under the files of a run."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.file_errors import blaming
from axlebox.io.grid.alignment import align, align_speed_file
from axlebox.io.grid.file_plan import FilePlan, plan_file, plan_speed_file
from axlebox.io.grid.lazy_file import LazyFile
from axlebox.io.grid.run_reader import Fill, RunReader, fill_from
from axlebox.io.grid.series import Series
from axlebox.io.grid.speed import Speed
from axlebox.io.grid.tacho import Tacho
from axlebox.io.parsing.clocks import clock_from_seconds
from axlebox.io.setups import Setup
from axlebox.io.timing.rates import agree
from axlebox.recording import KMH, Channel, Recording


@contextmanager
def open_run(paths: Sequence[str | Path], setup: Setup, *, whole: bool) -> Iterator[RunReader]:
    """Plan each file, align them, and give their reader. With `whole`, it will be asked for all at once."""
    with ExitStack() as stack:

        def lazy_file(path: str | Path) -> LazyFile:
            return stack.enter_context(closing(LazyFile(path, whole=whole)))

        plans, notes = _plan_files([lazy_file(path) for path in paths], setup)
        notes += align(plans)
        earliest = min((plan for plan in plans if plan.channels), key=lambda plan: plan.start_s)
        if speed_path := setup.speed_path(paths[0]):
            plans.append(plan_speed_file(lazy_file(speed_path), setup))
            align_speed_file(plans[-1], earliest)
        zero_s = earliest.start_s
        for plan in plans:
            plan.shift(-zero_s)
        start = clock_from_seconds(earliest.clock_s or 0.0, in_utc=earliest.clock_has_zone)
        yield _reader(plans, setup, notes, start)


def _plan_files(files: Sequence[LazyFile], setup: Setup) -> tuple[list[FilePlan], list[str]]:
    """Each file's plan, and all their notes."""
    if len(files) == 1:
        plan = plan_file(files[0], setup, one_of_many=False)
        return [plan], plan.notes
    plans = []
    for file in files:
        with closing(file):
            plans.append(plan_file(file, setup, one_of_many=True))
    if not any(plan.channels for plan in plans):
        raise InputError(f"{files[0].path}: None of the files has a record of acceleration.")
    return plans, [f"{Path(plan.file.path).name}: {note}" for plan in plans for note in plan.notes]


def _reader(plans: Sequence[FilePlan], setup: Setup, notes: list[str], start: datetime | None) -> RunReader:
    """The grid has the rate of the fastest channel. Point zero is at `start`."""
    source, channels = str(plans[0].file.path), _series_by_channel(plans)
    rate_hz = max(one.rate_hz for series in channels.values() for one in series)
    n_times = max(one.span(rate_hz)[1] for series in channels.values() for one in series)
    with blaming(source):
        if len(channels) < len(setup.channels):
            raise InputError(f"Some --channel matches nothing in these files. Found: {', '.join(channels)}.")
        _check_length(channels, n_times, rate_hz)
        _require_overlapping_speed(plans, n_times / rate_hz)
    speed, turns = _speed(plans, setup, rate_hz), _turns(plans, rate_hz)
    if setup.tacho and not turns:
        notes = [*notes, "The tacho channel has no pulses, and was not used."]
    blank = Recording(
        np.empty((len(channels), 0)),
        rate_hz,
        tuple(_channel(name, series, rate_hz) for name, series in channels.items()),
        source=source,
        origin="simulated" if any(plan.simulated for plan in plans) else "measured",
        start=start,
        notes=tuple(notes),
    )
    return RunReader(blank, n_times, [plan.file for plan in plans], list(channels.values()), speed, turns)


def _series_by_channel(plans: Sequence[FilePlan]) -> dict[str, list[Series]]:
    channels = defaultdict(list)
    for plan in sorted((plan for plan in plans if plan.channels), key=lambda plan: plan.start_s):
        for name, series in plan.channels.items():
            channels[name].append(series)
    return channels


def _channel(name: str, series: Sequence[Series], rate_hz: float) -> Channel:
    slowest_hz = min(one.rate_hz for one in series)
    return Channel(name, native_rate_hz=None if agree(slowest_hz, rate_hz) else slowest_hz)


def _check_length(channels: dict[str, list[Series]], n_times: int, rate_hz: float) -> None:
    logged = max(sum(one.timeline.n_samples for one in series) for series in channels.values())
    if n_times > min(limits.DURATION_S * rate_hz, limits.SPARSENESS * logged + limits.FREE_GAP_POINTS):
        raise InputError(
            f"Its {logged} samples are spread over {n_times / rate_hz / 3600:.4g} hours; a run may last "
            f"{limits.DURATION_S // 3600}, and not be nearly all gap. "
            "Check the time stamps, or read each stretch on its own."
        )


def _require_overlapping_speed(plans: Sequence[FilePlan], duration_s: float) -> None:
    logs = [plan.speed for plan in plans if plan.speed]
    if logs and not any(log.start_s < duration_s and log.stop_s >= 0 for log in logs):
        raise InputError(
            f"The speed begins {min(log.start_s for log in logs):+.0f} s from the recording's start and does "
            "not overlap it. Check that both have the same clock and time zone."
        )


def _speed(plans: Sequence[FilePlan], setup: Setup, rate_hz: float) -> Fill | None:
    if logs := [plan.speed for plan in plans if plan.speed]:
        return Speed(logs, rate_hz).fill
    constant = plans[0].stated_speed if setup.speed_kmh is None else setup.speed_kmh * KMH
    return None if constant is None else lambda out, _: out.fill(constant)


def _turns(plans: Sequence[FilePlan], rate_hz: float) -> Fill | None:
    if pulses := [plan.pulses for plan in plans if plan.pulses]:
        tacho = Tacho(pulses, rate_hz)
        return tacho.fill if tacho.has_pulses else None
    counted = [plan.turns for plan in plans if plan.turns and plan.turns.has_rate(rate_hz)]
    return functools.partial(fill_from, series=counted, rate_hz=rate_hz) if counted else None
