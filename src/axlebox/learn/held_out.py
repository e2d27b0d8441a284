"""Rows kept out of a fit, and how sharp they show that its probabilities may be."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from axlebox.arrays import Bools, Floats, Ints

_SHARPNESSES = np.geomspace(0.01, 10, 37)
_VALIDATION_SHARE = 0.2


def deal_folds(targets: Ints, groups: np.ndarray, n_folds: int, random: np.random.RandomState) -> Ints:
    """Each row's fold. Whole groups are dealt class by class; unlike scikit-learn's splitters, in any numbers."""
    _, first_row, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    turn = np.lexsort([random.random(len(first_row)), targets[first_row]]).argsort()
    return turn[group_of_row] % n_folds


def hold_out_groups(targets: Ints, groups: np.ndarray, random: np.random.RandomState) -> Bools:
    """The rows of about a fifth of each class's groups; none if that would leave a class nothing to learn from."""
    chosen: set = set()
    for target in np.unique(targets):
        own = random.permutation(np.unique(groups[targets == target])).tolist()
        lacking = max(round(_VALIDATION_SHARE * len(own)), 1) - len(chosen.intersection(own))
        chosen.update([group for group in own if group not in chosen][: max(lacking, 0)])
    held_out = np.isin(groups, list(chosen))
    return held_out & (set(targets[~held_out]) == set(targets))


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
