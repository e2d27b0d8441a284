"""The signals behind a verdict. Each figure is thinned to a fixed size, and thinning keeps the peaks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from axlebox.arrays import Floats
from axlebox.diagnosis.evidence import Evidence, Stretch
from axlebox.recording import KMH
from axlebox.report.blocks import Block, Columns, Figure, Table
from axlebox.report.plots import axis
from axlebox.report.theme import BLUE, BLUES, FAINT, INK, MUTED
from axlebox.report.wording import duration, first_of
from axlebox.vehicle import Limits

_MOST_LINES = 1000
_MOST_TIMES = 400
_MOST_CELLS = 2400
_MOST_REASONS = 8
_MOST_HATCHED = 50

_HATCHED = {
    "showlegend": False,
    "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
}


def evidence_blocks(evidence: Evidence, wheel: str, limits: Limits) -> list[Block]:
    """The order spectrum, the order map, the signal and the stretches used, as far as they are known."""
    if (sensor := evidence.wheels.get(wheel)) is None:
        return []
    blocks: list[Block] = []
    left_out = [stretch for stretch in sensor.stretches if stretch.left_out_because]
    over_time = [_signal_figure(evidence.times_s, sensor.signal_range, left_out)]
    if sensor.spectrum_orders is not None and sensor.spectrum is not None and sensor.spectrum.size:
        blocks.append(_spectrum_figure(sensor.spectrum_orders, sensor.spectrum))
    if sensor.map_times_s is not None and sensor.map_db is not None and sensor.map_db.size:
        over_time.insert(0, _map_figure(sensor.map_times_s, sensor.map_db, left_out, limits))
    return [*blocks, Columns(over_time), _stretches_table(sensor.stretches)]


def speed_figure(evidence: Evidence) -> Figure | None:
    """The logged and the tracked speed, or None where neither is known."""
    step = -(-len(evidence.times_s) // _MOST_TIMES) or 1
    traces = [
        {"name": name, "mode": "lines", "x": evidence.times_s[::step], "y": speed[::step] / KMH, "line": line}
        for name, speed, line in (
            ("logged or given", evidence.logged_speed, {"color": MUTED, "width": 1.5, "dash": "dot"}),
            ("tracked from the wheel's rotation", evidence.tracked_speed, {"color": BLUE, "width": 2}),
        )
        if np.isfinite(speed).any()
    ]
    layout = {"showlegend": True, "xaxis": _time_axis(), "yaxis": axis("Speed [km/h]", rangemode="tozero")}
    return Figure(traces, layout, "Speed", height=230) if traces else None


def _time_axis() -> dict[str, Any]:
    return axis("Time [s]", exponentformat="none")


def _bin_starts(length: int, most: int) -> np.ndarray:
    return np.arange(0, length, -(-length // most) or 1)


def _spectrum_figure(orders: Floats, amplitude: Floats) -> Figure:
    width = -(-len(orders) // _MOST_LINES)
    bins = np.pad(np.nan_to_num(amplitude), (0, -len(orders) % width)).reshape(-1, width)
    peaks = bins.argmax(axis=1) + width * np.arange(len(bins))
    trace = {
        "x": orders[peaks],
        "y": amplitude[peaks],
        "mode": "lines",
        "line": {"color": BLUE, "width": 1},
        "hovertemplate": "order %{x:.2f}: %{y:.3g} m/s²<extra></extra>",
    }
    is_wide = bins.max() > 300 * bins.max(axis=1).min()
    whole_numbers = {"dtick": 1, "showgrid": True, "gridcolor": "#eef1f4"}
    layout = {
        "xaxis": axis("Order [cycles a turn]", dtick=5, showgrid=True, minor=whole_numbers),
        "yaxis": axis(
            "Acceleration [m/s²]",
            type="log",
            dtick=1 if is_wide else "D2",
            minorloglabels="complete",
            exponentformat="none",
        ),
    }
    caption = (
        "What repeats with every turn stands on the whole numbers, like the teeth of a comb: that is the "
        "wheel. What lies between them is the track."
    )
    return Figure([trace], layout, "Order spectrum", caption, height=250)


def _map_figure(times_s: Floats, levels_db: Floats, left_out: Sequence[Stretch], limits: Limits) -> Figure:
    starts = _bin_starts(len(times_s), max(_MOST_CELLS // len(levels_db), 1))
    trace = {
        "type": "heatmap",
        "x": np.add.reduceat(times_s, starts) / np.diff(starts, append=len(times_s)),
        "y0": 1,
        "dy": 1,
        "z": np.fmax.reduceat(levels_db, starts, axis=1),
        "zmin": limits.order_level_db.watch - 25,
        "zmax": limits.order_level_db.action + 5,
        "colorscale": BLUES,
        "colorbar": {"title": {"text": "dB"}, "thickness": 10, "outlinewidth": 0, "xpad": 4},
        "hoverongaps": False,
        "hovertemplate": "order %{y} at %{x:.0f} s: %{z:.0f} dB<extra></extra>",
    }
    layout = {**_HATCHED, "xaxis": _time_axis(), "yaxis": axis("Order", showgrid=False)}
    caption = "A stripe through the whole run is the wheel. A patch is the track."
    return Figure([trace, _hatching(left_out)], layout, "Orders through the run", caption, height=270)


def _signal_figure(times_s: Floats, signal_range: Floats, left_out: Sequence[Stretch]) -> Figure:
    starts = _bin_starts(len(times_s), _MOST_TIMES)
    low = np.fmin.reduceat(signal_range[0], starts)
    high = np.fmax.reduceat(signal_range[1], starts)
    # A line that zigzags between the extremes looks like the signal itself, and breaks at its gaps.
    signal = {
        "x": times_s[starts].repeat(2),
        "y": np.column_stack([low, high]).ravel(),
        "mode": "lines",
        "line": {"color": BLUE, "width": 1},
        "hovertemplate": "%{x:.1f} s: %{y:.1f} m/s²<extra></extra>",
    }
    layout = {**_HATCHED, "xaxis": _time_axis(), "yaxis": axis("Acceleration [m/s²]")}
    caption = "Hatched stretches were left out." if left_out else ""
    return Figure([signal, _hatching(left_out)], layout, "Vertical acceleration", caption, height=270)


def _hatching(stretches: Sequence[Stretch]) -> dict[str, Any]:
    longest = sorted(stretches, key=lambda stretch: stretch.start_s - stretch.end_s)[:_MOST_HATCHED]
    edges = np.array(sorted((stretch.start_s, stretch.end_s) for stretch in longest), dtype=float)
    return {
        "x": edges.ravel().repeat(2),
        "y": [0, 1, 1, 0] * len(longest),
        "yaxis": "y2",
        "mode": "none",
        "fill": "tozeroy",
        "fillcolor": FAINT,
        "fillpattern": {"shape": "/", "size": 7, "solidity": 0.12, "fgcolor": INK, "fgopacity": 0.45},
        "hoverinfo": "skip",
    }


def _stretches_table(stretches: Sequence[Stretch]) -> Table:
    by_reason: dict[str | None, list[Stretch]] = defaultdict(list, {None: []})
    for stretch in stretches:
        by_reason[stretch.left_out_because].append(stretch)
    seconds = {reason: sum(s.end_s - s.start_s for s in group) for reason, group in by_reason.items()}
    reasons = sorted(by_reason, key=lambda reason: (reason is not None, -seconds[reason]))
    rows = [
        (
            f"Left out. {reason}" if reason else "Used",
            duration(seconds[reason]),
            f"{seconds[reason] / (sum(seconds.values()) or 1):.0%}",
            first_of([f"{s.start_s:.1f}–{s.end_s:.1f}" for s in by_reason[reason]], 5, ", ") or None,
        )
        for reason in reasons[:_MOST_REASONS]
    ]
    caption = "Rarer reasons for leaving a stretch out are not listed." * (len(reasons) > _MOST_REASONS)
    return Table(("Stretches", "Length", "Share", "When [s]"), rows, "", caption, numeric=("Length", "Share"))
