"""Kalker's linear theory of rolling contact."""

import numpy as np

from axlebox.arrays import Floats
from axlebox.mechanics.hertz import POISSON_RATIO, SHEAR_MODULUS

# Kalker's table. Rows: a/b = 0.1, 0.2, ..., 1, then b/a = 0.9, ..., 0.1.
# In each: C11, C22 and C23, at Poisson's ratios of 0, 0.25 and 0.5.
_TABLE = np.array(
    [
        [[2.51, 3.31, 4.85], [2.51, 2.52, 2.53], [0.334, 0.473, 0.731]],
        [[2.59, 3.37, 4.81], [2.59, 2.63, 2.66], [0.483, 0.603, 0.809]],
        [[2.68, 3.44, 4.8], [2.68, 2.75, 2.81], [0.607, 0.715, 0.889]],
        [[2.78, 3.53, 4.82], [2.78, 2.88, 2.98], [0.72, 0.823, 0.977]],
        [[2.88, 3.62, 4.83], [2.88, 3.01, 3.14], [0.827, 0.929, 1.07]],
        [[2.98, 3.72, 4.91], [2.98, 3.14, 3.31], [0.93, 1.03, 1.18]],
        [[3.09, 3.81, 4.97], [3.09, 3.28, 3.48], [1.03, 1.14, 1.29]],
        [[3.19, 3.91, 5.05], [3.19, 3.41, 3.65], [1.13, 1.25, 1.4]],
        [[3.29, 4.01, 5.12], [3.29, 3.54, 3.82], [1.23, 1.36, 1.51]],
        [[3.4, 4.12, 5.2], [3.4, 3.67, 3.98], [1.33, 1.47, 1.63]],
        [[3.51, 4.22, 5.3], [3.51, 3.81, 4.16], [1.44, 1.59, 1.77]],
        [[3.65, 4.36, 5.42], [3.65, 3.99, 4.39], [1.58, 1.75, 1.94]],
        [[3.82, 4.54, 5.58], [3.82, 4.21, 4.67], [1.76, 1.95, 2.18]],
        [[4.06, 4.78, 5.8], [4.06, 4.5, 5.04], [2.01, 2.23, 2.5]],
        [[4.37, 5.1, 6.11], [4.37, 4.9, 5.56], [2.35, 2.62, 2.96]],
        [[4.84, 5.57, 6.57], [4.84, 5.48, 6.31], [2.88, 3.24, 3.7]],
        [[5.57, 6.34, 7.34], [5.57, 6.4, 7.51], [3.79, 4.32, 5.01]],
        [[6.96, 7.78, 8.82], [6.96, 8.14, 9.79], [5.72, 6.63, 7.89]],
        [[10.7, 11.7, 12.9], [10.7, 12.8, 16], [12.2, 14.6, 18]],
    ]
)


def kalker_coefficients(aspect: Floats | float, *, poisson_ratio: float = POISSON_RATIO) -> Floats:
    """C11, C22 and C23, (3, ...), interpolated in Kalker's table.

    Parameters
    ----------
    aspect : a/b of the patch, of any shape
        Beyond 0.1 and 10, the table's ends hold.
    poisson_ratio : float
        The reciprocal of each coefficient is taken as quadratic in it.

    Examples
    --------
    >>> kalker_coefficients(1.0, poisson_ratio=0.25).round(2).tolist()
    [4.12, 3.67, 1.47]
    """
    nu = poisson_ratio
    quadratic = np.array([8 * (nu - 0.25) * (nu - 0.5), -16 * nu * (nu - 0.5), 8 * nu * (nu - 0.25)])
    row = np.where(np.less(aspect, 1), np.multiply(10, aspect) - 1, 19 - np.divide(10, aspect))
    columns = 1 / ((1 / _TABLE) @ quadratic).T
    return np.array([np.interp(row, np.arange(len(_TABLE)), column) for column in columns])


def creep_stiffnesses(a: Floats | float, b: Floats | float) -> Floats:
    """Force for unit longitudinal and lateral creepage [N], and lateral force for unit spin [N·m]."""
    c11, c22, c23 = kalker_coefficients(np.divide(a, b))
    area = np.multiply(a, b)
    return SHEAR_MODULUS * area * np.array([c11, c22, c23 * np.sqrt(area)])
