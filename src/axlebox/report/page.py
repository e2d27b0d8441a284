"""A page of blocks as one HTML file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

from axlebox.io.atomic import atomic_path
from axlebox.report.blocks import Block
from axlebox.report.rendering import asset, templates


def write_page(path: str | Path, title: str, blocks: Sequence[Block], *, subtitle: str = "") -> None:
    """Write `blocks` under `title`, with the styles and the plotting library inside the file.

    Examples
    --------
    >>> from axlebox.report.blocks import Figure, Text
    >>> path = getfixture("tmp_path") / "page.html"
    >>> write_page(path, "Speed", [Text("Simulated."), Figure([{"x": [0, 1], "y": [60, 62]}])])
    >>> "<p>Simulated.</p>" in path.read_text(encoding="utf-8")
    True
    """
    template = templates().get_template("file.html")
    page = template.render(title=title, subtitle=subtitle, blocks=blocks, asset=asset)
    with atomic_path(path) as scratch:
        # A file's name may hold bytes that are no character.
        scratch.write_text(page, encoding="utf-8", errors="replace")
