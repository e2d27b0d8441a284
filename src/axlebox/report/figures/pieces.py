"""Pieces that several figures share."""

import math
from typing import Any

from axlebox.report.states import STATES
from axlebox.report.theme import MUTED

Settings = dict[str, Any]
"""A trace, axis, shape or layout, in Plotly's own terms."""

UPPER_BOUND: Settings = {
    "name": "at most",
    "mode": "markers",
    "marker": {"symbol": "triangle-down-open", "size": 7, "color": MUTED},
}
"""The trace of values that are known only to lie below their marks."""

FULL_HEIGHT: Settings = {"yref": "paper", "y0": 0, "y1": 1}
LOGARITHMIC: Settings = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}


def axis(title: str, **settings: Any) -> Settings:
    return {"title": {"text": title}, **settings}


def hover(template: str) -> Settings:
    """A trace's pop-up label, without the box that would repeat the trace's name."""
    return {"hovertemplate": f"{template}<extra></extra>"}


def thinning_step(length: int, most: int) -> int:
    """The stride that leaves no more than `most` of `length` points.

    >>> thinning_step(1000, 400), thinning_step(0, 400)
    (3, 1)
    """
    return max(math.ceil(length / most), 1)


def limit_lines(watch: float, action: float, unit: str, *, named_at: str, **span: Any) -> list[Settings]:
    """Shapes for both limits, named at their ``start`` or ``end``. `span` narrows them along x."""
    lines = (("watch", STATES["watch"], watch, "5px,4px"), ("action", STATES["action"], action, "solid"))
    return [
        {
            "type": "line",
            **(span or {"xref": "paper", "x0": 0, "x1": 1}),
            "y0": value,
            "y1": value,
            "opacity": 1,
            "line": {"color": style.colour, "width": 1.25, "dash": dash},
            "label": {
                "text": f"{name} {value:g} {unit}",
                "textposition": named_at,
                "yanchor": "bottom",
                "font": {"color": style.colour, "size": 11},
            },
        }
        for name, style, value, dash in lines
    ]
