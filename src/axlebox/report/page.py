"""Elements to HTML: the templates that every page shares, and a page as one file that needs no network."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import jinja2

from axlebox.io.atomic import atomic_path
from axlebox.report import theme
from axlebox.report.elements import Elements
from axlebox.report.figures.encoding import figure_json
from axlebox.report.states import STATES

STATIC_FOLDERS = (("axlebox.report", "static"), ("plotly", "package_data"))
"""The packages, and the folders in them, that hold a page's style sheet and scripts."""


def write_page(path: str | Path, title: str, elements: Elements, *, subtitle: str = "") -> None:
    """Write `elements` under `title`, with the styles and the plotting library inside the file.

    Examples
    --------
    >>> from axlebox.report.elements import Figure, Text
    >>> path = getfixture("tmp_path") / "page.html"
    >>> write_page(path, "Speed", [Text("Simulated."), Figure([{"x": [0, 1], "y": [60, 62]}])])
    >>> "<p>Simulated.</p>" in path.read_text(encoding="utf-8")
    True
    """
    template = templates().get_template("file.html")
    page = template.render(title=title, subtitle=subtitle, elements=elements, static_text=_static_text)
    with atomic_path(path) as scratch:
        # A file's name may hold bytes that are no character.
        scratch.write_text(page, encoding="utf-8", errors="replace")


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
    environment.filters |= {"kind": lambda element: type(element).__name__, "figure_json": figure_json}
    environment.globals |= {"theme": theme, "states": STATES}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _static_text(name: str) -> str:
    # Only Plotly's browser half is used, so the packages are found but not imported.
    for package, folder in STATIC_FOLDERS:
        spec = find_spec(package)
        if spec and spec.origin and (path := Path(spec.origin).parent / folder / name).exists():
            return path.read_text(encoding="utf-8")
    raise FileNotFoundError(f"{name} is missing. Install Axlebox again.")
