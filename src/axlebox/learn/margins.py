"""Gaussian kernels, and the class scores of a fitted kernel machine. Needs only NumPy."""

import numpy as np

from axlebox.arrays import Floats, Ints

_MEDIAN_ROWS = 300
_BLOCK_ENTRIES = 1 << 17  # Kernel values computed at a time when predicting.


def gaussian(rows: Floats, others: Floats, gamma: float) -> Floats:
    """exp(-gamma |row - other|²), (n_rows, n_others). Centre the columns first, or precision is lost."""
    exponent = _squared_distances(rows, others, -gamma)
    return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)


def median_distance(rows: Floats) -> float:
    """The median distance between centred rows that differ, from up to 300 of them; 1 if none do."""
    if len(rows) > _MEDIAN_ROWS:
        rows = rows[np.random.default_rng(0).choice(len(rows), _MEDIAN_ROWS, replace=False)]
    squares = _squared_distances(rows, rows, 1)
    distinct = squares[squares > 1e-12 * np.square(rows).sum(axis=1).max()]
    return float(np.sqrt(np.median(distinct))) if len(distinct) else 1.0


def row_blocks(rows: Floats, n_others: int) -> list[Floats]:
    """Split rows so that each part's kernel with `n_others` rows is small."""
    step = max(64, _BLOCK_ENTRIES // n_others)
    return [rows[first : first + step] for first in range(0, len(rows), step)]


def class_scores(
    rows: Floats,
    support_vectors: Floats,
    kernel_columns: Ints,
    gammas: Floats,
    kernel_weights: Floats,
    dual_coef: Floats,
    intercept: Floats,
) -> Floats:
    """The scores (n_rows, n_classes) of scaled rows, from the fitted attributes of a `MultipleKernelSVC`."""
    margins = []
    for block in row_blocks(rows, len(support_vectors)):
        total = intercept
        for (first, stop), gamma, weight in zip(kernel_columns, gammas, kernel_weights, strict=True):
            similarity = gaussian(block[:, first:stop], support_vectors[:, first:stop], gamma)
            total = total + weight * (similarity @ dual_coef.T)
        margins.append(total)
    return worst_margins(np.concatenate(margins))


def worst_margins(margins: Floats) -> Floats:
    """Each class's least margin over any other, from the margins of the pairs (0, 1), (0, 2), ... (1, 2), ...

    Only a class that wins all its contests scores above 0, so the best score agrees with a vote then.
    """
    n_classes = round((1 + np.sqrt(1 + 8 * margins.shape[1])) / 2)
    contests = np.full((n_classes, n_classes, len(margins)), np.inf)
    first, second = np.nonzero(np.arange(n_classes)[:, None] < np.arange(n_classes))
    contests[first, second], contests[second, first] = margins.T, -margins.T
    return contests.min(axis=1).T


def _squared_distances(rows: Floats, others: Floats, factor: float) -> Floats:
    products = (-2 * factor * rows) @ others.T
    products += factor * np.einsum("ij,ij->i", rows, rows)[:, None]
    products += factor * np.einsum("ij,ij->i", others, others)
    return products
