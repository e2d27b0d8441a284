"""The roundness gauge against simulated truth, and against itself on two measured kilometres.

The gauge was tuned on seeds below 1000. It is told only the preset and its nominal diameter.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np

from axlebox import diagnose, load_vehicle, read
from axlebox.diagnosis.results import Wheel
from axlebox.diagnosis.roundness.outline import level_db
from axlebox.dsp.orders import AngleGrid
from axlebox.simulate import Scenario, read_outline_mm
from axlebox.simulate.wheel_shape import WheelShape
from benchmarks.accuracy.roundness_runs import run, wagon_run

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
LIMITS = load_vehicle("metro").limits
FIRST_SEED, N_RUNS, N_FLEXIBLE, N_WAGONS = 10_000, 336, 63, 90


@dataclass
class Scored:
    scenario: Scenario
    shape: WheelShape
    partner: WheelShape
    found: Wheel
    without_speed: Wheel | None
    integrated_db: np.ndarray

    @property
    def true_db(self):
        return level_db(np.abs(self.shape.orders[1:41]) * 1e6)

    @property
    def true_dominant(self):
        runout_db = 20 * np.log10(2e3 * np.abs(self.shape.orders[1:5]) / LIMITS.runout_mm.watch)
        against_limit = np.r_[runout_db, self.true_db[4:] - LIMITS.order_level_db.watch]
        return int(against_limit.argmax()) + 1, against_limit.max()

    @property
    def is_measured_both_ways(self):
        return bool(self.without_speed.rotation_hz and self.found.rotation_hz)

    def is_past(self, limit):
        return (
            1e3 * self.shape.runout >= getattr(LIMITS.runout_mm, limit)
            or self.true_db[4:].max() >= getattr(LIMITS.order_level_db, limit)
            or any(flat.length_mm >= getattr(LIMITS.flat_length_mm, limit) for flat in self.shape.flats)
        )


def double_integration(recording, truth):
    """The usual shortcut, given the true angle: average by angle and divide by ω²."""
    turns, speed = truth.angle(1) / (2 * np.pi), np.maximum(truth.speed, 1)
    rate = 2 * speed / truth.wheels["1L"].diameter
    centred = recording.samples - recording.samples.mean(axis=1, keepdims=True)
    orders = AngleGrid.of(centred / rate**2 * (speed > 2), turns, 256).by_turn().mean(axis=1)[:, :40]
    return level_db(1e6 * np.abs(orders) / np.arange(1, 41) ** 2)


def score(seed, blind=False, **options):
    recording, truth = run(seed, **options)
    found = diagnose(recording).wheels
    unguided = diagnose(replace(recording, speed=None)).wheels if blind else [None] * len(found)
    shapes = truth.wheels["1L"], truth.wheels["1R"]
    return [
        Scored(truth.scenario, shapes[side], shapes[1 - side], *results)
        for side, results in enumerate(
            zip(found, unguided, double_integration(recording, truth), strict=True)
        )
    ]


def score_all(calls):
    return [wheel for wheels in joblib.Parallel(n_jobs=-1)(calls) for wheel in wheels]


def rms(errors):
    return f"{np.sqrt(np.mean(np.square(errors))):.2f}"


def share(hits):
    return f"{np.mean(hits):.1%} ({int(np.sum(hits))} of {len(hits)})"


def level_row(name, wheels, chosen):
    errors = np.array(
        [
            (order.level_db - true, order.uncertainty_db, plain - true)
            for wheel in wheels
            for order, true, plain in zip(
                wheel.found.orders[:25], wheel.true_db, wheel.integrated_db, strict=False
            )
            if true > 15 and order.level_db is not None and chosen(wheel, order)
        ]
    )
    held = np.mean(np.abs(errors[:, 0]) <= errors[:, 1])
    print(f"| {name} | {len(errors)} | {rms(errors[:, 0])} | {held:.0%} | {rms(errors[:, 2])} |")


def print_levels(wheels, flexible):
    def polygonal(wheel, order):
        return order.significant and order.order >= 3 and not wheel.shape.flats

    print(
        "| orders 1-25 above 15 dB | orders | error [dB RMS] | inside the 90% interval | double integration |"
    )
    print("|---|---|---|---|---|")
    groups = {
        "slab and booted blocks": [wheel for wheel in wheels if wheel.scenario.track.structure != "ballast"],
        "ballast (another structure)": [
            wheel for wheel in wheels if wheel.scenario.track.structure == "ballast"
        ],
        "axle that bends": flexible,
    }
    for name, group in groups.items():
        level_row(f"{name}: significant, from order 3, no flat", group, polygonal)
        level_row(f"{name}: all significant", group, lambda wheel, order: order.significant)
        level_row(f"{name}: all, lost in noise too", group, lambda wheel, order: True)


def print_verdicts(wheels):
    polygonal = [wheel for wheel in wheels if wheel.true_dominant[1] >= 0 and not wheel.shape.flats]
    print(
        "\nDominant order, where one is past its watch limit:",
        share([w.found.dominant_order == w.true_dominant[0] for w in polygonal]),
    )
    blind = [(w.without_speed, w.true_dominant[0]) for w in polygonal]
    print("  with no speed, right:", share([found.dominant_order == true for found, true in blind]))
    print(
        "  with no speed, wrong:", share([found.dominant_order not in (true, None) for found, true in blind])
    )
    rates = [w.without_speed.rotation_hz / w.found.rotation_hz for w in wheels if w.is_measured_both_ways]
    print(
        "  with no speed, a rate over 25% from that found with one:", share(abs(np.log(rates)) > np.log(1.25))
    )
    sound = [wheel for wheel in wheels if not wheel.is_past("watch")]
    for name, group in {
        "Sound wheels": sound,
        "  on corrugation": [wheel for wheel in sound if wheel.scenario.track.corrugation],
        "  with both boxes": [wheel for wheel in sound if len(wheel.scenario.channels) == 2],
    }.items():
        states = np.array([wheel.found.state for wheel in group])
        print(
            f"{name}: flagged {share(np.isin(states, ['watch', 'action']))}, unassessed {share(states == 'unassessed')}"
        )
    print(
        "  with no speed, unassessed:", share([wheel.without_speed.state == "unassessed" for wheel in sound])
    )
    for limit in ("action", "watch"):
        past = [wheel for wheel in wheels if wheel.is_past(limit)]
        print(
            f"Past the {limit} limit yet ok:", share([wheel.found.state == "ok" for wheel in past]), end="; "
        )
        print("with no speed:", share([wheel.without_speed.state == "ok" for wheel in past]))
    measured = [wheel for wheel in wheels if wheel.found.runout_interval_mm]
    held = [
        w.found.runout_interval_mm[0] <= 1e3 * w.shape.runout <= w.found.runout_interval_mm[1]
        for w in measured
    ]
    print("Run-out inside its 90% interval:", share(held))


def print_flats(wheels):
    counted, ratios = [], []
    for wheel in (wheel for wheel in wheels if wheel.shape.flats):
        true, found = (
            sorted(flat.length_mm for flat in flats) for flats in (wheel.shape.flats, wheel.found.flats)
        )
        counted += [len(found) == len(true)] * len(true)
        ratios += list(np.divide(found, true)) if len(found) == len(true) else []
    print("Flats from 20 mm found, each once:", share(counted))
    print(
        "  length within 20%:",
        share(np.abs(np.array(ratios) - 1) <= 0.2),
        f"range {min(ratios):.2f}-{max(ratios):.2f}",
    )
    free = [wheel for wheel in wheels if not wheel.shape.flats and not wheel.partner.flats]
    print("  on axles with none:", share([bool(wheel.found.flats) for wheel in free]))


def size_wagon_flat(seed):
    recording, truth = wagon_run(seed)
    found = diagnose(recording, "freight-wagon").wheels[0].flats
    return [max((flat.length_mm for flat in found), default=0) / truth.wheels["1L"].flats[0].length_mm]


def print_wagon_flats(seeds):
    ratios = np.array(score_all(joblib.delayed(size_wagon_flat)(seed) for seed in seeds))
    within = share(np.abs(ratios - 1) <= 0.2)
    print(f"  on wagons of unknown load, within 20%: {within}, range {ratios.min():.2f}-{ratios.max():.2f}")


def print_measured():
    traces = sorted((DATA / "wheel-roundness").glob("axle*.dat"))
    calls = (
        joblib.delayed(score)(20_000 + index, measured_mm=read_outline_mm(path))
        for index, path in enumerate(traces)
    )
    wheels = [wheel for wheel in score_all(calls) if wheel.found.wheel == "1L" and wheel.found.runout_mm]
    print(f"Measured circumferences with a run-out given: {len(wheels)} of {len(traces)}")
    for name, is_large in (("0.35-0.44 mm", True), ("about 0.1 mm", False)):
        errors = np.array(
            [
                w.found.runout_mm / (1e3 * w.shape.runout) - 1
                for w in wheels
                if (w.shape.runout > 2e-4) == is_large
            ]
        )
        print(
            f"Measured circumferences of {name}: within 10% {share(abs(errors) <= 0.1)}, "
            f"median error {np.median(abs(errors)):.0%}"
        )
    vehicle = load_vehicle("metro").changed(wheelset={"diameter_mm": 920})
    paths = sorted((DATA / "axlebox-run").glob("km*.csv"))
    kilometres = [
        diagnose(read(path, unit="g", channels=("left=1L_z", "right=1R_z")), vehicle).wheels for path in paths
    ]
    for first, second in zip(*kilometres, strict=True):
        pairs = [
            (a, b)
            for a, b in zip(first.orders, second.orders, strict=True)
            if a.significant and b.significant
        ]
        print(
            f"Measured run, wheel {first.wheel}: {first.rotation_hz} and {second.rotation_hz} Hz, "
            f"{len(pairs)} orders in both, "
            f"{rms([a.level_db - b.level_db for a, b in pairs])} dB RMS apart"
        )


def main(first_seed=FIRST_SEED, n_runs=N_RUNS):
    wheels = score_all(
        joblib.delayed(score)(seed, blind=True) for seed in range(first_seed, first_seed + n_runs)
    )
    flexible = score_all(
        joblib.delayed(score)(first_seed + index, flexible=True) for index in range(N_FLEXIBLE)
    )
    print(f"Simulated: {n_runs} runs, {len(wheels)} wheels.\n")
    print_levels(wheels, flexible)
    print_verdicts(wheels)
    print_flats(wheels)
    print_wagon_flats(range(first_seed, first_seed + N_WAGONS))
    if DATA.is_dir():
        print_measured()
    else:
        print("The measured checks need ../shared/data.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
