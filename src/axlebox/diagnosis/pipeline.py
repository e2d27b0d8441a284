"""A recording's way to its verdicts: read, check, track, measure, judge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from axlebox import io
from axlebox.diagnosis.axle_log import AxleLog, tracked_speed
from axlebox.diagnosis.blocks import blocks_of
from axlebox.diagnosis.checks import check_block
from axlebox.diagnosis.diameter import estimate_differences, summarise_block
from axlebox.diagnosis.models import load_models
from axlebox.diagnosis.opinions import OpinionLog
from axlebox.diagnosis.overview import Overview
from axlebox.diagnosis.results import Diagnosis, WheelMeasurement
from axlebox.diagnosis.roundness.combining import combine
from axlebox.diagnosis.roundness.outline import describe
from axlebox.diagnosis.roundness.reading import Reading
from axlebox.diagnosis.verdict import judge_wheel, judge_wheelset
from axlebox.diagnosis.wheel_log import WheelLog
from axlebox.errors import InputError
from axlebox.progress import Progress, silent
from axlebox.recording import Recording
from axlebox.vehicle import Vehicle, load_vehicle
from axlebox.vehicle.wagon import FreightWagon

Source = Recording | str | Path | Sequence[str | Path]

_SLOWEST_RATE_HZ = 50.0
_ALONG_THE_RAIL = 0.45


def diagnose(
    source: Source,
    vehicle: Vehicle | str | Path = "metro",
    setup: io.Setup | None = None,
    *,
    models: Sequence[str | Path] = (),
    progress: Progress = silent,
) -> Diagnosis:
    """Measure every wheel that has a vertical sensor, and judge it against the vehicle's limits.

    Parameters
    ----------
    source : Recording, file, or the files of one run
        Files are read in pieces, so memory does not grow with their length.
    vehicle : Vehicle, preset name or TOML file
    setup : Setup, optional
        How to read files that do not state their rate, unit or channels.
    models : files, or names of shipped models
        A classifier, whose opinion can raise `watch` and nothing else; a model of diameter difference, to
        replace the shipped one.

    Examples
    --------
    >>> from axlebox.simulate import simulate
    >>> run = simulate(duration_s=30, wheels={"1L": {"polygons": [{"order": 9, "amplitude_mm": 0.15}]}})
    >>> [(wheel.wheel, wheel.state) for wheel in diagnose(run.recording).wheels]
    [('1L', 'action'), ('1R', 'ok')]
    """
    vehicle = load_vehicle(vehicle)
    classifier, difference = load_models(models)
    blocks = _blocks(source, setup, progress)
    first = next(blocks)
    axles = _axle_logs(first, vehicle)
    overview = Overview([wheel.channel.name for axle in axles for wheel in axle.wheels])
    opinions = OpinionLog(classifier) if classifier else None
    sways = isinstance(vehicle.car, FreightWagon) or any(
        channel.direction == "y" for channel in first.channels
    )
    summaries = []
    notes: dict[str, None] = {}
    for block in chain([first], blocks):
        damage = io.find_damage(block)
        checked = check_block(block, overview.names, damage)
        correction = None
        for axle in axles:
            # All axles share the speed signal's faults, so one that has found them saves the next a search.
            axle.correction = axle.correction or correction
            axle.add(block, checked)
            correction = axle.correction or correction
        if sways:
            summaries.append(summarise_block(_with_speed(block, axles), vehicle, difference, damage=damage))
        if opinions:
            opinions.add(_with_speed(block, axles))
        overview.add(block)
        notes |= dict.fromkeys(block.notes)

    readings = {
        wheel.name: combine(wheel.readings) for axle in axles for wheel in axle.wheels if wheel.readings
    }
    measurements = [_measurement(wheel, readings, axle) for axle in axles for wheel in axle.wheels]
    differences = estimate_differences(summaries, vehicle, difference) if sways else []
    return Diagnosis(
        file=first.source,
        rate_hz=first.rate_hz,
        duration_s=round(block.offset_s + block.duration_s - first.offset_s, 6),
        start=first.start,
        origin=first.origin,
        vehicle=vehicle.name,
        wheels=tuple(
            judge_wheel(one, vehicle.limits, opinions.opinion(one.wheel) if opinions else None)
            for one in measurements
        ),
        wheelsets=tuple(judge_wheelset(one, vehicle.limits) for one in differences),
        limits=vehicle.limits,
        notes=tuple(notes),
        evidence=overview.evidence(axles, readings),
    )


def _with_speed(block: Recording, axles: list[AxleLog]) -> Recording:
    if block.speed is not None:
        return block
    return replace(
        block, speed=tracked_speed(axles, block.offset_s + np.arange(block.n_times) / block.rate_hz)
    )


def _measurement(wheel: WheelLog, readings: dict[str, Reading], axle: AxleLog) -> WheelMeasurement:
    obstacles = wheel.obstacles()
    if (reading := readings.get(wheel.name)) is None:
        return WheelMeasurement(wheel=wheel.name, obstacles=obstacles)
    # A blow travels along the rail to the bogie's other wheel, where it passes for a far shorter flat.
    number = wheel.channel.axle or 0
    neighbour = f"{number + 1 if number % 2 else number - 1}{wheel.channel.side}"
    loudest = (
        max((flat.length for flat in readings[neighbour].flats), default=0) if neighbour in readings else 0
    )
    own = tuple(flat for flat in reading.flats if flat.length > _ALONG_THE_RAIL * loudest)
    if len(own) < len(reading.flats):
        obstacles += (
            f"The blows of the flat on {neighbour} reach this box, and could hide a small flat here.",
        )
    measured = describe(wheel.name, replace(reading, flats=own), axle.radius)
    return measured.model_copy(update={"obstacles": obstacles, "diameter_mm": axle.diameter_mm})


def _blocks(source: Source, setup: io.Setup | None, progress: Progress) -> Iterator[Recording]:
    if not isinstance(source, Recording):
        yield from blocks_of(io.read_pieces(source, setup, progress=progress))
        return
    for block in blocks_of([source]):
        yield block
        progress((block.offset_s + block.duration_s - source.offset_s) / source.duration_s)


def _axle_logs(recording: Recording, vehicle: Vehicle) -> list[AxleLog]:
    subject = recording.source or "The recording"
    vertical = sorted(
        (channel for channel in recording.channels if channel.direction == "z"),
        key=lambda channel: (channel.axle, channel.side),
    )
    if not vertical:
        raise InputError(
            f"{subject} has no channel named as a vertical sensor, such as 1L_z; it has {', '.join(recording.names)}. "
            f'Say where each one sits, as in --channel "{recording.names[0]}=1L_z".'
        )
    if recording.n_times == 0:
        raise InputError(f"{subject} holds no samples. Record for 30 s or more.")
    if recording.rate_hz < _SLOWEST_RATE_HZ:
        raise InputError(
            f"{subject} is sampled at {recording.rate_hz:g} Hz, too slow to show a wheel. Use 2 kHz or more."
        )
    return [
        AxleLog(vehicle, [WheelLog(channel) for channel in vertical if channel.axle == axle])
        for axle in dict.fromkeys(channel.axle for channel in vertical)
    ]
