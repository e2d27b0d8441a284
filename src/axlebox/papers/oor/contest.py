"""The task itself: which way of telling the three states apart does best on unseen runs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from axlebox.diagnosis import diagnose
from axlebox.methods import load_model
from axlebox.methods.fitting.scoring import Score
from axlebox.papers.charts import against, chart
from axlebox.papers.findings import Cell, Confusion, Finding, Share, Table, unseen_only
from axlebox.papers.oor.shipped import MODEL_NAME
from axlebox.papers.oor.study import SAMPLE_POINTS, STATES, TRAINING_S, OutOfRoundStudy
from axlebox.papers.trials import Collection, contender, tested
from axlebox.recording import Recording

_DEFAULTS = (
    "kpca-dbn",
    "kpca-dbn-no-pretraining",
    "sae-mkl",
    "sae-mkl-no-pretraining",
    "svm",
    "logistic",
    "orders",
    "rms",
    "speed",
)
# The gauge's level [dB] is sorted at the middle of the gaps between the classes, where a classifier would.
_GAUGE_BOUNDS_DB = (20.0, 35.0)
_TRAINING_SAMPLES, _TEST_SAMPLES = 1, 8  # From each run, for the paper's preset.
_HEADLINED = ("kpca-dbn,", "sae-mkl,")
_SWEEP_DB, _SWEEP_RUNS = (-10.0, 0.0, 10.0, 30.0), 45


def unseen_runs(study: OutOfRoundStudy) -> Finding:
    train, test = study.training_runs, study.test_runs
    scores = _scores(study)
    rows = [(name, Share.of_recordings(score)) for name, score in scores.items()]
    return Finding(
        title="Out-of-round wheels on unseen runs and track",
        source="Beyond the paper",
        method=(
            f"Methods learn from {len(train.labels)} runs of {TRAINING_S} s and label {len(test.labels)} others of "
            f"{study.size.test_s:g} s, at a signal-to-noise ratio of 0 to 5 dB on each of four boxes. Speed (15 to 90 "
            "km/h), load, wheel diameter, track form, pads and rail roughness are drawn blind to the label. One wheel "
            "is normal, or has a polygon of order 5 to 20: incipient at 0.03 to 0.07 mm, serious at 0.09 to 0.2 mm. "
            "These amplitudes are ours, and are no maintenance limits. The published 91.4% is on measured data, and "
            "cannot be compared with these figures."
        ),
        headlines=tuple(_headline(study, name, share) for name, share in rows if name.startswith(_HEADLINED)),
        exhibits=(
            Table(
                columns=("Method", "Recordings right"),
                rows=tuple(sorted(rows, key=lambda row: -row[1].value)),
                caption="With 95% intervals; chance is 33%.",
            ),
            *(
                Confusion(title=name, labels=scores[name].dataset.label_names, counts=scores[name].confusion)
                for name in ("kpca-dbn, default", "kpca-dbn, paper")
            ),
        ),
    )


def shipped_model_and_gauge(study: OutOfRoundStudy) -> Finding:
    judges, cases = _untrained_judges(), study.test_cases[:_SWEEP_RUNS]
    rows = [(name, _accuracy(study.test_runs, judge)) for name, judge in judges.items()]
    noisier = [study.runs(cases, (ratio, ratio)) for ratio in _SWEEP_DB]
    percents = [[100 * _accuracy(runs, judge).value for runs in noisier] for judge in judges.values()]
    sweep = chart(
        f"Accuracy against noise, first {len(cases)} runs",
        ("Signal-to-noise ratio [dB]", "Recordings right [%]"),
        against(_SWEEP_DB, judges, percents),
        style="marked lines",
    )
    return Finding(
        title="The shipped model and the gauge",
        source="Beyond the paper",
        method=(
            "The same unseen runs, from the two boxes of one axle. The shipped model learnt from other runs, in which "
            "any wheel may be faulty. The gauge learns nothing: its highest significant order is incipient from "
            f"{_GAUGE_BOUNDS_DB[0]:g} dB and serious from {_GAUGE_BOUNDS_DB[1]:g} dB. No answer counts as wrong."
        ),
        headlines=tuple(_headline(study, *row) for row in rows),
        exhibits=(Table(columns=("Judge", "Recordings right at 0 to 5 dB"), rows=rows), sweep),
    )


def _scores(study: OutOfRoundStudy) -> dict[str, Score]:
    train, test = study.training_runs, study.test_runs
    scores = {}
    for name in _DEFAULTS:
        method = train.suited(contender(name, "default"))
        scores[f"{name}, default"] = tested(method, (train.described(method), test.described(method)))
    paper = study.paper_method()
    known = train.changed(partial(_opening, samples=_TRAINING_SAMPLES)).described(paper)
    unseen = test.changed(partial(_opening, samples=_TEST_SAMPLES)).described(paper)
    return scores | {"kpca-dbn, paper": tested(paper, (known, unseen))}


def _headline(study: OutOfRoundStudy, name: str, share: Share) -> tuple[Cell, ...]:
    return unseen_only(f"Recordings of {study.size.test_s:g} s: {name}", share)


def _untrained_judges() -> dict[str, Callable[[Recording], str | None]]:
    model = load_model(MODEL_NAME)

    def shipped(recording: Recording) -> str | None:
        prediction = model.predict(recording)
        return prediction.label if prediction.in_range else None

    return {"shipped model": shipped, "gauge of axlebox diagnose": _gauged}


def _gauged(recording: Recording) -> str | None:
    diagnosis = diagnose(recording.pick("1L_z", "1R_z"))
    if not (orders := diagnosis.wheels[0].orders):
        return None
    judged = orders[diagnosis.limits.lowest_order - 1 :]
    levels = [order.level_db or 0.0 for order in judged if order.significant]
    return STATES[int(np.searchsorted(_GAUGE_BOUNDS_DB, max(levels, default=0.0)))]


def _accuracy(runs: Collection, judge: Callable[[Recording], str | None]) -> Share:
    return Share.of_answers(runs.labels, runs.map(judge))


def _opening(recording: Recording, samples: int) -> Recording:
    return recording.cut(0, samples * SAMPLE_POINTS)
