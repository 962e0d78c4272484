"""Short names for the array types, whose shapes docstrings give, and two soft thresholds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def ramp(values: Floats, full: float, none: float) -> Floats:
    """1 at `full`, 0 at `none`, and a straight line between."""
    share: Floats = np.clip((values - none) / (full - none), 0, 1)
    return share


def fade(values: Floats, full: float, none: float) -> Floats:
    """The same with a smooth step."""
    share = ramp(values, full, none)
    step: Floats = share * share * (3 - 2 * share)
    return step
