"""Normal, incipient and serious polygons on simulated runs at a signal-to-noise ratio of 0 to 5 dB.

Both methods and MiniRocket learn from the same windows and label the same unseen runs: those of
`axlebox reproduce oor`. Then the shipped model labels unseen bogies, in which any wheel may be faulty.
"""

import argparse
from collections import Counter
from pathlib import Path

from axlebox.methods import load_model
from axlebox.papers.findings import Share
from axlebox.papers.oor import shipped
from axlebox.papers.oor.study import FULL, STATES, TRAINING_S, OutOfRoundStudy
from axlebox.papers.trials import Collection, contender, tested
from axlebox.papers.workspace import Workspace
from benchmarks.accuracy.minirocket import minirocket_score

WINDOWS = {"window_s": TRAINING_S, "overlap": 0}
UNSEEN_BOGIES = range(10_000, 10_100)


def beside_minirocket(study):
    train, test = study.training_runs, study.test_runs
    runs = Collection(study.workspace, [*train.loaders, *test.loaders], [*train.labels, *test.labels])
    waveforms = runs.described(contender("logistic", inputs="waveform", **WINDOWS))
    held_out = waveforms.recordings >= len(train.labels)
    yield "MiniRocket", minirocket_score(waveforms, [held_out])
    for name in ("kpca-dbn", "sae-mkl"):
        method = contender(name, "default", **WINDOWS)
        dataset = runs.described(method)
        yield name, tested(method, (dataset.subset(~held_out), dataset.subset(held_out)))


def shipped_model(workspace):
    model = load_model(shipped.MODEL_NAME)
    recordings, labels, _ = shipped.labelled_wheels(workspace, UNSEEN_BOGIES, duration_s=24)
    answers = [found.label if found.in_range else None for found in map(model.predict, recordings)]
    counts = Counter(zip(labels, answers, strict=True))
    print(f"\nShipped model, {len(labels)} wheels of unseen bogies: {Share.of_answers(labels, answers)}\n")
    print(f"| true | {' | '.join(STATES)} | abstained |\n{'|---' * 5}|")
    for label in STATES:
        print(f"| {label} | {' | '.join(str(counts[label, answer]) for answer in (*STATES, None))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=Path(__file__).parents[1] / ".cache" / "out-of-round")
    workspace = Workspace(parser.parse_args().cache)
    print("| method | recordings right | windows right |\n|---|---|---|")
    for name, score in beside_minirocket(OutOfRoundStudy(workspace, FULL)):
        print(f"| {name} | {Share.of_recordings(score)} | {score.window_accuracy:.1%} |", flush=True)
    shipped_model(workspace)


if __name__ == "__main__":
    main()
