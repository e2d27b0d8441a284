"""Each order as a measured level, an upper bound or unknown, against the limits."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from axlebox.diagnosis.faults.kind import Size
from axlebox.diagnosis.faults.polygon import POLYGON
from axlebox.diagnosis.results import WheelMeasurement
from axlebox.report.elements import Figure
from axlebox.report.figures.pieces import FULL_HEIGHT, UPPER_BOUND, Settings, axis, hover, limit_lines
from axlebox.report.states import STATES
from axlebox.report.theme import GRID, INK, LIGHT_BLUE, MUTED
from axlebox.vehicle import Limits

_SHADE = {"type": "rect", "fillcolor": GRID, "opacity": 0.6, "layer": "below", "line": {"width": 0}}
_MARGIN_DB = 3


def orders_figure(wheel: WheelMeasurement, limits: Limits) -> Figure | None:
    sizes = dict(enumerate(POLYGON.sizes(wheel)[: len(wheel.orders)], 1))
    known = {order: size for order, size in sizes.items() if size}
    if not known:
        return None
    measured = {order: size for order, size in known.items() if size.low is not None}
    bounds = {order: size.high for order, size in known.items() if size.low is None}
    limit = POLYGON.limit(limits)
    lowest_db = min(limit.watch - 10, *bounds.values(), *(size.value for size in measured.values()))
    highest_db = max(limit.action, *(size.high for size in known.values()))
    floor_db = 10 * math.floor((lowest_db - _MARGIN_DB) / 10)

    traces = [
        _bars(measured, floor_db, limits),
        {
            **UPPER_BOUND,
            "x": list(bounds),
            "y": np.array(list(bounds.values())),
            **hover("order %{x}: at most %{y:.1f} dB"),
        },
        _crosses([order for order in sizes if order not in known], floor_db + _MARGIN_DB / 2),
    ]
    judged_from, end = limits.lowest_order - 0.5, len(sizes) + 0.7
    layout = {
        "showlegend": True,
        "xaxis": axis("Order [waves round the wheel]", range=[0.3, end]),
        "yaxis": axis("Level [dB re 1 µm]", range=[floor_db, highest_db + 5]),
        "shapes": [
            {**_SHADE, **FULL_HEIGHT, "x0": 0, "x1": judged_from},
            *limit_lines(limit.watch, limit.action, POLYGON.unit, named_at="end", x0=judged_from, x1=end),
        ],
    }
    caption = "Whiskers are 90% intervals. The shaded orders are judged by run-out."
    return Figure(traces, layout, "Order levels", caption, height=350)


def _bars(measured: Mapping[int, Size], floor_db: float, limits: Limits) -> Settings:
    def colour(order: int) -> str:
        state = POLYGON.limit(limits).reached(measured[order].value)
        return STATES[state].colour if state and order >= limits.lowest_order else LIGHT_BLUE

    whiskers = np.array([size.high - size.value for size in measured.values()])
    return {
        "type": "bar",
        "name": "measured",
        "x": list(measured),
        "y": np.array([size.value - floor_db for size in measured.values()]),
        "base": floor_db,
        "width": 0.7,
        "marker": {"color": list(map(colour, measured))},
        "error_y": {"array": whiskers, "color": INK, "thickness": 1, "width": 2},
        **hover("order %{x}: %{y:.1f} dB"),
    }


def _crosses(unknown: Sequence[int], at_db: float) -> Settings:
    return {
        "name": "unknown",
        "mode": "markers",
        "x": unknown,
        "y": [at_db] * len(unknown),
        "marker": {"symbol": "x-thin-open", "size": 6, "color": MUTED},
        **hover("order %{x}: unknown"),
    }
