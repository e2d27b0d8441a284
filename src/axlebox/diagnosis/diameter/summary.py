"""What one block of a recording says of each axle, in a size that does not depend on its length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from axlebox import io
from axlebox.arrays import Floats
from axlebox.diagnosis.blocks import blocks_of
from axlebox.diagnosis.diameter.frames import HOP_S
from axlebox.diagnosis.diameter.model import LAYOUTS, DifferenceModel, load_difference_model
from axlebox.diagnosis.diameter.network import REACH
from axlebox.diagnosis.diameter.reader import Reader, frame_traits
from axlebox.diagnosis.diameter.sensors import AxleView, UnusableError, view_axle
from axlebox.recording import Recording
from axlebox.vehicle import Vehicle


@dataclass(frozen=True, eq=False)
class AxleSummary:
    """One axle in one block: `traits` (2, n_units) are means over `seconds`, or there is an `obstacle`.

    `sides` are the boxes whose vertical sensor was used, and `backwards` the channels that were turned round.
    """

    axle: int
    sides: str = ""
    paired: bool = False
    seconds: float = 0.0
    traits: Floats | None = None
    backwards: tuple[str, ...] = ()
    obstacle: str | None = None


def summarise_block(
    recording: Recording,
    vehicle: Vehicle,
    model: DifferenceModel | None = None,
    *,
    damage: Sequence[io.Damage] | None = None,
) -> list[AxleSummary]:
    """Summarise up to a minute or two of a run, for `estimate_differences` with the same model.

    Axles 1 and 2 share a bogie, and so do 3 and 4. The wagon may run either way. `damage` saves finding it again.
    """
    axles = sorted({channel.axle for channel in recording.channels if channel.axle})
    model = model or load_difference_model()
    if objection := model.objection(vehicle):
        return [AxleSummary(axle, obstacle=objection) for axle in axles]
    damage = io.find_damage(recording) if damage is None else damage
    summaries, groups = [], dict[tuple[int, str], dict[int, AxleView]]()
    for axle in axles:
        try:
            view = view_axle(recording, axle, model.card.speeds_kmh, damage)
        except UnusableError as reason:
            summaries.append(AxleSummary(axle, obstacle=str(reason)))
        else:
            groups.setdefault(((axle - 1) // 2, view.sides), {})[axle] = view
    for (_, sides), views in groups.items():
        summaries += _summarise_bogie(views, model.readers[LAYOUTS[len(sides)]])
    return summaries


def summarise_run(
    pieces: Iterable[Recording], vehicle: Vehicle, model: DifferenceModel | None = None
) -> list[list[AxleSummary]]:
    """The summaries of a whole run's blocks, from its consecutive pieces."""
    return [summarise_block(block, vehicle, model) for block in blocks_of(pieces)]


def _summarise_bogie(views: dict[int, AxleView], reader: Reader) -> list[AxleSummary]:
    """For the axles of one bogie that have vertical sensors on the same sides."""
    turned = [max(view, view.negated(), key=lambda way: _uprightness(way, reader)) for view in views.values()]
    traits, seconds = _mean_traits(turned, reader)
    return [
        AxleSummary(
            axle,
            view.sides,
            len(views) == 2,
            seconds,
            traits[:, row],
            tuple(name for name, sign in view.signs.items() if sign < 0),
        )
        for row, (axle, view) in enumerate(zip(views, turned, strict=True))
    ]


def _uprightness(view: AxleView, reader: Reader) -> float:
    return float(_mean_traits([view], reader)[0][1, 0] @ reader.upright)


def _mean_traits(views: list[AxleView], reader: Reader) -> tuple[Floats, float]:
    negated, kept = map(np.array, zip(*(view.features() for view in views), strict=True))
    usable = np.logical_and.reduce([view.usable for view in views])
    whole = sliding_window_view(usable, 2 * REACH + 1).all(axis=1)
    traits = frame_traits(reader.layers, negated, kept, paired=len(views) == 2)
    return traits[:, :, whole].sum(axis=2) / max(whole.sum(), 1), float(whole.sum() * HOP_S)
