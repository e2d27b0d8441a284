"""An exponential that kernels can vectorise. Numba's own is a library call for each element."""

import numpy as np
from numpy import float32, int32

from axlebox.jit import kernel

LOG2_E = float32(np.log2(np.e))

# Polynomial for 2**(f - 1) on [1, 2], fitted for the least relative error.
_C0, _C1, _C2, _C3, _C4 = np.array(
    [0.509964098, 0.31201622, 0.166613357, -0.00212527718, 0.013534192], float32
)
_EXPONENT_STEP = float32(1 << 23)
_ONE_BITS, _FRACTION_BITS = 127 << 23, (1 << 23) - 1
_LOWEST = float32(27 << 23)  # The bits of 2**-100. Smaller results would be slow to compute with.


@kernel(fastmath=True, no_cpython_wrapper=True, forceinline=True)
def exp2(x: float32) -> float32:
    """2**x to a relative 1e-5, for x up to 100; never below 2**-100. For use inside kernels only."""
    # Read as a float, these bits have floor(x) for an exponent and the rest of x for a fraction.
    bits = int32(max(x * _EXPONENT_STEP + float32(_ONE_BITS), _LOWEST))
    whole = int32(bits & ~_FRACTION_BITS).view(float32)
    f = int32(bits & _FRACTION_BITS | _ONE_BITS).view(float32)
    return whole * (_C0 + f * (_C1 + f * (_C2 + f * (_C3 + f * _C4))))
