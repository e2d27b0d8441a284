"""One quantity of one wheel through time."""

from collections.abc import Sequence
from typing import Any

from axlebox.fleet.results import Trend, TrendPoint, Turning
from axlebox.report.blocks import Figure
from axlebox.report.plots import UPPER_BOUND, axis, limit_lines
from axlebox.report.theme import BLUE, FAINT, INK, MUTED, PALE_BLUE
from axlebox.vehicle import Limit


def trend_figure(trend: Trend, turnings: Sequence[Turning]) -> Figure:
    """The measurements, the fitted curve with its 90% band, the limits and the turnings."""
    measured = [point for point in trend.points if point.low is not None]
    bounded = [point for point in trend.points if point.low is None]
    hover = f"%{{x|%Y-%m-%d}}: %{{y:.3g}} {trend.unit}<extra></extra>"
    traces: list[dict[str, Any]] = [
        {
            "name": "90% band",
            "x": _times([*trend.curve, *reversed(trend.curve)]),
            "y": [point.high for point in trend.curve] + [point.low for point in reversed(trend.curve)],
            "mode": "none",
            "fill": "toself",
            "fillcolor": PALE_BLUE,
            "hoverinfo": "skip",
        },
        {
            "name": "trend",
            "x": _times(trend.curve),
            "y": [point.value for point in trend.curve],
            "mode": "lines",
            "line": {"color": BLUE, "width": 2},
            "hovertemplate": hover,
        },
        {
            "name": "run",
            "x": _times(measured),
            "y": [point.value for point in measured],
            "error_y": {
                "array": [point.high - point.value for point in measured],
                "arrayminus": [point.value - (point.low or 0.0) for point in measured],
                "color": FAINT,
                "thickness": 1,
                "width": 0,
            },
            "mode": "markers",
            "marker": {"color": INK, "size": 5},
            "hovertemplate": hover,
        },
        {**UPPER_BOUND, "x": _times(bounded), "y": [point.high for point in bounded], "hovertemplate": hover},
    ]
    # The far end of a band can be huge, so the measurements and limits set the scale.
    top = max(trend.action, *(point.high for point in trend.points))
    bottom = min(
        trend.watch, *(point.value if point.low is not None else point.high for point in trend.points)
    )
    limit = Limit(watch=trend.watch, action=trend.action, source="")
    layout = {
        "showlegend": True,
        "legend": {"traceorder": "reversed"},
        "xaxis": {"type": "date"},
        "yaxis": axis(trend.unit, range=[0, 1.15 * top] if trend.unit == "mm" else [bottom - 5, top + 5]),
        "shapes": [*limit_lines(limit, trend.unit, named_at="start"), *map(_turning_line, turnings)],
    }
    return Figure(traces, layout, trend.quantity.capitalize())


def _times(points: Sequence[TrendPoint]) -> list[str]:
    return [point.at.isoformat(timespec="minutes") for point in points]


def _turning_line(turning: Turning) -> dict[str, Any]:
    at = turning.turned_at.isoformat(timespec="minutes")
    return {
        "type": "line",
        "x0": at,
        "x1": at,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": MUTED, "width": 1, "dash": "dot"},
        "label": {
            "text": f" {turning.kind}",
            "textposition": "start",
            "textangle": 0,
            "xanchor": "left",
            "yanchor": "bottom",
            "font": {"size": 11},
        },
    }
