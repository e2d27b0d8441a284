"""How sharp a classifier's probabilities may be, from rows that it did not learn from."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from axlebox.arrays import Floats, Ints

_SHARPNESSES = np.geomspace(0.01, 10, 37)


def best_sharpness(folds: Sequence[tuple[Floats, Ints]]) -> float:
    """The factor on class scores under whose softmax the held-out rows' classes are likeliest.

    Each fold is its scores (n_rows, n_classes) and each row's right column. As in Platt's method, a few rows
    all right are not taken for certainty.
    """
    rows_a_class = sum(len(right) for _, right in folds) / max(scores.shape[1] for scores, _ in folds)
    doubt = 1 / (rows_a_class + 2)
    likelihoods = np.zeros(len(_SHARPNESSES))
    for scores, right in folds:
        n_classes = scores.shape[1]
        wanted = np.where(right[:, None] == np.arange(n_classes), 1 - doubt, doubt / (n_classes - 1))
        likelihoods += (wanted * log_softmax(_SHARPNESSES[:, None, None] * scores, axis=-1)).sum(axis=(1, 2))
    return float(_SHARPNESSES[likelihoods.argmax()])
