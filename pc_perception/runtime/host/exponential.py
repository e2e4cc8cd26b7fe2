"""An exponential that LLVM can vectorise, which libm's is not."""

from typing import Any

import numpy as np

from pc_perception.arrays import kernel

_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (5040, 720, 120, 24, 6, 2, 1, 1))


@kernel
def small_exp(x: Any) -> Any:
    """e^x of a float32 from -2 to 2, to a relative 1e-6."""
    quarter = x * np.float32(0.25)
    c7, c6, c5, c4, c3, c2, c1, c0 = _TAYLOR
    high = ((c7 * quarter + c6) * quarter + c5) * quarter + c4
    root = (((high * quarter + c3) * quarter + c2) * quarter + c1) * quarter + c0
    return (root * root) * (root * root)
