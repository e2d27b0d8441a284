"""Running every experiment of a paper, keeping each as it finishes."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from axlebox.errors import InputError
from axlebox.papers.findings import Finding, Reproduction, three_columns
from axlebox.papers.oor.experiments import OUT_OF_ROUND
from axlebox.papers.wdd.experiments import DIAMETER_DIFFERENCE
from axlebox.papers.workspace import Workspace
from axlebox.progress import Progress, silent

PAPERS = {"wdd": DIAMETER_DIFFERENCE, "oor": OUT_OF_ROUND}

_SUMMARY_CAPTION = "Ours are simulated: mean ± standard deviation over trials, or with a 95% interval."


def reproduce(
    paper: str,
    folder: str | Path,
    *,
    quick: bool = False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Reproduction:
    """Run a paper's experiments on simulated data.

    Parameters
    ----------
    paper : "wdd" (Sui et al.) or "oor" (Huang et al.)
    folder
        Keeps the simulated runs and finished experiments. A second call goes on from them.
    quick
        Few short runs and trials: every step is taken, but the figures mean nothing.
    jobs
        Threads to work on; by default one a core.

    Examples
    --------
    Even the quick form takes some seconds::

        found = reproduce("oor", "cache", quick=True)
        found.summary.rows, found.findings["six_configurations"].exhibits
    """
    if paper not in PAPERS:
        raise InputError(f"There is no paper {paper!r}. Choose from {', '.join(PAPERS)}.")
    chosen = PAPERS[paper]
    findings: dict[str, Finding] = {}
    reached = 0.0

    def advance(share_of_experiment: float) -> None:
        nonlocal reached
        reached = max(reached, (len(findings) + share_of_experiment) / len(chosen.experiments))
        progress(reached)

    workspace, size = Workspace(Path(folder), jobs, advance), chosen.quick if quick else chosen.full
    study, logger = chosen.study(workspace, size), logging.getLogger("axlebox")
    with threadpool_limits(1), _without_fit_warnings():
        for number, experiment in enumerate(chosen.experiments, start=1):
            name = experiment.__name__
            logger.info("Experiment %d of %d: %s", number, len(chosen.experiments), name.replace("_", " "))
            findings[name] = workspace.result(f"{paper} {name} {size}", Finding, partial(experiment, study))
            advance(0)
    headlines = [row for finding in findings.values() for row in finding.headlines]
    summary = three_columns(("Task",), headlines, caption=_SUMMARY_CAPTION)
    return Reproduction(paper=paper, title=chosen.title, quick=quick, summary=summary, findings=findings)


@contextmanager
def _without_fit_warnings() -> Iterator[None]:
    """Fits that learn nothing are among the results here, not a fault to warn of hundreds of times."""

    def keep(record: logging.LogRecord) -> bool:
        return record.levelno != logging.WARNING

    logger = logging.getLogger("axlebox")
    logger.addFilter(keep)
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            yield
    finally:
        logger.removeFilter(keep)
