"""One verdict from several runs, so that one odd run neither condemns a wheel nor clears it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from axlebox.arrays import Bools
from axlebox.diagnosis.results import WORST_FIRST, Opinion, State, WheelsetMeasurement
from axlebox.diagnosis.verdict import Verdict, WheelSizes, judge_sizes, judge_wheelset, sizes_of
from axlebox.fleet.prognosis.levels import Levels
from axlebox.fleet.prognosis.packed_run import PackedRun, days_before_last
from axlebox.fleet.prognosis.pooling import POOLED_RUNS, pool
from axlebox.vehicle import Limits

_SURE_MARGIN_DB = 1.5
_OPINION_RUNS = 3
_NEWEST = -1


class Combined(NamedTuple):
    """`verdict` rests on `sizes`. `each` holds the runs' levels, and `now` their pooled row.

    `excess_db` is how far the worst finding stands above its action limit.
    """

    verdict: Verdict
    sizes: WheelSizes
    each: Levels
    now: Levels
    severe: bool
    excess_db: float


class _Hold(NamedTuple):
    """A state that the run at this index asks for, whatever the others say."""

    state: State
    run: int
    advice: str


def combine_runs(runs: Sequence[PackedRun], limits: Limits) -> Combined:
    """Judge a wheel by the pooled sizes of its assessed runs, oldest first, unless single runs ask for worse."""
    each = Levels.of(runs)
    now, newest = pool(each, days_before_last(runs)), runs[-1].unpack()
    sizes = now.newest_sizes() if len(runs) > 1 else sizes_of(newest)
    verdict = judge_sizes(sizes, newest, limits, _repeated_opinion(runs))
    excess_db = float(now.excess_db(limits)[0])

    hold = min(_holds(each, limits), key=lambda hold: WORST_FIRST.index(hold.state))
    if WORST_FIRST.index(hold.state) < WORST_FIRST.index(verdict.state):
        verdict, sizes = _held(hold, runs[hold.run], verdict, limits)
        excess_db = max(excess_db, float(each.excess_db(limits)[hold.run]))
    elif verdict.state == "ok" and (alone := runs[-1].judge(limits)).state == "watch":
        verdict = verdict.noting(f"Earlier runs outweigh the newest, which alone says: {alone.reasons[0]}")
    return Combined(verdict, sizes, each, now, (hold.state, hold.run) == ("action", _NEWEST), excess_db)


def with_wheelset(verdict: Verdict, estimates: Sequence[WheelsetMeasurement], limits: Limits) -> Verdict:
    """Raise a wheel to `watch` if at least half the estimates of its axle's diameter difference ask it."""
    judged = [judge_wheelset(estimate, limits) for estimate in estimates]
    asking = [wheelset for wheelset in judged if wheelset.state == "watch"]
    if asking and 2 * len(asking) >= len(judged):
        return verdict.raised("watch", asking[-1].reasons[0])
    return verdict


def _repeated_opinion(runs: Sequence[PackedRun]) -> Opinion | None:
    """A classifier's latest finding, if it made one in at least half the last runs."""
    opinions = [run.opinion for run in runs[-_OPINION_RUNS:]]
    faulty = [opinion for opinion in opinions if opinion and opinion.is_fault]
    return faulty[-1] if 2 * len(faulty) >= len(opinions) else None


def _holds(each: Levels, limits: Limits) -> Iterator[_Hold]:
    past_watch, past_action = _sure_findings(each, limits)
    watch, action = np.any([past_watch, past_action], axis=2)
    newest = "Earlier runs showed less, but this is the newest: gauge the wheel or record again."
    is_suspect = watch[-1] or each.excess_db(limits)[-1] >= 0
    yield _Hold("action" if action[-1] else "watch" if is_suspect else "ok", _NEWEST, newest)
    not_cleared = "The newest run shows less, but one run does not clear it."
    if action[-3:-1].sum() == 2:
        yield _Hold("action", -2, not_cleared)
    if watch[-2:-1].any():
        yield _Hold("watch", -2, not_cleared)
    # A high order may be out of reach at the speed or rate of all the later runs.
    unseen = np.isnan(each.level[-POOLED_RUNS:]).all(axis=0) & (past_watch.sum(axis=0) >= 2)
    if showing := np.flatnonzero(past_watch[:, unseen].any(axis=1)).tolist():
        yield _Hold("watch", showing[-1], "Later runs were unable to show this: gauge the wheel.")


def _sure_findings(each: Levels, limits: Limits) -> tuple[Bools, Bools]:
    """What is past its watch and its action limit by more than uncertainty and scatter could explain."""
    watch, action = each.limits_db(limits)
    margin = np.hypot(each.uncertainty, _SURE_MARGIN_DB)
    for kind, columns in each.columns.items():
        if kind.is_unmistakable:
            margin[:, columns] = 0
    least = each.estimates - margin
    return least >= watch, least >= action


def _held(hold: _Hold, run: PackedRun, pooled: Verdict, limits: Limits) -> tuple[Verdict, WheelSizes]:
    alone = run.judge(limits)
    first, *others = alone.reasons
    verdict = Verdict(hold.state, (f"On {run.at:%Y-%m-%d}: {first}", *others, hold.advice))
    if pooled.state == "watch":
        verdict = verdict.noting(f"Over the latest runs: {pooled.reasons[0]}")
    return verdict, sizes_of(alone)
