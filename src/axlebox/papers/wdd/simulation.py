"""The paper's own simulation: five differences in one running condition (§4.1)."""

import numpy as np
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from axlebox.arrays import Floats, Ints
from axlebox.learn.layers import Scale, Sigmoid, run_layers
from axlebox.methods.data.dataset import Dataset
from axlebox.methods.data.splits import shuffled_folds
from axlebox.methods.fitting.scoring import Score, cross_validate
from axlebox.papers.findings import Chart, Confusion, Finding, Share, Table, series, three_columns
from axlebox.papers.trials import Split, drawn, on_sensors, tested
from axlebox.papers.wdd.scenarios import FIVE_AXLE, FIVE_MM
from axlebox.papers.wdd.study import SENSOR_SETS, DiameterStudy, millimetres

_PLOTTED_SAMPLES = 2000
_CONTACT_EDGES_MM = np.arange(-42.0, 41.0, 2.0)
_PROTOCOLS = ("paper's protocol", "unseen")


def traces(study: DiameterStudy) -> Finding:
    signals = np.array([run.recording.samples for run in study.paper_runs])
    fleet = study.fleet(FIVE_AXLE)
    levels = np.array(study.workspace.map(lambda load: load().samples.std(axis=1), fleet.loaders))
    fleet_mm = np.array([millimetres(label) for label in fleet.labels])
    charts, rows = [], []
    for sensor, (name, published) in enumerate({"Lateral": "grows", "Vertical": "changes little"}.items()):
        shown = signals[:, sensor, :_PLOTTED_SAMPLES]
        stacked = shown + 8 * shown.std() * np.arange(len(shown))[:, None]
        time_s = np.arange(shown.shape[1]) / study.paper_runs[0].recording.rate_hz
        lines = tuple(series(f"{mm:g} mm", time_s, row) for mm, row in zip(FIVE_MM, stacked, strict=True))
        charts.append(
            Chart(title=name, x_title="Time [s]", y_title="Acceleration, stacked [m/s²]", series=lines)
        )
        medians = [np.median(levels[fleet_mm == mm, sensor]) for mm in FIVE_MM]
        rows.append((name, published, _listed(signals[:, sensor].std(axis=1)), _listed(medians)))
    return Finding(
        title="Axle-box accelerations",
        source="Fig. 3",
        method=(
            "An empty wagon runs at 80 km/h on straight class 5 track. The leading wheelset's right wheel is smaller "
            "by 0 to 4 mm, and its box is measured. Each run has its own stretch of track."
        ),
        exhibits=(
            *charts,
            three_columns(
                ("Sensor",),
                rows,
                title="RMS [m/s²] at 0, 1, 2, 3 and 4 mm",
                caption="The last column has the medians of a fleet in varied conditions.",
            ),
        ),
    )


def contact_positions(study: DiameterStudy) -> Finding:
    centres = (_CONTACT_EDGES_MM[1:] + _CONTACT_EDGES_MM[:-1]) / 2
    charts, rows = [], []
    for trace, name, published in (
        ("1R_contact", "Right, small wheel", "towards the flange"),
        ("1L_contact", "Left, large wheel", "away from it"),
    ):
        places_mm = [1e3 * run.traces[trace] for run in study.paper_runs]
        shares = [100 * np.histogram(place, _CONTACT_EDGES_MM)[0] / len(place) for place in places_mm]
        lines = tuple(series(f"{mm:g} mm", centres, share) for mm, share in zip(FIVE_MM, shares, strict=True))
        charts.append(
            Chart(
                title=name,
                x_title="Contact, from the tape circle [mm]",
                y_title="Share of the time [%]",
                series=lines,
            )
        )
        rows.append((name, published, _listed([place.mean() for place in places_mm])))
    return Finding(
        title="Where the wheels touch",
        source="Fig. 4",
        method="The same runs. The flange is at about -35 mm.",
        exhibits=(
            *charts,
            Table(
                title="Mean contact position [mm] at 0, 1, 2, 3 and 4 mm",
                columns=("Wheel", "Published", "Ours"),
                rows=tuple(rows),
            ),
        ),
    )


def embedding_by_sensor(study: DiameterStudy) -> Finding:
    views = {}
    for name, sensors in SENSOR_SETS.items():
        splits = [
            (on_sensors(train, sensors), on_sensors(shown, sensors))
            for train, shown in _embedding_splits(study)
        ]
        views[name] = [(_stages(study, split)["Second layer"], split[1]) for split in splits]
    return _embeddings(study, "Codes of each sensor", "Fig. 5", views, {"both": "separates best"})


def embedding_by_layer(study: DiameterStudy) -> Finding:
    stages = [(_stages(study, split), split[1]) for split in _embedding_splits(study)]
    views = {name: [(found[name], shown) for found, shown in stages] for name in stages[0][0]}
    return _embeddings(
        study, "Codes of each layer", "Fig. 6", views, {"Statistics": "disordered", "Output": "clearly apart"}
    )


def five_classes(study: DiameterStudy) -> Finding:
    method, paper_data = study.method(), study.five_classes
    scores = {
        "Paper's protocol": cross_validate(method, paper_data, shuffled_folds(paper_data, seed=0)),
        "Unseen track, same condition": tested(
            method, _thinned(study, study.unseen_split(FIVE_AXLE, varied=False))
        ),
        "Unseen wagons and track": tested(method, _thinned(study, study.unseen_split(FIVE_AXLE))),
    }
    protocol, _, unseen = scores.values()
    rows = [
        (name, len(score.dataset), Share(value=score.window_accuracy), round(_window_error_mm(score), 2))
        for name, score in scores.items()
    ]
    headline = (
        "Five classes, windows: sae-mkl, paper",
        Share(value=0.973),
        *(Share(value=score.window_accuracy) for score in (protocol, unseen)),
    )
    return Finding(
        title="Five classes",
        source="Fig. 7",
        method=(
            "By the paper's protocol, each of 365 overlapping windows is held out once, in ten shuffled folds. The "
            "other two tests hold out whole runs. Chance is 20%."
        ),
        headlines=(headline,),
        exhibits=(
            three_columns(("Task",), [headline]),
            Table(columns=("Test", "Windows", "Right", "Mean error [mm]"), rows=tuple(rows)),
            *(
                Confusion(title=name, labels=score.dataset.label_names, counts=score.window_confusion)
                for name, score in scores.items()
            ),
        ),
    )


def _thinned(study: DiameterStudy, split: Split) -> Split:
    return drawn(split[0], study.size.windows, 0), drawn(split[1], 5 * study.size.windows, 0)


def _window_error_mm(score: Score) -> float:
    values = np.array([millimetres(label) for label in score.dataset.label_names])
    return float(
        np.abs(values[score.window_probabilities.argmax(axis=1)] - values[score.dataset.labels]).mean()
    )


def _embedding_splits(study: DiameterStudy) -> list[Split]:
    """The windows to learn from and to plot. The paper plots those that it learnt from."""
    count = min(len(study.five_classes), study.size.windows)
    own = drawn(study.five_classes, count, 0)
    known, unseen = study.unseen_split(FIVE_AXLE)
    return [(own, own), (drawn(known, study.size.windows, 0), drawn(unseen, count, 0))]


def _stages(study: DiameterStudy, split: Split) -> dict[str, Floats]:
    train, shown = split
    layers = study.method().fit(train).layers
    first, second = (index + 1 for index, layer in enumerate(layers) if isinstance(layer, Sigmoid))
    depths = {"First layer": first, "Second layer": second, "Output": len(layers)}
    return {"Statistics": shown.rows} | {
        name: run_layers(layers[:depth], shown.rows) for name, depth in depths.items()
    }


def _embeddings(
    study: DiameterStudy,
    title: str,
    source: str,
    views: dict[str, list[tuple[Floats, Dataset]]],
    published: dict[str, str],
) -> Finding:
    def drawn_flat(view: tuple[str, Floats, Dataset]) -> tuple[Chart, Share]:
        name, rows, shown = view
        rows = Scale.standardising(rows)(rows)
        x, y = (
            TSNE(
                perplexity=min(30, len(rows) / 4),
                max_iter=250 + round(200 * study.size.effort),
                random_state=0,
            )
            .fit_transform(rows)
            .T
        )
        points = tuple(
            series(label, x[shown.labels == k], y[shown.labels == k])
            for k, label in enumerate(shown.label_names)
        )
        return Chart(
            title=name, x_title="t-SNE 1", y_title="t-SNE 2", series=points, style="points"
        ), _kinship(rows, shown.labels)

    work = [
        (f"{name.capitalize()}, {protocol}", *view)
        for name, pair in views.items()
        for protocol, view in zip(_PROTOCOLS, pair, strict=True)
    ]
    charts, shares = zip(*study.workspace.map(drawn_flat, work), strict=True)
    rows = [
        (name.capitalize(), published.get(name), *shares[2 * number : 2 * number + 2])
        for number, name in enumerate(views)
    ]
    return Finding(
        title=title,
        source=source,
        method=(
            "On the left, as in the paper, are the windows that the model learnt from: clusters there are no evidence. "
            "On the right are windows of unseen wagons. The network 27-20-10-5 has two hidden layers."
        ),
        exhibits=(
            three_columns(
                ("Codes",),
                rows,
                title="Share of a window's five nearest neighbours with its label",
                caption="Chance is 20%, but windows of one run also resemble each other.",
            ),
            *charts,
        ),
    )


def _kinship(rows: Floats, labels: Ints) -> Share:
    neighbours = NearestNeighbors(n_neighbors=5).fit(rows).kneighbors(return_distance=False)
    return Share(value=np.mean(labels[neighbours] == labels[:, None]))


def _listed(values: Floats | list) -> str:
    return ", ".join(f"{value:.1f}" for value in values)
