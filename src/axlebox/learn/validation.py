"""The checks and scaling that the estimators share."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from axlebox.arrays import Floats, Ints
from axlebox.errors import InputError


def training_data(estimator: BaseEstimator, X: ArrayLike, y: ArrayLike) -> tuple[Floats, np.ndarray, Ints]:
    """Check labelled rows. Returns the rows, the sorted classes, and each row's index among them."""
    rows, labels = validate_data(estimator, X, y, dtype=np.float64, order="C")
    check_classification_targets(labels)
    classes, targets = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"{type(estimator).__name__} got only one class, {classes[0]}. Give rows of two or more."
        )
    return rows, classes, targets


def new_rows(estimator: BaseEstimator, X: ArrayLike) -> Floats:
    """Check rows given to a fitted estimator."""
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, order="C", reset=False)


def standard_scaling(rows: Floats) -> tuple[Floats, Floats]:
    """Offset and scale that give each column zero mean and unit variance."""
    return rows.mean(axis=0), _divisor(rows.std(axis=0), rows)


def range_scaling(rows: Floats) -> tuple[Floats, Floats]:
    """Offset and scale that bring each column to [0, 1]."""
    return rows.min(axis=0), _divisor(np.ptp(rows, axis=0), rows)


def _divisor(spread: Floats, rows: Floats) -> Floats:
    """A column that varies by rounding error alone must not be blown up into a signal."""
    size = np.abs(rows).max(axis=0)
    return np.where(spread > 1e-12 * size, spread, np.where(size > 0, size, 1))
