"""The paper's field test, simulated: what speed does, and which statistics count (§4.2.1, §4.2.2)."""

import numpy as np
from scipy.stats import spearmanr

from axlebox import dsp, learn
from axlebox.arrays import Floats
from axlebox.methods.data.dataset import Dataset
from axlebox.papers.findings import PROTOCOL, UNSEEN, Chart, Finding, Share, series, three_columns
from axlebox.papers.trials import Split, on_sensors, shuffled_splits, tested
from axlebox.papers.wdd.scenarios import THREE_AXLE
from axlebox.papers.wdd.study import SENSOR_SETS, TEST_SHARE, DiameterStudy
from axlebox.recording import KMH

_SPANS, _POINTS = 14, 70
_FOLLOWED = {1: "rises", 2: "rises", 13: "rises", 14: "rises", 7: "hardly changes", 8: "hardly changes"}
_COUNTS = (2, 4, 8, 13, 18, 19, 27, 54)
_PUBLISHED_BEST = {"lateral": (18, 0.9337), "vertical": (19, 0.9174), "both": (8, 0.9515)}
_SELECTION_TRIALS = 2


def statistics_along_the_run(study: DiameterStudy) -> Finding:
    journeys, fleet = study.journeys, study.unseen_split(THREE_AXLE)[1]

    def chart(title: str, unit: str, values: Floats) -> Chart:
        lines = []
        for label, windows in zip(journeys.label_names, journeys.by_recording(), strict=True):
            parts = np.array_split(np.arange(len(windows)), min(_POINTS, len(windows)))
            lines.append(
                series(
                    label,
                    [part.mean() for part in parts],
                    [np.median(values[windows[part]]) for part in parts],
                )
            )
        return Chart(title=title, x_title="Window", y_title=unit, series=tuple(lines))

    def against_speed(dataset: Dataset, number: int) -> str:
        found = (
            spearmanr(dataset.features[:, sensor, number - 1], dataset.conditions[:, -1])[0]
            for sensor in (0, 1)
        )
        return ", ".join(f"{value:+.2f}" for value in found)

    names = {
        number: f"F{number}, {dsp.STATISTIC_NAMES[number - 1].replace('_', ' ')}" for number in _FOLLOWED
    }
    rows = [
        (names[number], published, against_speed(journeys, number), against_speed(fleet, number))
        for number, published in _FOLLOWED.items()
    ]
    return Finding(
        title="Statistics along the run",
        source="Figs 8b and S3",
        method=(
            "Three wagons with 0.8, 2.1 and 4 mm go from standstill to 75 km/h and back. Each has its own "
            "load, wear and track, as real ones would. The plots show running medians of the lateral "
            "sensor."
        ),
        exhibits=(
            three_columns(
                ("Statistic",),
                rows,
                title="Rank correlation with speed: lateral, vertical",
                caption="The unseen wagons run at 50 to 90 km/h.",
            ),
            chart("Speed", "km/h", journeys.conditions[:, -1] / KMH),
            *(chart(name, "Median", journeys.features[:, 0, number - 1]) for number, name in names.items()),
        ),
    )


def error_against_speed(study: DiameterStudy) -> Finding:
    journeys, method = study.journeys, study.method()
    spans = [
        np.concatenate(parts)
        for parts in zip(*(np.array_split(at, _SPANS) for at in journeys.by_recording()), strict=True)
    ]
    middles = (np.arange(_SPANS) + 0.5) * len(journeys) / 3 / _SPANS
    errors = {}
    for name, sensors in SENSOR_SETS.items():
        data = on_sensors(journeys, sensors)
        splits = [shuffled_splits(data.subset(span), 1, max(TEST_SHARE, 3 / len(span)))[0] for span in spans]
        protocol = study.workspace.map(lambda split: 1 - tested(method, split).window_accuracy, splits)
        from_fleet = tested(method, (study.trial_splits(name)[1][0][0], data))
        wrong = from_fleet.window_probabilities.argmax(axis=1) != data.labels
        errors[name] = np.array([protocol, [wrong[span].mean() for span in spans]])
    rows = [
        (
            name.capitalize(),
            Share(value=0.0761) if name == "both" else None,
            *(Share(value=each.min()) for each in found),
        )
        for name, found in errors.items()
    ]
    charts = [
        Chart(
            title=title,
            x_title="Window",
            y_title="Windows wrong [%]",
            series=tuple(series(name, middles, 100 * found[column]) for name, found in errors.items()),
            style="marked lines",
        )
        for column, title in enumerate((PROTOCOL, UNSEEN))
    ]
    return Finding(
        title="Error against speed",
        source="Fig. 9",
        method=(
            f"The run is cut into {_SPANS} spans; the wagons speed up in the first two and brake in the "
            "last two. By the paper's protocol each span is shuffled and 10% of it held out. For the last "
            "column the model learns from other wagons. Chance is 67% wrong."
        ),
        exhibits=(
            three_columns(
                ("Sensors",),
                rows,
                title="Lowest error of any span",
                caption="Picking the best span flatters every column.",
            ),
            *charts,
        ),
    )


def feature_selection(study: DiameterStudy) -> Finding:
    def accuracy(count: int, splits: list[Split]) -> float:
        method = study.method(select=count)
        return float(
            np.mean(
                [
                    tested(method, split, seed).window_accuracy
                    for seed, split in enumerate(splits[:_SELECTION_TRIALS])
                ]
            )
        )

    curves, rows = {}, []
    for name, sensors in SENSOR_SETS.items():
        counts = [count for count in _COUNTS if count <= len(sensors) * len(dsp.STATISTIC_NAMES)]
        work = [(count, splits) for splits in study.trial_splits(name) for count in counts]
        curves[name] = counts, np.reshape(study.workspace.map(lambda item: accuracy(*item), work), (2, -1))
        count, published = _PUBLISHED_BEST[name]
        rows.append(
            (
                name.capitalize(),
                count,
                Share(value=published),
                *(Share(value=each[counts.index(count)]) for each in curves[name][1]),
            )
        )
    numbers = [f"F{number}" for number in range(1, len(dsp.STATISTIC_NAMES) + 1)]
    rankings, charts = [], []
    for column, (title, splits) in enumerate(zip((PROTOCOL, UNSEEN), study.trial_splits(), strict=True)):
        train = splits[0][0]
        scores = learn.ReliefF().fit(train.rows, train.labels).scores_.reshape(2, -1)
        bars = tuple(series(name, numbers, row) for name, row in zip(SENSOR_SETS, scores, strict=False))
        rankings.append(
            Chart(title=title, x_title="Statistic", y_title="ReliefF score", series=bars, style="bars")
        )
        lines = tuple(series(name, counts, 100 * found[column]) for name, (counts, found) in curves.items())
        charts.append(
            Chart(
                title=title,
                x_title="Statistics kept",
                y_title="Windows right [%]",
                series=lines,
                style="marked lines",
            )
        )
    return Finding(
        title="Which statistics count",
        source="Fig. 10",
        method=(
            "ReliefF ranks the pairs of sensor and statistic on the training windows alone. Each point is "
            f"a mean of {_SELECTION_TRIALS} trials."
        ),
        exhibits=(three_columns(("Sensors", "Statistics kept"), rows), *rankings, *charts),
    )
