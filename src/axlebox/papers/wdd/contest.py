"""The task itself: whole recordings of unseen wagons, with everything that Axlebox has."""

from itertools import product

from axlebox.methods.scoring import cross_validate
from axlebox.methods.splits import group_folds
from axlebox.papers.findings import Cell, Finding, Share, Table
from axlebox.papers.trials import Collection, contender
from axlebox.papers.wdd.scenarios import FIVE_AXLE, THREE_AXLE
from axlebox.papers.wdd.study import BOTH_BOXES, ONE_BOX, DiameterStudy

_TASKS = {"Five classes": FIVE_AXLE, "Three classes": THREE_AXLE}
_SENSORS = {"one box": ONE_BOX, "both boxes": BOTH_BOXES}
_DEFAULTS = ("sae-mkl", "kpca-dbn", "logistic", "orders", "rms", "speed")
_FOLDS = 5
_MOST_WINDOWS = 15_000  # Of the paper's short windows, a hundred a run are plenty for a vote.


def varied_conditions(study: DiameterStudy) -> Finding:
    table = _contest(study, varied=True)
    headlines = [
        (f"{column}, recordings: {row[0]}", None, None, row[number])
        for number, column in enumerate(table.columns)
        for row in table.rows
        if column.endswith("both boxes") and str(row[0]).startswith(("sae-mkl, default", "shipped"))
    ]
    return Finding(
        title="Whole recordings, varied conditions",
        source="Beyond the paper",
        method=(
            f"{len(study.fleet(FIVE_AXLE).labels)} runs of {study.size.fleet_s:g} s, each with fresh track "
            "and its own speed (50 to 90 km/h), load, friction and wear, drawn blind to the label. Whole "
            f"runs are held out, in up to {_FOLDS} folds. A box has a lateral and a vertical sensor; the "
            "paper has one box."
        ),
        headlines=tuple(headlines),
        exhibits=(table,),
    )


def single_condition(study: DiameterStudy) -> Finding:
    return Finding(
        title="Whole recordings, the paper's one condition",
        source="Beyond the paper",
        method=(
            f"{len(study.fleet(FIVE_AXLE, varied=False).labels)} runs of {study.size.single_s:g} s of the "
            "empty wagon at 80 km/h, each on fresh class 5 track."
        ),
        exhibits=(_contest(study, varied=False),),
    )


def _contest(study: DiameterStudy, *, varied: bool) -> Table:
    fleets = {
        f"{task}, {boxes}": study.fleet(_TASKS[task], _SENSORS[boxes], varied=varied)
        for task, boxes in product(_TASKS, _SENSORS)
    }
    methods = {f"{name}, default": contender(name, "default") for name in _DEFAULTS}
    methods["sae-mkl, paper"] = study.method(max_windows=study.size.windows)

    def scored(fleet: Collection, name: str) -> Cell:
        method = fleet.suited(methods[name])
        dataset = fleet.described(method).thinned(_MOST_WINDOWS)
        return Share.of_recordings(
            cross_validate(method, dataset, group_folds(dataset, folds=_FOLDS, seed=0))
        )

    rows = [(name, *(scored(fleet, name) for fleet in fleets.values())) for name in methods]
    return Table(
        columns=("Method", *fleets),
        rows=tuple(rows),
        caption="Recordings right, with 95% intervals. Chance is 20% and 33%.",
    )
