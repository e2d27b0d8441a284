"""Run other people's tools in environments of their own, which are installed on first use."""

import contextlib
import os
import pickle
import subprocess
import sys
import time
import venv
from pathlib import Path

import cloudpickle

ENVIRONMENTS = {
    "peers": (
        "modewise==0.2.0",
        "vmdpy==0.2",
        "antropy==0.2.3",
        "neurokit2==0.3.0",
        "fast-select==0.3.0",
        "rota-order==0.3.0",
    ),
    "peers-aeon": ("aeon==1.6.0",),  # It pins an older Numba.
}
ONE_THREAD = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")},
    "POLARS_MAX_THREADS": "1",
}

_SERVE = """
import os, pickle, sys
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)  # What a peer prints must not mix with the replies.
kept = {}
while sys.stdin.buffer.peek(1):
    pickle.dump(pickle.load(sys.stdin.buffer)(kept), replies)
    replies.flush()
"""


def _interpreter(environment):
    folder = Path(__file__).parent / f".{environment}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, wanted = folder / "installed.txt", " ".join(ENVIRONMENTS[environment])
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
        print(f"Installing {wanted} in {folder}", file=sys.stderr)
        venv.create(folder, symlinks=os.name != "nt")
        pip = [sys.executable, "-m", "pip", "--python", python]
        subprocess.run([*pip, "install", "--quiet", "cloudpickle", *wanted.split()], check=True)
        stamp.write_text(wanted, encoding="utf-8")
    return python


@contextlib.contextmanager
def connect(environment):
    """Start a one-thread Python in a peer environment, and yield `ask`.

    `ask(function)` returns `function(kept)` as run there, where `kept` is a dict that lasts between calls.
    Functions travel by value with the data they refer to; they import the peer themselves, and not Axlebox.
    """
    for name, module in list(sys.modules.items()):
        if name.startswith("benchmarks."):
            cloudpickle.register_pickle_by_value(module)
    command = [_interpreter(environment), "-c", _SERVE]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | ONE_THREAD) as process:

        def ask(function):
            process.stdin.write(cloudpickle.dumps(function))
            process.stdin.flush()
            if not process.stdout.peek(1):
                raise RuntimeError(f"The {environment} environment failed; its traceback is above.")
            return pickle.load(process.stdout)

        yield ask


def run(environment, function, *arguments):
    """Return `function(*arguments)` as run in a peer environment."""
    with connect(environment) as ask:
        return ask(lambda kept: function(*arguments))


def timed(function, *arguments):
    """Processor seconds that a call takes, and its result."""
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def fit_minirocket(windows, labels, seed=0):
    """aeon's MiniRocket classifier with its defaults. Runs only in the "peers-aeon" environment."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(random_state=seed).fit(windows, labels)


def minirocket_predictions(windows, labels, folds, seed=0):
    """MiniRocket's labels for each fold's test windows.

    `windows` is (n_windows, n_channels, n_times), and `folds` holds (train, test) pairs of index arrays.
    """
    folds = list(folds)

    def predict():
        return [fit_minirocket(windows[a], labels[a], seed).predict(windows[b]) for a, b in folds]

    return run("peers-aeon", predict)
