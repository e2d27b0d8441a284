"""From a run's summaries to each wheelset's diameter difference, or the reason why there is none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from axlebox.diagnosis.diameter.layout_model import Traits
from axlebox.diagnosis.diameter.model import LAYOUTS, DifferenceModel, load_difference_model
from axlebox.diagnosis.diameter.sensors import UnusableError
from axlebox.diagnosis.diameter.summary import AxleSummary
from axlebox.diagnosis.results import WheelsetMeasurement
from axlebox.vehicle import Vehicle

SHORTEST_S = 15.0


class PooledAxle(NamedTuple):
    """An axle over a whole run. `sign` is -1 for a lone right box, which was read as a left one."""

    layout: str
    sign: int
    traits: Traits
    seconds: float
    backwards: tuple[str, ...]


def estimate_differences(
    summaries: Iterable[Sequence[AxleSummary]], vehicle: Vehicle, model: DifferenceModel | None = None
) -> list[WheelsetMeasurement]:
    """Left minus right diameter, with its 90% interval, for each axle that has sensors.

    Parameters
    ----------
    summaries : what `summarise_block` gave for each block of one run
    model : DifferenceModel, optional
        The shipped one unless given. It must be the one that made the summaries.

    Examples
    --------
    >>> from axlebox.diagnosis.diameter import summarise_block
    >>> from axlebox.simulate import simulate
    >>> recording, truth = simulate(vehicle="freight-wagon", wdd_mm=3, speed_kmh=70, duration_s=40)
    >>> vehicle = truth.scenario.vehicle
    >>> first, second = estimate_differences([summarise_block(recording, vehicle)], vehicle)
    >>> first.interval_mm[0] > 1, abs(second.diameter_difference_mm) < 1
    (True, True)
    """
    model = model or load_difference_model()
    objection = model.objection(vehicle)
    measurements = []
    for axle, blocks in by_axle(summaries).items():
        try:
            if objection:
                raise UnusableError(objection)
            measurements.append(_measure(axle, pool(blocks), model))
        except UnusableError as reason:
            measurements.append(WheelsetMeasurement(axle=axle, obstacles=(str(reason),)))
    return measurements


def by_axle(summaries: Iterable[Sequence[AxleSummary]]) -> dict[int, list[AxleSummary]]:
    axles = defaultdict(list)
    for block in summaries:
        for summary in block:
            axles[summary.axle].append(summary)
    return dict(sorted(axles.items()))


def pool(blocks: Sequence[AxleSummary]) -> PooledAxle:
    """Average one axle's blocks that had the fullest set of sensors for long enough. Raises `UnusableError`."""
    groups = defaultdict(list)
    for block in blocks:
        if block.seconds:
            groups[len(block.sides), block.paired, block.sides].append(block)
    for _, group in sorted(groups.items(), reverse=True):
        if sum(block.seconds for block in group) >= SHORTEST_S:
            return _averaged(group)
    obstacles = Counter(block.obstacle for block in blocks if block.obstacle)
    if obstacles and not groups:
        raise UnusableError(obstacles.most_common(1)[0][0])
    raise UnusableError(
        f"Only {sum(block.seconds for block in blocks):.0f} s ran with sound sensors at a speed that the diameter "
        f"model knows, and it needs {SHORTEST_S:g} s. Record for 2 minutes at line speed."
    )


def _averaged(blocks: Sequence[AxleSummary]) -> PooledAxle:
    """Of blocks with the same sensors. A channel counts as backwards if it was so in most."""
    sides, seconds = blocks[0].sides, [block.seconds for block in blocks]
    signed, unsigned = np.average(np.array([block.traits for block in blocks]), axis=0, weights=seconds)
    votes = Counter(name for block in blocks for name in block.backwards)
    return PooledAxle(
        layout=LAYOUTS[len(sides)],
        sign=-1 if sides == "R" else 1,
        traits=Traits(signed, unsigned, np.array(float(blocks[0].paired))),
        seconds=sum(seconds),
        backwards=tuple(sorted(name for name, count in votes.items() if count > len(blocks) / 2)),
    )


def _measure(axle: int, pooled: PooledAxle, model: DifferenceModel) -> WheelsetMeasurement:
    layout_model = model.by_layout[pooled.layout]
    if not layout_model.distance(pooled.traits) <= 1:
        raise UnusableError(
            "The vibration is unlike any that the diameter model learnt from. Check the sensors, or adapt the "
            "model to this wagon with `axlebox diameter-model adapt`."
        )
    difference = pooled.sign * float(layout_model.difference_mm(pooled.traits))
    half_width = float(layout_model.half_width_mm(pooled.traits, pooled.seconds))
    return WheelsetMeasurement(
        axle=axle,
        diameter_difference_mm=round(difference, 2),
        interval_mm=(round(difference - half_width, 2), round(difference + half_width, 2)),
        trained_on=model.card.trained_on,
        obstacles=tuple(_cautions(pooled, abs(difference) + half_width > model.card.widest_mm, model)),
    )


def _cautions(pooled: PooledAxle, at_the_edge: bool, model: DifferenceModel) -> Iterator[str]:
    if at_the_edge:
        yield f"The model knows no difference over {model.card.widest_mm:g} mm, so this one may be larger."
    if not pooled.traits.paired:
        yield "The bogie's other axle was not measured, and a difference there would show here too."
    if pooled.backwards:
        yield (
            f"Turned round because they read backwards: {', '.join(pooled.backwards)}. "
            "If left and right are swapped instead, so is the sign."
        )
