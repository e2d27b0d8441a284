"""A recording's way to its verdicts: read, check, track, measure, judge."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from axlebox import io
from axlebox.diagnosis.axle_log import AxleLog, WheelLog
from axlebox.diagnosis.blocks import blocks_of
from axlebox.diagnosis.checks import check_block
from axlebox.diagnosis.overview import Overview
from axlebox.diagnosis.results import Diagnosis, WheelMeasurement
from axlebox.diagnosis.roundness.combining import combine
from axlebox.diagnosis.roundness.outline import describe
from axlebox.diagnosis.verdict import judge_wheel
from axlebox.errors import InputError
from axlebox.progress import Progress, silent
from axlebox.recording import Recording
from axlebox.vehicle import Vehicle, load_vehicle

Source = Recording | str | Path | Sequence[str | Path]

_SLOWEST_RATE_HZ = 50.0


def diagnose(
    source: Source,
    vehicle: Vehicle | str | Path = "metro",
    setup: io.Setup | None = None,
    *,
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

    Examples
    --------
    >>> from axlebox.simulate import simulate
    >>> run = simulate(duration_s=15, wheels={"1L": {"polygons": [{"order": 9, "amplitude_mm": 0.15}]}})
    >>> [(wheel.wheel, wheel.state) for wheel in diagnose(run.recording).wheels]
    [('1L', 'action'), ('1R', 'ok')]
    """
    vehicle = load_vehicle(vehicle)
    blocks = _blocks(source, setup, progress)
    first = next(blocks)
    axles = _axle_logs(first, vehicle)
    wheels = [wheel for axle in axles for wheel in axle.wheels]
    overview = Overview([wheel.channel.name for wheel in wheels])
    notes: dict[str, None] = {}
    for block in chain([first], blocks):
        checked = check_block(block, overview.names, io.find_damage(block))
        for axle in axles:
            axle.add(block, checked)
        overview.add(block)
        notes |= dict.fromkeys(block.notes)

    readings = {wheel.name: combine(wheel.readings) for wheel in wheels if wheel.readings}
    measurements = [
        (
            describe(wheel.name, readings[wheel.name], vehicle.wheelset.diameter_mm / 2e3)
            if wheel.readings
            else WheelMeasurement(wheel=wheel.name)
        ).model_copy(update={"obstacles": wheel.obstacles(), "diameter_mm": axle.diameter_mm})
        for axle in axles
        for wheel in axle.wheels
    ]
    return Diagnosis(
        file=first.source,
        rate_hz=first.rate_hz,
        duration_s=round(block.offset_s + block.duration_s - first.offset_s, 6),
        origin=first.origin,
        vehicle=vehicle.name,
        wheels=tuple(judge_wheel(measurement, vehicle.limits) for measurement in measurements),
        wheelsets=(),
        limits=vehicle.limits,
        notes=tuple(notes),
        evidence=overview.evidence(axles, readings),
    )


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
