"""Cut signals into windows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from axlebox.dsp.checks import check_counts
from axlebox.errors import InputError


def sliding_windows(x: ArrayLike, *, length: int, hop: int) -> NDArray:
    """Cut signals into windows of equal length, without copying. A ragged end is left out.

    Parameters
    ----------
    x : array of shape (..., n_times)
    length, hop : int
        Samples in a window, and from the start of one to the start of the next.

    Returns
    -------
    read-only array of shape (n_windows, ..., length)
        Window ``i`` starts at sample ``i * hop``.

    Examples
    --------
    >>> sliding_windows(np.zeros((2, 7400)), length=200, hop=100).shape
    (73, 2, 200)
    """
    check_counts(length=length, hop=hop)
    signals = np.atleast_1d(x)
    if signals.shape[-1] < length:
        raise InputError(
            f"The signal has {signals.shape[-1]} samples, fewer than one window of {length}. "
            "Give a longer signal or a shorter window."
        )
    every_start = np.lib.stride_tricks.sliding_window_view(signals, length, axis=-1)
    return np.moveaxis(every_start[..., ::hop, :], -2, 0)
