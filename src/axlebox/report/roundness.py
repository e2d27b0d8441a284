"""One wheel's shape, as the report and the dashboard both show it."""

from typing import Any

import numpy as np

from axlebox.diagnosis.results import Order, WheelMeasurement
from axlebox.report.blocks import Block, Columns, Facts, Figure, Table
from axlebox.report.plots import UPPER_BOUND, axis, limit_lines
from axlebox.report.theme import BLUE, FAINT, GRID, INK, MUTED, PALE_BLUE, STATE_COLOURS
from axlebox.report.wording import counted, first_of, shown
from axlebox.vehicle import Limits

_MOST_ANGLES = 720
_HEIGHT = 350
_SHADE = {"fillcolor": GRID, "opacity": 0.6, "layer": "below", "line": {"width": 0}}


def roundness_blocks(wheel: WheelMeasurement, limits: Limits) -> list[Block]:
    """The headline figures, outline and order levels; nothing for a wheel that was not measured."""
    figures = []
    if wheel.outline_mm:
        figures.append(outline_figure(wheel, limits))
    if any(order.level_db is not None for order in wheel.orders):
        figures.append(orders_figure(wheel, limits))
    return [_facts(wheel, limits), Columns(figures), _orders_table(wheel)] if figures else []


def outline_figure(wheel: WheelMeasurement, limits: Limits) -> Figure:
    """The radius's deviation around the wheel. A sound wheel is drawn to the limit's scale, to look round."""
    deviation = np.array(wheel.outline_mm)
    angles = np.linspace(0, 360, len(deviation), endpoint=False)
    reach = max(np.abs(deviation).max(), limits.runout_mm.watch / 2)
    drawn = np.append(np.arange(0, len(deviation), -(-len(deviation) // _MOST_ANGLES)), 0)
    polar = {"type": "scatterpolar", "mode": "lines"}
    traces: list[dict[str, Any]] = [
        {
            **polar,
            "theta": angles[drawn],
            "r": deviation[drawn],
            "fill": "toself",
            "fillcolor": PALE_BLUE,
            "line": {"color": BLUE, "width": 2},
            "hoveron": "points",
            "hovertemplate": "%{theta:.0f}: %{r:+.3f} mm<extra></extra>",
        },
        {
            **polar,
            "mode": "markers+text",
            "theta": [flat.angle_deg for flat in wheel.flats],
            "r": [
                np.interp(flat.angle_deg, angles, deviation, period=360) - 0.3 * reach for flat in wheel.flats
            ],
            "text": [f"flat {flat.length_mm:.0f} mm" for flat in wheel.flats],
            "textposition": [_towards_hub(flat.angle_deg) for flat in wheel.flats],
            "textfont": {"color": INK},
            "marker": {"symbol": "x", "size": 11, "color": STATE_COLOURS["action"]},
            "hovertemplate": "%{text} at %{theta:.0f}<extra></extra>",
        },
    ]
    ring = float(f"{reach:.1g}")
    layout = {
        "showlegend": False,
        "dragmode": False,
        "margin": {"l": 36, "r": 36, "t": 26, "b": 26},
        "polar": {
            "bgcolor": "white",
            "angularaxis": {"rotation": 90, "direction": "clockwise", "gridcolor": GRID, "linecolor": GRID},
            "radialaxis": {
                "range": [-5 * reach, 1.35 * max(reach, ring)],
                "tickvals": [-ring, 0, ring],
                "showticklabels": False,
                "showline": False,
                "ticks": "",
                "gridcolor": FAINT,
                "griddash": "dot",
            },
        },
    }
    caption = f"Much exaggerated: the dotted rings are {ring:g} mm apart."
    return Figure(traces, layout, "Outline", caption, _HEIGHT)


def orders_figure(wheel: WheelMeasurement, limits: Limits) -> Figure:
    """Each order as a measured level, an upper bound or unknown, against the limits."""
    limit = limits.order_level_db
    known = [order for order in wheel.orders if order.level_db is not None]
    measured = [order for order in known if order.significant]
    bounded = [order for order in known if not order.significant]
    unknown = [order.order for order in wheel.orders if order.level_db is None]
    levels = np.array([order.level_db for order in measured], dtype=float)
    tops = [_upper_db(order) for order in known]
    floor = 10 * np.floor(min(*tops, *levels, limit.watch - 10) / 10 - 0.3)
    first, last = limits.lowest_order - 0.5, wheel.orders[-1].order + 0.7

    def colour(order: Order, level: float) -> str:
        if order.order < limits.lowest_order or level < limit.watch:
            return "#7fa9cf"
        return STATE_COLOURS["action" if level >= limit.action else "watch"]

    traces = [
        {
            "type": "bar",
            "name": "measured",
            "x": [order.order for order in measured],
            "y": levels - floor,
            "base": floor,
            "width": 0.7,
            "marker": {"color": list(map(colour, measured, levels))},
            "error_y": {
                "array": np.array([order.uncertainty_db for order in measured], dtype=float),
                "color": INK,
                "thickness": 1,
                "width": 2,
            },
            "hovertemplate": "order %{x}: %{y:.1f} dB<extra></extra>",
        },
        {
            **UPPER_BOUND,
            "x": [order.order for order in bounded],
            "y": np.array([_upper_db(order) for order in bounded]),
            "hovertemplate": "order %{x}: at most %{y:.1f} dB<extra></extra>",
        },
        {
            "name": "unknown",
            "mode": "markers",
            "x": unknown,
            "y": [floor + 1.5] * len(unknown),
            "marker": {"symbol": "x-thin-open", "size": 6, "color": MUTED},
            "hovertemplate": "order %{x}: unknown<extra></extra>",
        },
    ]
    layout = {
        "showlegend": True,
        "xaxis": axis("Order [waves around the wheel]", range=[0.3, last]),
        "yaxis": axis("Level [dB re 1 µm]", range=[floor, max(*tops, limit.action) + 5]),
        "shapes": [
            {"type": "rect", "x0": 0, "x1": first, "yref": "paper", "y0": 0, "y1": 1, **_SHADE},
            *limit_lines(limit, "dB", x0=first, x1=last),
        ],
    }
    caption = "Whiskers are 90% intervals. The shaded orders are judged by run-out."
    return Figure(traces, layout, "Order levels", caption, _HEIGHT)


def highest_order(wheel: WheelMeasurement, limits: Limits) -> Order | None:
    """The highest measured level among the orders that have a limit."""
    judged = [order for order in wheel.orders[limits.lowest_order - 1 :] if order.significant]
    return max(judged, key=lambda order: order.level_db or 0.0, default=None)


def level_text(order: Order) -> str:
    if order.level_db is None:
        return "unknown"
    if order.significant:
        return f"{order.level_db:.1f} ± {order.uncertainty_db or 0.0:.1f} dB"
    return f"at most {_upper_db(order):.1f} dB"


def _upper_db(order: Order) -> float:
    return (order.level_db or 0.0) + (order.uncertainty_db or 0.0)


def _towards_hub(angle_deg: float) -> str:
    return ("bottom center", "middle left", "top center", "middle right")[round(angle_deg / 90) % 4]


def _facts(wheel: WheelMeasurement, limits: Limits) -> Facts:
    interval = wheel.runout_interval_mm
    highest = highest_order(wheel, limits)
    if wheel.flats:
        lengths = [f"{flat.length_mm:.0f} mm" for flat in wheel.flats]
        flats = ("Flats", str(len(lengths)), first_of(lengths, 3, ", "))
    elif wheel.smallest_flat_mm is None:
        flats = ("Flats", "none seen", "")
    else:
        flats = ("Flats", "none", f"{wheel.smallest_flat_mm:.0f} mm would have shown")
    spread = f"90%: {interval[0]:.2f} to {interval[1]:.2f}" if interval else ""
    wave = (f"order {highest.order}", level_text(highest)) if highest else ("none seen", "above the noise")
    facts = [
        ("Run-out", shown(wheel.runout_mm, "{:.2f} mm"), spread),
        ("Strongest wave", *wave),
        flats,
        ("Diameter", shown(wheel.diameter_mm, "{:.0f} mm"), "from the speed"),
        ("Rotation", shown(wheel.rotation_hz, "{:.2f} Hz"), f"over {counted(wheel.turns, 'turn')}"),
    ]
    return Facts([fact for fact in facts if fact[1] is not None])


def _orders_table(wheel: WheelMeasurement) -> Table:
    rows = [
        (
            order.order,
            level_text(order),
            shown(order.amplitude_mm if order.significant else None, "{:.4f} mm"),
        )
        for order in wheel.orders
    ]
    return Table(("Order", "Level", "Amplitude"), rows, "Order levels as a table", folded=True)
