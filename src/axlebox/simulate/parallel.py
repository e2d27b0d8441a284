"""Working on many runs at once."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import joblib

from axlebox.progress import Progress, silent

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def map_on_threads(
    function: Callable[[Item], Outcome],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    progress: Progress = silent,
) -> list[Outcome]:
    """Apply `function` to each item, on `jobs` cores or all.

    Kernels release the interpreter's lock, so threads fill the cores without starting a process each.
    """
    parallel = joblib.Parallel(n_jobs=jobs or -1, prefer="threads", return_as="generator")
    outcomes = []
    for outcome in parallel(map(joblib.delayed(function), items)):
        outcomes.append(outcome)
        progress(len(outcomes) / len(items))
    return outcomes
