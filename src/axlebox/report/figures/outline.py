"""The radius round the wheel, much exaggerated."""

import numpy as np

from axlebox.diagnosis.results import WheelMeasurement
from axlebox.report.elements import Figure
from axlebox.report.figures.pieces import Settings, hover, thinning_step
from axlebox.report.states import STATES
from axlebox.report.theme import BLUE, FAINT, GRID, INK, PALE_BLUE
from axlebox.vehicle import Limits

_MOST_ANGLES = 720

# Radii in units of the `reach`, which is the largest deviation that the figure has room for.
_HUB, _RIM, _FLAT_MARK = -5, 1.35, -0.3


def outline_figure(wheel: WheelMeasurement, limits: Limits) -> Figure | None:
    """A sound wheel is drawn to the scale of the limit, so that it looks round."""
    if not wheel.outline_mm:
        return None
    deviation_mm = np.array(wheel.outline_mm)
    angles_deg = np.linspace(0, 360, len(deviation_mm), endpoint=False)
    reach_mm = max(np.abs(deviation_mm).max(), limits.runout_mm.watch / 2)
    closed = [*range(0, len(angles_deg), thinning_step(len(angles_deg), _MOST_ANGLES)), 0]
    tread = {
        "type": "scatterpolar",
        "mode": "lines",
        "theta": angles_deg[closed],
        "r": deviation_mm[closed],
        "fill": "toself",
        "fillcolor": PALE_BLUE,
        "line": {"color": BLUE, "width": 2},
        "hoveron": "points",
        **hover("%{theta:.0f}: %{r:+.3f} mm"),
    }
    places_deg = [flat.angle_deg for flat in wheel.flats]
    flats = {
        "type": "scatterpolar",
        "mode": "markers+text",
        "theta": places_deg,
        "r": np.interp(places_deg, angles_deg, deviation_mm, period=360) + _FLAT_MARK * reach_mm,
        "text": [f"flat {flat.length_mm:.0f} mm" for flat in wheel.flats],
        "textposition": list(map(_towards_hub, places_deg)),
        "textfont": {"color": INK},
        "marker": {"symbol": "x", "size": 11, "color": STATES["action"].colour},
        **hover("%{text} at %{theta:.0f}"),
    }
    ring_mm = float(f"{reach_mm:.1g}")
    caption = f"Much exaggerated: the dotted rings are {ring_mm:g} mm apart."
    return Figure([tread, flats], _layout(reach_mm, ring_mm), "Outline", caption, height=350)


def _towards_hub(angle_deg: float) -> str:
    return ("bottom center", "middle left", "top center", "middle right")[round(angle_deg / 90) % 4]


def _layout(reach_mm: float, ring_mm: float) -> Settings:
    return {
        "showlegend": False,
        "dragmode": False,
        "margin": {"l": 36, "r": 36, "t": 26, "b": 26},
        "polar": {
            "bgcolor": "white",
            "angularaxis": {"rotation": 90, "direction": "clockwise", "gridcolor": GRID, "linecolor": GRID},
            "radialaxis": {
                "range": [_HUB * reach_mm, _RIM * max(reach_mm, ring_mm)],
                "tickvals": [-ring_mm, 0, ring_mm],
                "showticklabels": False,
                "showline": False,
                "ticks": "",
                "gridcolor": FAINT,
                "griddash": "dot",
            },
        },
    }
