"""The method against its baselines on the simulated field test (§4.2.3)."""

from dataclasses import replace

import numpy as np

from axlebox.methods.data.dataset import Dataset
from axlebox.methods.data.splits import group_folds, shuffled_folds
from axlebox.methods.fitting.method import Method
from axlebox.papers.findings import PROTOCOL, UNSEEN, Chart, Finding, Roc, Share, series, three_columns
from axlebox.papers.trials import Split, drawn, tested
from axlebox.papers.wdd.study import SENSOR_SETS, DiameterStudy

# Table 4: mean and standard deviation [%] for the lateral sensor, the vertical one, and both.
_PUBLISHED = {
    "cnn": ((86.6, 3.2), (82.0, 5.1), (91.0, 3.7)),
    "sae": ((83.3, 5.3), (81.3, 7.4), (89.2, 3.8)),
    "mkl-svm": ((82.1, 5.7), (80.1, 6.2), (90.2, 4.2)),
    "svm": ((79.8, 5.3), (78.7, 7.0), (85.6, 4.8)),
    "sae-mkl": ((89.0, 2.3), (84.2, 4.5), (95.2, 2.8)),
}
_PUBLISHED_AREAS = (0.961, 0.962, 0.992)
_TRAINING_SHARES, _SIZE_TRIALS = (1 / 30, 0.1, 0.25, 0.5, 1.0), 3
_ABLATIONS: dict[str, tuple[str, dict[str, object]]] = {
    "sae-mkl, as published": ("sae-mkl", {}),
    "sae-mkl, kernel weights fixed at 0.52 and 0.48": ("sae-mkl", {"kernel_weights": (0.52, 0.48)}),
    "sae-mkl-no-pretraining": ("sae-mkl-no-pretraining", {}),
    "sae-mkl-one-kernel": ("sae-mkl-one-kernel", {}),
    "sae-mkl, one autoencoder for both sensors": ("sae-mkl", {"fusion": "inputs"}),
    "logistic": ("logistic", {}),
}


def baselines(study: DiameterStudy) -> Finding:
    rows, means = [], []
    for number, sensors in enumerate(SENSOR_SETS):
        for name, published in _PUBLISHED.items():
            pairs = zip(_tuned(study, name, sensors), study.trial_splits(sensors), strict=True)
            shares = [_over_trials(study, method, splits) for method, splits in pairs]
            shares.insert(0, Share(value=published[number][0] / 100, deviation=published[number][1] / 100))
            rows.append((sensors.capitalize(), name, *shares))
            means.append([100 * share.value for share in shares])
    by_sensors = np.reshape(means, (len(SENSOR_SETS), len(_PUBLISHED), 3))
    charts = [
        Chart(
            title=title,
            x_title="Method",
            y_title="Windows right [%]",
            series=tuple(
                series(name, list(_PUBLISHED), found[:, column])
                for name, found in zip(SENSOR_SETS, by_sensors, strict=True)
            ),
            style="bars",
        )
        for column, title in ((1, PROTOCOL), (2, UNSEEN))
    ]
    return Finding(
        title="Five methods on each sensor and both",
        source="Fig. 11, Table 4",
        method=(
            f"Each of {study.size.trials} trials shuffles {len(study.steady_stretch)} windows of the steady "
            "stretch and holds out 10%. For the last column, as many come from two thirds of a fleet, and "
            "the test windows from the other third. Every method gets four candidate settings, judged "
            "inside the first trial's training windows. One wagon a class lets a method score in the "
            "middle column by recognising the wagon. Chance is 33%."
        ),
        headlines=(("Three classes, windows: sae-mkl, paper", *rows[-1][2:]),),
        exhibits=(
            three_columns(("Sensors", "Method"), rows, caption="The published figures are on measured data."),
            *charts,
        ),
    )


def training_size(study: DiameterStudy) -> Finding:
    sizes = sorted({max(round(share * len(study.trial_splits()[0][0][0])), 9) for share in _TRAINING_SHARES})
    charts, smallest = [], []
    for column, (title, splits) in enumerate(zip((PROTOCOL, UNSEEN), study.trial_splits(), strict=True)):
        shares = {
            name: [
                _over_trials(
                    study,
                    _tuned(study, name, "both")[column],
                    [(drawn(train, size, 0), test) for train, test in splits[:_SIZE_TRIALS]],
                )
                for size in sizes
            ]
            for name in _PUBLISHED
        }
        lines = tuple(
            series(name, sizes, [100 * share.value for share in found]) for name, found in shares.items()
        )
        charts.append(
            Chart(
                title=title,
                x_title="Training windows",
                y_title="Windows right [%]",
                series=lines,
                style="marked lines",
                log_x=True,
            )
        )
        smallest.append({name: found[0] for name, found in shares.items()})
    rows = [
        (name, "leads by more" if name == "sae-mkl" else None, *(each[name] for each in smallest))
        for name in _PUBLISHED
    ]
    return Finding(
        title="Accuracy against training size",
        source="Fig. 12",
        method="Both sensors, with the settings chosen above.",
        exhibits=(*charts, three_columns(("Method",), rows, title=f"With {sizes[0]} training windows")),
    )


def roc_curves(study: DiameterStudy) -> Finding:
    rows, plots = [], []
    for name in _PUBLISHED:
        pairs = zip(_tuned(study, name, "both"), study.trial_splits(), strict=True)
        curves = [tested(method, splits[0]).roc for method, splits in pairs]
        plots += [
            Roc(title=f"{name}, {title}", curves=found)
            for title, found in zip(("paper's protocol", "unseen"), curves, strict=True)
        ]
        for area, *ours in zip(_PUBLISHED_AREAS, *curves, strict=True):
            rows.append(
                (
                    name,
                    ours[0].label,
                    area if name == "sae-mkl" else None,
                    *(round(curve.area, 3) for curve in ours),
                )
            )
    return Finding(
        title="ROC curves",
        source="Fig. S4",
        method="The first trial, with both sensors.",
        exhibits=(three_columns(("Method", "Class"), rows, title="Area under the curve"), *plots),
    )


def ablations(study: DiameterStudy) -> Finding:
    rows: list[tuple] = []
    for title, (name, settings) in _ABLATIONS.items():
        method = study.method(name, **settings)
        published = Share(value=0.952, deviation=0.028) if not rows else None
        rows.append(
            (
                title,
                published,
                *(_over_trials(study, method, splits[:_SIZE_TRIALS]) for splits in study.trial_splits()),
            )
        )
    for title, inputs in {"RMS alone": _level, "Speed alone": _speed}.items():
        method = study.method("logistic")
        narrowed = [
            [(inputs(train), inputs(test)) for train, test in splits[:_SIZE_TRIALS]]
            for splits in study.trial_splits()
        ]
        rows.append((title, None, *(_over_trials(study, method, splits) for splits in narrowed)))
    return Finding(
        title="Ablations and simple baselines",
        source="Not in the paper",
        method=(
            "The first trials again, with both sensors and no tuning. Order amplitudes need longer "
            "windows, and come below."
        ),
        exhibits=(three_columns(("Method",), rows),),
    )


def _level(dataset: Dataset) -> Dataset:
    return replace(dataset, features=np.log(dataset.conditions[:, :2, None]), kinds=np.zeros(1, int))


def _speed(dataset: Dataset) -> Dataset:
    return replace(dataset, features=dataset.conditions[:, -1:, None], kinds=np.zeros(1, int))


def _tuned(study: DiameterStudy, name: str, sensors: str) -> tuple[Method, Method]:
    """The best candidate for each protocol, chosen the way that the protocol tests."""
    if (name, sensors) in study.tuned:
        return study.tuned[name, sensors]
    method = study.method(name)
    (shuffled, _), (grouped, _) = (splits[0] for splits in study.trial_splits(sensors))
    work = [
        (shuffled, shuffled_folds(shuffled, seed=0, folds=3)),
        (grouped, group_folds(grouped, folds=3, seed=0)),
    ]
    first, second = study.workspace.map(lambda item: method.tuned(item[0], held_out=item[1][:1]), work)
    study.tuned[name, sensors] = first, second
    return first, second


def _over_trials(study: DiameterStudy, method: Method, splits: list[Split]) -> Share:
    return Share.over_trials(
        study.workspace.map(
            lambda seed: tested(method, splits[seed], seed).window_accuracy, range(len(splits))
        )
    )
