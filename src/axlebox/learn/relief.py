"""ReliefF feature ranking (Kononenko, 1994)."""

from typing import Self

import numpy as np
from numpy import float32
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from axlebox.arrays import Bools, Floats, Ints
from axlebox.dsp.checks import check_counts
from axlebox.jit import kernel
from axlebox.learn.checks import range_scaling, training_data

_MOST_PROBES = 1000


class ReliefF(SelectorMixin, BaseEstimator):
    """Keep the features that differ more between near rows of other classes than of the same class.

    A score is the feature's mean range-scaled difference to a row's nearest misses, each other class weighted
    by its prior, less that to its nearest hits, averaged over the rows. Distance is Manhattan. Above 1000
    rows the average is over 1000 of them, spread evenly through the classes, so the cost stays linear.

    Parameters
    ----------
    n_features : int, optional
        How many to keep. By default, or if there are fewer, all of them.
    n_neighbors : int
        Neighbours from each class; all of a class that has fewer.

    Attributes
    ----------
    scores_ : array of shape (n_features_in_,)
        Within [-1, 1]; higher is better.

    Examples
    --------
    >>> X = [[0, 5], [0.1, 5], [0.9, 5], [1, 5]]
    >>> ReliefF(n_neighbors=1).fit(X, [0, 0, 1, 1]).scores_.round(3)
    array([0.75, 0.  ])
    """

    def __init__(self, n_features: int | None = None, *, n_neighbors: int = 10) -> None:
        self.n_features = n_features
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Score the columns of `X`, (n_rows, n_features), by the classes `y`."""
        check_counts(n_neighbors=self.n_neighbors)
        if self.n_features is not None:
            check_counts(n_features=self.n_features)
        rows, _, targets = training_data(self, X, y)
        offset, scale = range_scaling(rows)
        by_class = np.argsort(targets, kind="stable")
        rows = ((rows[by_class] - offset) / scale).astype(float32)
        edges = np.concatenate([[0], np.bincount(targets).cumsum()])
        probes = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_PROBES)).round().astype(np.int64)
        nearest = np.empty(min(self.n_neighbors, len(rows)), np.int64)
        totals = np.zeros(rows.shape[1])
        _score(rows, rows.T.copy(), edges, probes, np.empty(len(rows), float32), nearest, totals)
        self.scores_ = totals / len(probes)
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        keep = np.zeros(len(self.scores_), bool)
        keep[np.argsort(-self.scores_, kind="stable")[: self.n_features]] = True
        return keep

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


@kernel(reorder=True)
def _score(
    rows: Floats, columns: Floats, edges: Ints, probes: Ints, distances: Floats, nearest: Ints, totals: Floats
) -> None:
    """Rows are sorted by class, and class c runs from edges[c] to edges[c + 1]."""
    n_rows, n_features = rows.shape
    own = 0
    for probe in probes:
        while probe >= edges[own + 1]:
            own += 1
        for j in range(n_rows):
            distances[j] = 0
        for feature in range(n_features):
            value = rows[probe, feature]
            for j in range(n_rows):
                distances[j] += abs(columns[feature, j] - value)

        n_others = n_rows - (edges[own + 1] - edges[own])
        for c in range(len(edges) - 1):
            first, stop = edges[c], edges[c + 1]
            found = _find_nearest(distances[first:stop], probe - first, nearest)
            weight = (-1.0 if c == own else (stop - first) / n_others) / found
            for k in range(found):
                neighbour = first + nearest[k]
                for feature in range(n_features):
                    totals[feature] += weight * abs(rows[neighbour, feature] - rows[probe, feature])


@kernel(no_cpython_wrapper=True)
def _find_nearest(distances: Floats, skip: int, nearest: Ints) -> int:
    """Fill `nearest` with the indices of the least distances, by insertion, and return how many there are."""
    found, worst = 0, float32(np.inf)
    for j in range(len(distances)):
        if distances[j] < worst and j != skip:
            found += found < len(nearest)
            place = found - 1
            while place and distances[nearest[place - 1]] > distances[j]:
                nearest[place] = nearest[place - 1]
                place -= 1
            nearest[place] = j
            if found == len(nearest):
                worst = distances[nearest[found - 1]]
    return found
