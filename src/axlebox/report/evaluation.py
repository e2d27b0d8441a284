"""The report of how well a method labels recordings that it has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from axlebox.report.blocks import Block, Columns, Facts, Figure, Notice, Section, Table, Text
from axlebox.report.page import write_page
from axlebox.report.plots import axis
from axlebox.report.theme import BLUES, FAINT
from axlebox.report.wording import counted

if TYPE_CHECKING:
    from axlebox.methods.results import Evaluation, RocCurve

_MOST_LISTED = 1000


def write_evaluation_report(evaluation: Evaluation, path: str | Path) -> None:
    """Write the accuracy, the split, the confusion matrices and the ROC curves as one offline HTML file."""
    low, high = evaluation.accuracy_interval
    blocks: list[Block] = [
        Facts(
            [
                ("Recordings right", f"{evaluation.accuracy:.1%}", f"95% interval {low:.1%} to {high:.1%}"),
                ("Windows right", f"{evaluation.window_accuracy:.1%}", f"{evaluation.window_s:.3g} s each"),
                ("Chance", f"{evaluation.chance:.1%}", "always the commonest label"),
                ("Data", evaluation.origin, counted(len(evaluation.recordings), "recording")),
            ]
        ),
        _split(evaluation),
        *([Notice("The interval reaches down to chance: skill is not shown.")] * (low <= evaluation.chance)),
        *map(Notice, evaluation.notes),
        Section(
            "Which labels are confused",
            [
                Columns(
                    [
                        confusion_figure(evaluation.confusion, evaluation.labels, title="Recordings"),
                        confusion_figure(evaluation.window_confusion, evaluation.labels, title="Windows"),
                    ]
                )
            ],
        ),
        Section("Faults found against false alarms", [roc_figure(evaluation.roc)]),
        Section("Recordings", [_recordings_table(evaluation)]),
    ]
    subtitle = f"Preset {evaluation.preset}, on {evaluation.origin} data"
    write_page(path, f"Evaluation of {evaluation.method}", blocks, subtitle=subtitle)


def confusion_figure(confusion: ArrayLike, labels: Sequence[str], *, title: str = "Confusion") -> Figure:
    """Counts with true labels down and predicted ones across, shaded by their share of the row."""
    counts = np.asarray(confusion)
    names = {"type": "category", "showline": False, "showgrid": False, "ticks": "", "dtick": 1}
    heatmap = {
        "type": "heatmap",
        "x": list(labels),
        "y": list(labels),
        "z": counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        "text": counts,
        "texttemplate": "%{text}",
        "hovertemplate": "true %{y}, predicted %{x}: %{text} (%{z:.0%})<extra></extra>",
        "colorscale": BLUES,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "showscale": False,
    }
    layout = {"xaxis": axis("Predicted", **names), "yaxis": axis("True", **names, autorange="reversed")}
    return Figure([heatmap], layout, title, height=min(220 + 26 * len(labels), 900))


def roc_figure(curves: Sequence[RocCurve], *, title: str = "ROC curves") -> Figure:
    """One curve for each label against the rest."""
    chance = {
        "x": [0, 1],
        "y": [0, 1],
        "mode": "lines",
        "name": "chance",
        "line": {"color": FAINT, "width": 1},
    }
    traces = [
        {
            "x": np.array(curve.false_positive_rate),
            "y": np.array(curve.true_positive_rate),
            "mode": "lines",
            "name": f"{curve.label} (area {curve.area:.3f})",
            "line": {"dash": dash},
        }
        for curve, dash in zip(curves, cycle(["solid", "dash", "dot", "dashdot", "longdash"]))
    ]
    share = {"range": [-0.01, 1.01], "tickformat": ".0%", "showgrid": True}
    layout = {
        "xaxis": axis("False positives", **share),
        "yaxis": axis("True positives", **share),
        "legend": {"orientation": "v", "x": 0.99, "xanchor": "right", "y": 0.03, "bgcolor": "white"},
    }
    caption = "Each label against the rest, over held-out windows. An area of 1 is perfect and 0.5 is chance."
    return Figure([*traces, chance], layout, title, caption, height=420)


def _split(evaluation: Evaluation) -> Block:
    if evaluation.split == "groups":
        return Text(
            f"Whole groups were held out: {counted(evaluation.groups, 'group')} in {evaluation.folds} folds. "
            "Each recording was judged by a model that had seen nothing of its group."
        )
    return Notice(
        f"Windows were shuffled over {evaluation.folds} folds, so each model was tested on recordings that "
        "it had learnt from. These figures compare with published ones; expect less on another vehicle."
    )


def _recordings_table(evaluation: Evaluation) -> Table:
    rows = [
        (
            r.file,
            r.group,
            r.label,
            r.predicted,
            f"{r.probability:.0%}",
            "" if r.label == r.predicted else "wrong",
        )
        for r in sorted(evaluation.recordings, key=lambda r: r.label == r.predicted)
    ]
    caption = f"Mistakes come first. {min(len(rows), _MOST_LISTED):,} of {len(rows):,} are listed."
    columns = ("File", "Group", "True", "Predicted", "Probability", "")
    return Table(columns, rows[:_MOST_LISTED], caption=caption, numeric=["Probability"])
