"""Both methods beside MiniRocket on the measured CWRU bearing records, with the same windows and folds.

These are bearings on a test rig, not wheels: they test the classifiers on real signals and nothing more.
"""

import sys

from axlebox import io
from axlebox.methods import choose_method
from axlebox.methods.data.dataset import Dataset
from axlebox.methods.data.splits import group_folds
from axlebox.methods.fitting.scoring import cross_validate
from benchmarks.accuracy.minirocket import minirocket_score
from benchmarks.references import SHARED_DATA

MANIFEST = SHARED_DATA / "cwru" / "manifest.csv"
SETUP = io.Setup(rate_hz=12000, unit="g", channels=("*_DE_time", "*_FE_time"))
TASKS = {
    "nine classes, load held out": ("label", "group"),
    "three classes, bearing held out": ("fault", "size_mils"),
}
SHORT, SHORT_WINDOWS = 1024, 40
CONTENDERS = [(name, preset) for preset in ("default", "paper") for name in ("sae-mkl", "kpca-dbn")]


def read_records():
    return [io.read(row.file, SETUP) for row in io.read_manifest(MANIFEST)]


def main():
    if not MANIFEST.exists():
        sys.exit(f"This needs the CWRU records and their manifest at {MANIFEST}.")
    whole = read_records()
    usual = choose_method("sae-mkl").suited_to(12000, whole[0].n_times, with_speed=False).window
    cuts = {
        f"{SHORT} samples": (
            [run.cut(0, SHORT * SHORT_WINDOWS) for run in whole],
            {"window": SHORT, "overlap": 0},
        ),
        f"{usual} samples (default)": (whole, {"window": usual}),
    }
    print("| task | window | method | recordings right | windows right |\n|---|---|---|---|---|")
    for task, (label, group) in TASKS.items():
        rows = io.read_manifest(MANIFEST, label=label, group=group)
        for cut, (recordings, windows) in cuts.items():

            def described(method, recordings=recordings, rows=rows):
                features = [method.describe(recording) for recording in recordings]
                return Dataset.of(features, [row.label for row in rows], [row.group for row in rows])

            waveforms = described(choose_method("logistic", settings={**windows, "inputs": "waveform"}))
            folds = group_folds(waveforms, folds=5, seed=0)
            scores = {"MiniRocket": minirocket_score(waveforms, folds)}
            for name, preset in CONTENDERS if windows["window"] == SHORT else CONTENDERS[:2]:
                method = choose_method(name, preset, windows)
                scores[f"{name}, {preset}"] = cross_validate(method, described(method), folds)
            for name, score in scores.items():
                right = f"{round(score.accuracy * len(rows))} of {len(rows)}"
                print(f"| {task} | {cut} | {name} | {right} | {score.window_accuracy:.1%} |", flush=True)


if __name__ == "__main__":
    main()
