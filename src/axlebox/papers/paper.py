"""What a paper must supply to be reproduced."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from axlebox.papers.findings import Finding
from axlebox.papers.workspace import Workspace


class Paper(NamedTuple):
    """`study(workspace, quick)` makes the data that each experiment is given. It has a `size` to cache by."""

    title: str
    study: Callable[[Workspace, bool], Any]
    experiments: Sequence[Callable[[Any], Finding]]
