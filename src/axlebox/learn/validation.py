"""The checks that the estimators make on their rows."""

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


def one_for_each_row(name: str, values: ArrayLike, n_rows: int) -> np.ndarray:
    """Check an argument of `fit` that says something of each row."""
    if (entries := np.asarray(values)).shape != (n_rows,):
        raise InputError(f"`{name}` needs one entry for each of {n_rows} rows, not {entries.shape}.")
    return entries
