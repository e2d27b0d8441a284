"""Pieces that several figures share."""

from typing import Any

from axlebox.report.theme import MUTED, STATE_COLOURS
from axlebox.vehicle import Limit

UPPER_BOUND = {
    "name": "at most",
    "mode": "markers",
    "marker": {"symbol": "triangle-down-open", "size": 7, "color": MUTED},
}
"""The trace style of a value that is known only to lie below its mark."""


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **settings}


def limit_lines(limit: Limit, unit: str, *, named_at: str = "end", **span: Any) -> list[dict[str, Any]]:
    """Layout shapes for both limits, named and dashed differently. `span` narrows them along x."""
    return [
        {
            "type": "line",
            **(span or {"xref": "paper", "x0": 0, "x1": 1}),
            "y0": value,
            "y1": value,
            "opacity": 1,
            "line": {"color": STATE_COLOURS[state], "width": 1.25, "dash": dash},
            "label": {
                "text": f"{state} {value:g} {unit}",
                "textposition": named_at,
                "yanchor": "bottom",
                "font": {"color": STATE_COLOURS[state], "size": 11},
            },
        }
        for state, value, dash in (("watch", limit.watch, "5px,4px"), ("action", limit.action, "solid"))
    ]
