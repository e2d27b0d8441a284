"""Blocks to HTML, for report files and the dashboard alike."""

import base64
import html
from collections.abc import Mapping
from functools import cache
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from axlebox.report.blocks import Figure
from axlebox.report.theme import PLOTLY_TEMPLATE


@cache
def templates(*packages: str) -> jinja2.Environment:
    """The autoescaped templates of the report, and of any `packages` that build on them."""
    loaders = [jinja2.PackageLoader(package) for package in (*packages, "axlebox.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "plotly": plotly_figure}
    environment.globals["plotly_template"] = PLOTLY_TEMPLATE
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def asset(name: str) -> str:
    """The text of ``page.css``, ``figures.js`` or ``plotly.min.js``."""
    if name == "plotly.min.js":
        # Only Plotly's browser half is used, so its Python half is found but not imported.
        spec = find_spec("plotly")
        assert spec and spec.origin
        return (Path(spec.origin).parent / "package_data" / name).read_text(encoding="utf-8")
    return (resources.files("axlebox.report") / "static" / name).read_text(encoding="utf-8")


def plotly_figure(figure: Figure) -> dict[str, Any]:
    """The figure as JSON values, with its labels made safe from Plotly's own markup.

    >>> plotly_figure(Figure([{"name": "<b>", "y": [1.5, float("nan")]}]))["data"]
    [{'name': '&lt;b&gt;', 'y': [1.5, None]}]
    """
    return {"data": _plain(figure.data), "layout": _plain(figure.layout)}


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return html.escape(value, quote=False)
    if isinstance(value, float):
        return value if abs(value) < np.inf else None
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size:
        packed = base64.b64encode(value.astype("<f4").tobytes()).decode()
        return {"dtype": "f4", "bdata": packed, "shape": ",".join(map(str, value.shape))}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: item if key.endswith("template") else _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value
