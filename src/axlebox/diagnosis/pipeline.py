"""A recording's way to its verdicts: read, check, track, measure, judge."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from axlebox import io
from axlebox.diagnosis.blocks import Source, read_blocks
from axlebox.diagnosis.checks import check_block
from axlebox.diagnosis.diameter import estimate_differences, summarise_block
from axlebox.diagnosis.diameter.model import shows_difference
from axlebox.diagnosis.evidence_log import EvidenceLog
from axlebox.diagnosis.models import load_models
from axlebox.diagnosis.opinion_log import OpinionLog
from axlebox.diagnosis.results import Diagnosis
from axlebox.diagnosis.run_log import RunLog
from axlebox.diagnosis.verdict import judge_wheel, judge_wheelset
from axlebox.progress import Progress, silent
from axlebox.vehicle import Vehicle, load_vehicle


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
    classifier, difference_model = load_models(models)
    blocks = read_blocks(source, setup, progress)
    first = next(blocks)
    run = RunLog.starting_with(first, vehicle)
    evidence = EvidenceLog(run)
    opinions = OpinionLog(classifier) if classifier else None
    # Where a diameter difference cannot be told, its result says why.
    asks_difference = shows_difference(vehicle) or any(one.direction == "y" for one in first.channels)
    summaries = []
    notes: dict[str, None] = {}
    for block in chain([first], blocks):
        damage = io.find_damage(block)
        run.add(block, check_block(block, damage))
        evidence.add(block)
        notes |= dict.fromkeys(block.notes)
        with_speed = run.with_speed(block) if asks_difference or opinions else block
        if asks_difference:
            summaries.append(summarise_block(with_speed, vehicle, difference_model, damage=damage))
        if opinions:
            opinions.add(with_speed)

    differences = estimate_differences(summaries, vehicle, difference_model) if asks_difference else []
    return Diagnosis(
        file=first.source,
        rate_hz=first.rate_hz,
        duration_s=round(block.offset_s + block.duration_s - first.offset_s, 6),
        start=first.start,
        origin=first.origin,
        vehicle=vehicle.name,
        wheels=tuple(
            judge_wheel(one, vehicle.limits, opinions.opinion(one.wheel) if opinions else None)
            for one in run.measurements()
        ),
        wheelsets=tuple(judge_wheelset(one, vehicle.limits) for one in differences),
        limits=vehicle.limits,
        notes=(*notes, *run.notes()),
        evidence=evidence.finished(),
    )
