"""Sample entropy and fuzzy entropy: how often runs of samples that are alike stay alike.

Both compare pairs of templates (runs of m + 1 samples). The templates stand in a ring and each is compared
with those that follow it; half-way round covers every pair once. A long signal's ring is shuffled and each
template meets a fixed number of others, which samples the pairs evenly at a cost linear in the length.
"""

from typing import Any

import numpy as np
from numpy import float32, uint64
from numpy.typing import ArrayLike

from axlebox.arrays import Floats, Ints
from axlebox.dsp.checks import as_signals, check_counts, check_positive, refuse_flat
from axlebox.dsp.exponential import LOG2_E, exp2
from axlebox.errors import InputError
from axlebox.jit import kernel

PARTNERS = 512
_LONGEST_TEMPLATE = 10
_LANES = 16  # Loops run to a multiple of this and mask the excess, so no slow scalar tail is left.


def sample_entropy(
    x: ArrayLike, *, m: int = 2, r: float = 0.2, absolute: bool = False, partners: int | None = PARTNERS
) -> Floats:
    """Sample entropy, ln(B / A), in nats: F13 of Sui et al.

    B counts the pairs of templates whose first `m` samples all differ by `r` or less, and A those whose
    next sample does too. There are ``n_times - m`` templates, and none is paired with itself.
    Where A is 0 the result is the log of the number of pairs compared, its largest finite value.

    Parameters
    ----------
    x : array of shape (..., n_times)
    m : int
        Template length, up to 10.
    r : float
        Tolerance, in standard deviations of each signal.
    absolute : bool
        Take `r` in the signal's unit instead.
    partners : int or None
        The most pairs compared for each template, which keeps the cost linear. Every pair is compared up
        to ``2 * partners + m + 1`` samples, and a fixed random choice beyond. None always compares all.

    Returns
    -------
    array of shape (...)

    Examples
    --------
    >>> print(sample_entropy([1, 2, 1, 2, 1, 3, 1, 2], r=0.5, absolute=True).round(4))
    0.6931
    """
    signals = _checked(x, m, r, "Sample entropy")
    rows = signals.reshape(-1, signals.shape[-1])
    tolerance = np.full(len(rows), float(r)) if absolute else r * rows.std(axis=-1)
    return sample_entropy_of_rows(rows, m, tolerance, partners).reshape(signals.shape[:-1])[()]


def fuzzy_entropy(x: ArrayLike, *, m: int = 2, r: float = 0.2, partners: int | None = PARTNERS) -> Floats:
    """Fuzzy entropy in nats: F14 of Sui et al.

    Like `sample_entropy`, but each template loses its own mean, and a pair at Chebyshev distance d
    counts exp(-d² / r). The signal is standardised first, so the result does not depend on its unit.
    Computed in single precision, to about 1e-6.

    Parameters
    ----------
    x : array of shape (..., n_times)
    m, r, partners
        As in `sample_entropy`.

    Returns
    -------
    array of shape (...)

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=500)
    >>> bool(fuzzy_entropy(noise) > fuzzy_entropy(np.sin(np.arange(500) / 10)))
    True
    """
    signals = _checked(x, m, r, "Fuzzy entropy")
    rows = signals.reshape(-1, signals.shape[-1])
    return fuzzy_entropy_of_rows(rows, m, r, rows.std(axis=-1), partners).reshape(signals.shape[:-1])[()]


def check_template(m: int, r: float) -> None:
    """Raise unless `m` and `r` can define an entropy."""
    check_counts(m=m)
    check_positive(r=r)
    if m > _LONGEST_TEMPLATE:
        raise InputError(f"The template length `m` can be at most {_LONGEST_TEMPLATE}, but is {m}.")


def sample_entropy_of_rows(
    rows: Floats, m: int, tolerance: Floats, partners: int | None = PARTNERS
) -> Floats:
    """`sample_entropy` of checked rows, each with its own absolute tolerance."""
    shorter, longer, n_pairs = _compare(_count_matches, np.float64, m + 1, rows, m, tolerance, partners)
    return np.log(np.where(longer > 0, shorter / np.maximum(longer, 1), n_pairs))


def fuzzy_entropy_of_rows(
    rows: Floats, m: int, r: float, deviation: Floats, partners: int | None = PARTNERS
) -> Floats:
    """`fuzzy_entropy` of checked rows, given their standard deviations."""
    gain = np.sqrt(LOG2_E / np.float64(r)) / deviation  # After this gain the similarity is 2**(-d²).
    shorter, longer, _ = _compare(_sum_similarities, float32, 2 * m + 1, rows, m, gain, partners)
    return np.log(shorter / longer)


def _checked(x: ArrayLike, m: int, r: float, purpose: str) -> Floats:
    check_template(m, r)
    signals = as_signals(x, at_least=m + 2, purpose=purpose)
    refuse_flat(signals, purpose=purpose)
    return signals


def _compare(
    compare: Any, dtype: type, n_components: int, rows: Floats, m: int, scale: Floats, most: int | None
) -> tuple[Floats, Floats, int]:
    """Run a kernel round the ring. Returns its totals at lengths m and m + 1, and the number of pairs."""
    if most is not None:
        check_counts(partners=most)
    n_templates = rows.shape[1] - m
    partners = np.full(n_templates, (n_templates - 1) // 2)
    partners[: n_templates // 2] = n_templates // 2  # Opposite templates of an even ring meet only once.
    starts = np.arange(n_templates)
    if most is not None and partners[0] > most:
        partners[:] = most
        starts = np.random.default_rng(0).permutation(n_templates)
    reach = -(-partners[0] // _LANES) * _LANES
    ring = np.resize(starts, n_templates + reach)
    templates: Floats = np.empty((n_components, len(ring)), dtype)
    totals = np.zeros((2, len(rows)))
    # A tuple's length is part of its type, so the kernel is compiled for this m and its loops unroll.
    compare(np.require(rows, requirements="CW"), (0,) * m, scale, ring, partners, reach, templates, totals)
    return totals[0], totals[1], partners.sum()


@kernel(reorder=True)
def _count_matches(
    rows: Floats,
    template: tuple[int, ...],
    tolerances: Floats,
    ring: Ints,
    partners: Ints,
    reach: int,
    templates: Floats,
    totals: Floats,
) -> None:
    m = len(template)
    for row in range(len(rows)):
        for i in range(len(ring)):
            for k in range(m + 1):
                templates[k, i] = rows[row, uint64(ring[i] + k)]
        tolerance = tolerances[row]
        shorter = longer = 0
        for i in range(len(partners)):
            for step in range(reach):
                j = uint64(i + 1 + step)
                alike = step < partners[i]
                for k in range(m):
                    alike &= abs(templates[k, i] - templates[k, j]) <= tolerance
                shorter += alike
                longer += alike & (abs(templates[m, i] - templates[m, j]) <= tolerance)
        totals[0, row] = shorter
        totals[1, row] = longer


@kernel(fastmath=True)  # The maxima vectorise only when NaN is ruled out, as the callers have done.
def _sum_similarities(
    rows: Floats,
    template: tuple[int, ...],
    gains: Floats,
    ring: Ints,
    partners: Ints,
    reach: int,
    templates: Floats,
    totals: Floats,
) -> None:
    """The first m rows of `templates` take the short templates, the other m + 1 the long ones."""
    m = len(template)
    for row in range(len(rows)):
        for i in range(len(ring)):
            start = uint64(ring[i])
            total = 0.0
            for k in range(m):
                total += rows[row, start + uint64(k)]
            short_mean, long_mean = total / m, (total + rows[row, start + uint64(m)]) / (m + 1)
            for k in range(m):
                templates[k, i] = (rows[row, start + uint64(k)] - short_mean) * gains[row]
            for k in range(m + 1):
                templates[m + k, i] = (rows[row, start + uint64(k)] - long_mean) * gains[row]
        for i in range(len(partners)):
            shorter = longer = float32(0)
            n_partners = np.int32(partners[i])
            for step in range(reach):
                j = uint64(i + 1 + step)
                near = far = float32(0)
                for k in range(m):
                    near = max(near, abs(templates[k, i] - templates[k, j]))
                for k in range(m, 2 * m + 1):
                    far = max(far, abs(templates[k, i] - templates[k, j]))
                counts = float32(np.int32(step) < n_partners)
                shorter += counts * exp2(-near * near)
                longer += counts * exp2(-far * far)
            totals[0, row] += shorter
            totals[1, row] += longer
