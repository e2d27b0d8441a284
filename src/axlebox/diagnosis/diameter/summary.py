"""What one block of a recording says of each axle, in a size that does not depend on its length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from axlebox import io
from axlebox.arrays import Bools, Floats
from axlebox.diagnosis.blocks import blocks_of
from axlebox.diagnosis.diameter.frames import HOP_S, symmetries
from axlebox.diagnosis.diameter.layout_model import LayoutModel
from axlebox.diagnosis.diameter.model import LAYOUTS, DifferenceModel, load_difference_model
from axlebox.diagnosis.diameter.network import REACH, frame_traits
from axlebox.diagnosis.diameter.sensors import AxleView, UnusableError, view_axle
from axlebox.places import bogie_of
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

    Axles 1 and 2 share a bogie, and so do 3 and 4. The wagon may run either way.

    Parameters
    ----------
    model : DifferenceModel, optional
        The shipped one unless given.
    damage : optional
        What `io.find_damage` gave for this block, which saves finding it again.

    Examples
    --------
    >>> from axlebox import Channel, load_vehicle
    >>> vertical_only = Recording(np.ones((1, 20_000)), 2000.0, (Channel("1L_z"),))
    >>> summarise_block(vertical_only, load_vehicle("freight-wagon"))[0].obstacle
    'A diameter difference needs a lateral and a vertical sensor, and there is no channel 1L_y or 1R_y.'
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
            groups.setdefault((bogie_of(axle), view.sides), {})[axle] = view
    for (_, sides), views in groups.items():
        summaries += _summarise_bogie(views, model.by_layout[LAYOUTS[len(sides)]])
    return summaries


def summarise_run(
    pieces: Iterable[Recording], vehicle: Vehicle, model: DifferenceModel | None = None
) -> list[list[AxleSummary]]:
    """`summarise_block` of each block of a whole run, from consecutive pieces such as `io.read_pieces` gives."""
    return [summarise_block(block, vehicle, model) for block in blocks_of(pieces)]


def _summarise_bogie(views: dict[int, AxleView], layout_model: LayoutModel) -> list[AxleSummary]:
    """For the axles of one bogie that have vertical sensors on the same sides."""
    turned = [_the_right_way_round(view, layout_model) for view in views.values()]
    features = np.array([view.features for view in turned])
    usable, sides, paired = np.all([view.usable for view in turned], axis=0), turned[0].sides, len(views) == 2
    traits = frame_traits(layout_model.layers, features, symmetries(len(sides)).mirrors, paired=paired)
    shares, seconds = _shares(usable)
    means = shares @ traits
    return [
        AxleSummary(axle, sides, paired, seconds, means[:, row], view.backwards)
        for row, (axle, view) in enumerate(zip(views, turned, strict=True))
    ]


def _the_right_way_round(view: AxleView, layout_model: LayoutModel) -> AxleView:
    """The view as it is, or with every sensor turned round if the network finds that likelier."""
    mirrors, polarities = symmetries(len(view.sides))
    both_ways = polarities[:, None] * view.features
    _, unsigned = frame_traits(layout_model.layers, both_ways, mirrors, paired=False)
    as_named, turned = _shares(view.usable)[0] @ unsigned @ layout_model.upright
    if as_named >= turned:
        return view
    return replace(view, features=both_ways[1], signs={name: -sign for name, sign in view.signs.items()})


def _shares(usable: Bools) -> tuple[Floats, float]:
    """Weights that average the network's outputs which saw only usable frames, and the seconds that those span."""
    seen = 2 * REACH + 1
    whole = np.convolve(usable, np.ones(seen), "valid") == seen
    return (whole / max(whole.sum(), 1)).astype(np.float32), float(whole.sum() * HOP_S)
