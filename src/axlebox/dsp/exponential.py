"""An exponential that kernels can vectorise. Numba's own is a library call for each element."""

import numpy as np
from numpy import float32

from axlebox.jit import kernel

LOG2_E = float32(np.log2(np.e))

# Polynomial for 2**f on [-1/2, 1/2], fitted for the least relative error.
_C1, _C2, _C3, _C4, _C5 = np.array(
    [0.693146978, 0.24022242, 0.0555073377, 0.00967152039, 0.00132647461], dtype=float32
)
_LIMIT = float32(100)


@kernel(fastmath={"contract"}, no_cpython_wrapper=True, forceinline=True)
def exp2(x: float32) -> float32:
    """2**x in single precision, to 3e-7, with x held within ±100. For use inside kernels only."""
    x = x if x > -_LIMIT else -_LIMIT
    x = x if x < _LIMIT else _LIMIT
    whole = np.rint(x)
    f = x - whole
    power_of_two = np.int32((np.int32(whole) + 127) << 23).view(float32)
    return power_of_two * (float32(1) + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * _C5)))))
