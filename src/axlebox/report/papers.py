"""The report of a paper's reproduction."""

from __future__ import annotations

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from axlebox.report import blocks
from axlebox.report.evaluation import confusion_figure, roc_figure
from axlebox.report.page import write_page
from axlebox.report.plots import axis

if TYPE_CHECKING:
    from axlebox.papers import findings

_STYLES: dict[str, dict[str, Any]] = {
    "lines": {"mode": "lines", "line": {"width": 1.2}},
    "marked lines": {"mode": "lines+markers"},
    "points": {"mode": "markers", "marker": {"size": 5, "opacity": 0.8}},
    "bars": {"type": "bar"},
}
_LOGARITHMIC = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}
_MOST_IN_LEGEND = 6


def write_reproduction_report(reproduction: findings.Reproduction, path: str | Path) -> None:
    """Write every experiment's tables and plots as one offline HTML file."""
    contents = [
        (blocks.Link(finding.title, f"#{name}"), finding.source)
        for name, finding in reproduction.findings.items()
    ]
    page: list[blocks.Block] = [
        blocks.Notice(
            "Every figure of ours is from simulated data. The paper's data is not public, so its protocol is "
            "reproduced here and its accuracy is not."
        ),
        *[blocks.Notice("This is the quick form: too few runs and trials for the figures to mean anything.")]
        * reproduction.quick,
        _table(reproduction.summary),
        blocks.Table(("Experiment", "In the paper"), contents, title="Contents"),
        *(_section(name, finding) for name, finding in reproduction.findings.items()),
    ]
    write_page(path, "Reproduction", page, subtitle=reproduction.title)


def _section(name: str, finding: findings.Finding) -> blocks.Section:
    parts: list[blocks.Block] = [blocks.Text(f"{finding.source}. {finding.method}")]
    for is_table, run in groupby(finding.exhibits, key=lambda exhibit: exhibit.kind == "table"):
        shown = [_block(exhibit) for exhibit in run]
        parts += (
            shown
            if is_table
            else [blocks.Columns(shown[first : first + 2]) for first in range(0, len(shown), 2)]
        )
    return blocks.Section(finding.title, parts, anchor=name)


def _block(exhibit: findings.Exhibit) -> blocks.Block:
    if exhibit.kind == "table":
        return _table(exhibit)
    if exhibit.kind == "confusion":
        return confusion_figure(exhibit.counts, exhibit.labels, title=exhibit.title)
    if exhibit.kind == "roc":
        return roc_figure(exhibit.curves, title=exhibit.title)
    return _chart(exhibit)


def _table(table: findings.Table) -> blocks.Table:
    rows = [[None if cell is None else str(cell) for cell in row] for row in table.rows]
    return blocks.Table(table.columns, rows, title=table.title, caption=table.caption)


def _chart(chart: findings.Chart) -> blocks.Figure:
    traces = [
        {
            "name": each.name,
            "x": each.x if chart.style == "bars" else np.array(each.x, np.float32),
            "y": np.array(each.y, np.float32),
            **_STYLES[chart.style],
        }
        for each in chart.series
    ]
    layout = {
        "xaxis": axis(chart.x_title, **(_LOGARITHMIC if chart.log_x else {})),
        "yaxis": axis(chart.y_title, **(_LOGARITHMIC if chart.log_y else {})),
        "showlegend": 1 < len(traces) <= _MOST_IN_LEGEND,
    }
    return blocks.Figure(traces, layout, chart.title, chart.caption, height=320)
