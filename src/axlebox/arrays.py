"""Names for array types, and the one array idiom that every layer needs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Complexes = NDArray[np.complexfloating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def true_runs(flags: Bools) -> Ints:
    """First and stop index of each run of true values, (n_runs, 2).

    >>> true_runs(np.array([True, True, False, True])).tolist()
    [[0, 2], [3, 4]]
    """
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
