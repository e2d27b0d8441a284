"""The Gaussian kernel, and the usual choice of its width."""

import numpy as np

from axlebox.arrays import Floats

_MEDIAN_ROWS = 300
_ROUNDING = 1e-12  # A squared distance below this share of the rows' squared size is zero.


def gaussian_kernel(rows: Floats, others: Floats, gamma: float) -> Floats:
    """exp(-gamma |row - other|²), (n_rows, n_others). Centre the columns first, or precision is lost."""
    exponent = _squared_distances(rows, others, -gamma)
    return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)


def median_distance(rows: Floats) -> float:
    """The median distance between centred rows that differ, from up to 300 of them; 1 if none do."""
    if len(rows) > _MEDIAN_ROWS:
        rows = rows[np.random.default_rng(0).choice(len(rows), _MEDIAN_ROWS, replace=False)]
    squares = _squared_distances(rows, rows, 1)
    distinct = squares[squares > _ROUNDING * np.square(rows).sum(axis=1).max()]
    return float(np.sqrt(np.median(distinct))) if len(distinct) else 1.0


def _squared_distances(rows: Floats, others: Floats, factor: float) -> Floats:
    products = (-2 * factor * rows) @ others.T
    products += factor * np.einsum("ij,ij->i", rows, rows)[:, None]
    products += factor * np.einsum("ij,ij->i", others, others)
    return products
