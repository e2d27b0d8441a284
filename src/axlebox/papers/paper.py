"""What a paper must supply to be reproduced."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from axlebox.papers.findings import Finding
from axlebox.papers.workspace import Workspace


class Paper(NamedTuple):
    """`study(workspace, size)` holds the data that each experiment is given, at the `full` or `quick` size."""

    title: str
    study: Callable[[Workspace, Any], Any]
    full: object
    quick: object
    experiments: Sequence[Callable[[Any], Finding]]
