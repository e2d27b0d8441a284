"""The diameter-difference model on unseen simulated runs, as the Markdown tables of its manual page."""

import functools
import sys
from typing import NamedTuple

import numpy as np

from axlebox.diagnosis import judge_wheelset
from axlebox.diagnosis.diameter import Gauged, adapt_difference_model, estimate_differences, summarise_run
from axlebox.methods.fitting.scoring import wilson_interval
from axlebox.papers.diameter_model.runs import CHANNELS, record
from axlebox.simulate import Accelerometer
from axlebox.simulate.seeds import random_stream
from benchmarks.accuracy import diameter_cases as cases
from benchmarks.accuracy.simulator import table

FRONT, REAR = (1, 2), (3, 4)
LAYOUTS = {
    "bogie, 8 sensors": lambda axles, axle: [name for name in CHANNELS if int(name[0]) in axles],
    "axle, 4 sensors": lambda axles, axle: [name for name in CHANNELS if int(name[0]) == axle],
    "one box, 2 sensors": lambda axles, axle: [f"{axle}R_y", f"{axle}R_z"],
}
BOGIE, AXLE, BOX = LAYOUTS
OFFERED_RUNS = 12


class Outcome(NamedTuple):
    truth: float
    estimate: float
    low: float
    high: float
    watch: bool


def sound_sensor(name, rng):
    return Accelerometer()


def badly_mounted(name, rng):
    """Tilted by up to 5°, out in gain by up to 30%, biased, reading gravity, and one time in three backwards."""
    gain = rng.uniform(0.7, 1.3) * rng.choice((1, 1, -1))
    return Accelerometer(tilt_deg=rng.uniform(-5, 5), gain=gain, bias=rng.normal(), senses_gravity=True)


def judge(summaries, vehicle, truths, model=None):
    found = estimate_differences(summaries, vehicle, model)
    outcomes = {}
    for one in found:
        values = (one.diameter_difference_mm, *one.interval_mm) if one.interval_mm else (np.nan,) * 3
        watch = judge_wheelset(one, vehicle.limits).state == "watch"
        outcomes[one.axle] = Outcome(truths.get(one.axle, 0), *values, watch)
    return outcomes


def recording_of(scenario, motion, names, sensor=sound_sensor):
    rng = random_stream(scenario.seed, "mounting")
    return record(scenario, motion, {name: sensor(name, rng) for name in names})


def rear_fault(scenario):
    return 3 + scenario.seed % 2


def beside_rear_fault(scenario):
    return 4 - scenario.seed % 2


@functools.cache
def outcomes(kind, axle, layout=BOGIE, sensor=sound_sensor, seconds=cases.RUN_S):
    """Columns of `Outcome` for one axle of each run, and its scenarios. `axle` may depend on the scenario."""
    rows, scenarios = [], []
    for scenario, motion in cases.runs(kind):
        number = axle(scenario) if callable(axle) else axle
        names = LAYOUTS[layout](FRONT if number in FRONT else REAR, number)
        recording = recording_of(scenario, motion[:, : round(seconds * scenario.rate_hz)], names, sensor)
        rows.append(judge(summarise_run([recording], cases.WAGON), cases.WAGON, scenario.wdd_mm)[number])
        scenarios.append(scenario)
    return Outcome(*map(np.array, zip(*rows, strict=True))), scenarios


def joined(*parts):
    return Outcome(*map(np.concatenate, zip(*parts, strict=True)))


def chosen(found, rows):
    return Outcome(*(column[rows] for column in found))


def share(hits):
    low, high = wilson_interval(hits.mean(), len(hits))
    return f"{hits.mean():.1%} ({100 * low:.0f}-{100 * high:.0f}) of {len(hits)}"


def accuracy(found, classes):
    """The nearest class. An abstention counts as wrong."""
    nearest = np.array(classes)[np.abs(found.estimate[:, None] - classes).argmin(axis=1)]
    return share((nearest == found.truth) & np.isfinite(found.estimate))


def error(found):
    errors = np.abs(found.estimate - found.truth)[np.isfinite(found.estimate)]
    return f"{errors.mean():.2f} ± {1.96 * errors.std() / np.sqrt(len(errors)):.2f}"


def in_millimetres(found):
    answered = chosen(found, np.isfinite(found.estimate))
    covered = (answered.low <= answered.truth) & (answered.truth <= answered.high)
    half_width = np.mean(answered.high - answered.low) / 2
    return error(found), share(covered), f"±{half_width:.2f}", str(len(found.truth) - len(answered.truth))


MILLIMETRES = "mean error [mm]", "interval covers", "interval [mm]", "abstained"


def targets():
    def column(layout):
        five, continuous = (
            outcomes(cases.service, 1, layout)[0],
            outcomes(cases.service, rear_fault, layout)[0],
        )
        sound = joined(
            chosen(five, five.truth == 0),
            *(outcomes(kind, 1, layout)[0] for kind in (cases.curves, cases.polygons)),
        )
        return (
            accuracy(five, cases.FIVE_CLASSES),
            accuracy(outcomes(cases.paper, 1, layout)[0], cases.FIVE_CLASSES),
            accuracy(outcomes(cases.neighbours, 1, layout)[0], cases.THREE_CLASSES),
            accuracy(outcomes(cases.paper, 3, layout)[0], cases.THREE_CLASSES),
            *in_millimetres(continuous),
            error(outcomes(cases.paper, 1, layout)[0]),
            share(sound.watch),
            share(outcomes(cases.neighbours, beside_rear_fault, layout)[0].watch),
            share(continuous.watch[np.abs(continuous.truth) >= 2]),
        )

    names = (
        *("five classes", "five classes, one condition", "three classes", "three classes, one condition"),
        *MILLIMETRES,
        "mean error, one condition [mm]",
        *("sound raised to watch", "sound beside a fault raised to watch", "2 mm or more raised to watch"),
    )
    table("Targets", ("", *LAYOUTS), zip(names, *map(column, LAYOUTS), strict=True))


def lengths():
    rows = [
        (str(seconds), *in_millimetres(outcomes(cases.service, rear_fault, seconds=seconds)[0]))
        for seconds in (20, 40, 60)
    ]
    rows.append((str(cases.RUN_S), *in_millimetres(outcomes(cases.service, rear_fault, BOGIE)[0])))
    table("Run length", ("seconds", *MILLIMETRES), rows)


def conditions():
    found, scenarios = outcomes(cases.service, rear_fault, BOGIE)
    splits = {
        "axle load under 120 kN": lambda s: s.vehicle.wheelset.axle_load < 120e3,
        "friction under 0.35": lambda s: s.vehicle.car.rail_friction < 0.35,
        "wear under 0.5": lambda s: s.vehicle.car.wheel_wear < 0.5,
        "under 70 km/h": lambda s: np.mean([speed for _, speed in s.speed_profile]) < 70,
        "class 6 track": lambda s: s.track.fra_class == 6,
        "leading axle": lambda s: rear_fault(s) == 3,
    }
    masks = {name: np.array([test(scenario) for scenario in scenarios]) for name, test in splits.items()}
    rows = [(name, error(chosen(found, mask)), error(chosen(found, ~mask))) for name, mask in masks.items()]
    table("Mean error by condition [mm]", ("condition", "where it holds", "where it does not"), rows)


def nuisances():
    trials = {
        "ordinary service": (
            outcomes(cases.service, rear_fault, BOGIE),
            outcomes(cases.service, beside_rear_fault),
        ),
        "curves": (outcomes(cases.curves, 3), outcomes(cases.curves, 1, BOGIE)),
        "polygon or flat": (outcomes(cases.polygons, 3), outcomes(cases.polygons, 1, BOGIE)),
        "neighbour's fault": (outcomes(cases.neighbours, beside_rear_fault, BOGIE),) * 2,
        **{
            f"bad mounting, {layout}": tuple(
                outcomes(cases.neighbours, axle, layout, badly_mounted)
                for axle in (rear_fault, beside_rear_fault)
            )
            for layout in (BOGIE, BOX)
        },
    }
    rows = [
        (name, *in_millimetres(any_size[0]), share(sound[0].watch))
        for name, (any_size, sound) in trials.items()
    ]
    table("What might pass for a difference", ("", *MILLIMETRES, "sound raised to watch"), rows)


def adaptation():
    """The first runs offer gauged wheelsets, in three draws of each number. The rest judge."""
    runs = [(run[0], recording_of(*run, CHANNELS)) for run in cases.runs(cases.other_wagon)]
    offered = runs[:OFFERED_RUNS]
    # Adapting leaves the network alone, so one summary serves every model.
    tests = [
        (scenario, summarise_run([recording], cases.WAGON)) for scenario, recording in runs[OFFERED_RUNS:]
    ]

    def judged(vehicle, models):
        found = (judge(seen, vehicle, scenario.wdd_mm, model) for model in models for scenario, seen in tests)
        rows = [outcome for run in found for outcome in run.values()]
        return in_millimetres(Outcome(*map(np.array, zip(*rows, strict=True))))

    def adapted(count, draw):
        gauged = [
            # A depot's gauge reads to about a tenth of a millimetre.
            Gauged(recording, axle, difference + random_stream(scenario.seed, "gauge", axle).normal(0, 0.1))
            for index in np.random.default_rng(draw).permutation(OFFERED_RUNS)[: count // 4]
            for scenario, recording in [offered[index]]
            for axle, difference in scenario.wdd_mm.items()
        ]
        return adapt_difference_model(gauged, cases.OTHER_WAGON).model

    rows = [("0", *judged(cases.WAGON, [None]))]
    for count in (4, 8, 16, 32):
        rows.append((str(count), *judged(cases.OTHER_WAGON, [adapted(count, draw) for draw in range(3)])))
    table("Another wagon", ("gauged wheelsets", *MILLIMETRES), rows)


if __name__ == "__main__":
    for section in (targets, lengths, conditions, nuisances, adaptation):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
