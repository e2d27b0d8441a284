"""Both methods from signal to label, on synthetic two-sensor recordings with a resonance for each class."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

from axlebox import Channel, Recording, io, methods
from benchmarks import peers
from benchmarks.speed.harness import Command, Comparison, Growth

RATE_HZ, WINDOW, WINDOWS_A_RUN, CLASSES = 2000.0, 1024, 50, 3
CHANNELS = (Channel("1L_y"), Channel("1L_z"))


def runs(count, n_times, seed):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % CLASSES
    recordings = []
    for label in labels:
        pitch = (0.4 + 0.25 * label) * random.uniform(0.95, 1.05)
        noise = random.normal(0, random.uniform(0.7, 1.4), (len(CHANNELS), n_times))
        recordings.append(Recording(lfilter([1], [1, -1.8 * np.cos(pitch), 0.81], noise), RATE_HZ, CHANNELS))
    return recordings, labels


def as_windows(recordings):
    """The peer gets its windows ready cut, in the precision that it computes in."""
    by_run = [run.samples.reshape(len(CHANNELS), -1, WINDOW).swapaxes(0, 1) for run in recordings]
    return np.concatenate(by_run).astype(np.float32)


def fit_peer(windows, labels):
    """Its model stays in its own process."""
    return list(peers.fit_minirocket(windows, labels).classes_)


def cases():
    known, labels = runs(18, WINDOW * WINDOWS_A_RUN, seed=0)
    new, answers = runs(18, WINDOW * WINDOWS_A_RUN, seed=1)
    training = as_windows(known), labels.repeat(WINDOWS_A_RUN)
    new_windows = as_windows(new)
    for name in ("sae-mkl", "kpca-dbn"):
        fit = partial(methods.train, known, labels, method=name, settings={"window": WINDOW, "overlap": 0})
        yield Comparison(
            f"{name}: fit, 900 windows of 2 x 1024",
            fit,
            "MiniRocket",
            partial(fit_peer, *training),
            target=2,
            agree=lambda model, classes: list(map(int, model.card.labels)) == classes,
            environment="peers-aeon",
            rounds=3,
        )
        model = fit()
        yield Comparison(
            f"{name}: predict, 900 windows of 2 x 1024",
            lambda model=model: [int(model.predict(run).label) for run in new],
            "MiniRocket",
            lambda peer: peer.predict(new_windows),
            target=4,
            agree=lambda ours, theirs: ours == list(np.median(theirs.reshape(len(answers), -1), axis=1)),
            environment="peers-aeon",
            prepare_peer=partial(peers.fit_minirocket, *training),
            rounds=3,
        )
        yield Growth(f"{name}: train", "12 recordings of 20 s", partial(training_on_more, name))
        yield Growth(f"{name}: predict", "5 min", partial(predicting_for_longer, model))
        yield Command(f"axlebox predict, {name}", "1 min of CSV", partial(predict_command, model))


def training_on_more(name, scale, _):
    return partial(methods.train, *runs(12 * scale, 40_000, seed=2), method=name)


def predicting_for_longer(model, scale, _):
    return partial(model.predict, runs(1, 600_000 * scale, seed=3)[0][0])


def predict_command(model, scale, folder):
    model.save(folder / "model.safetensors")
    io.write_recording(runs(1, 120_000 * scale, seed=4)[0][0], folder / "run.csv")
    return ["predict", folder / "model.safetensors", folder / "run.csv"]
