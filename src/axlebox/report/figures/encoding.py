"""A figure as the JSON that Plotly reads in the browser."""

import base64
import html
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from axlebox.report.elements import Figure


def figure_json(figure: Figure) -> dict[str, Any]:
    """The figure as JSON values, with its labels made safe from Plotly's own markup.

    >>> figure_json(Figure([{"name": "<b>", "y": [1.5, float("nan")]}]))["data"]
    [{'name': '&lt;b&gt;', 'y': [1.5, None]}]
    """
    return {"data": _plain(figure.data), "layout": _plain(figure.layout)}


def _plain(value: Any) -> Any:
    match value:
        case str():
            return html.escape(value, quote=False)
        case float():
            return value if math.isfinite(value) else None
        case np.ndarray() if value.dtype.kind == "f" and value.size:
            # Plotly's typed array: a third of the size of the numbers in print.
            packed = base64.b64encode(value.astype("<f4").tobytes()).decode()
            return {"dtype": "f4", "bdata": packed, "shape": ",".join(map(str, value.shape))}
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Mapping():
            return {key: item if key.endswith("template") else _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
    return value
