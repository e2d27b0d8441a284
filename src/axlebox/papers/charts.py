"""The charts that the experiments share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from axlebox.arrays import Floats
from axlebox.papers.findings import PROTOCOL, UNSEEN, Chart, Series

Values = ArrayLike | Sequence[str]


def chart(
    title: str, axes: tuple[str, str], lines: Mapping[str, tuple[Values, Values]], **look: Any
) -> Chart:
    """`axes` are the titles of x and y, and `lines` each series' x and y. `look` has other fields of `Chart`."""
    series = [Series(name=name, x=_short(x), y=_short(y)) for name, (x, y) in lines.items()]
    return Chart(title=title, x_title=axes[0], y_title=axes[1], series=series, **look)


def against(x: Values, names: Iterable[str], rows: Iterable[Values]) -> dict[str, tuple[Values, Values]]:
    """Lines for `chart` that share their x."""
    return {name: (x, y) for name, y in zip(names, rows, strict=True)}


def protocol_charts(
    axes: tuple[str, str], lines: Mapping[str, tuple[Values, ArrayLike]], **look: Any
) -> list[Chart]:
    """A chart for the paper's protocol and one for unseen vehicles. Each y is (2, n_points), in that order."""
    return [
        chart(title, axes, {name: (x, np.asarray(y)[row]) for name, (x, y) in lines.items()}, **look)
        for row, title in enumerate((PROTOCOL, UNSEEN))
    ]


def stacked_waveforms(
    title: str, names: Iterable[str], signals: Floats, rate_hz: float, *, gap: float
) -> Chart:
    """`signals` (n_names, n_times), each `gap` standard deviations above the one before, or below if negative."""
    steps = np.arange(len(signals))[:: 1 if gap > 0 else -1, None]
    lines = against(np.arange(signals.shape[1]) / rate_hz, names, signals + abs(gap) * signals.std() * steps)
    return chart(title, ("Time [s]", "Acceleration, stacked [m/s²]"), lines)


def _short(values: Values) -> list[str | float]:
    """Five figures are all that a plot shows."""
    return [item if isinstance(item, str) else float(f"{item:.5g}") for item in np.asarray(values).tolist()]
