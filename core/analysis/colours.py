"""The colours of distance maps."""

import numpy as np

from ..arrays import Floats

NO_DATA = (0.35, 0.35, 0.35)
_BLUE_TO_RED = np.array(
    [(0.1, 0.25, 0.65), (0.4, 0.66, 0.86), (0.96, 0.96, 0.96), (0.96, 0.58, 0.4), (0.7, 0.08, 0.15)]
)


def map_colours(values: Floats, limit: float) -> Floats:
    """sRGB (n, 3): blue at `-limit`, white at zero, red at `limit`, and grey for NaN."""
    stops = np.linspace(-limit, limit, len(_BLUE_TO_RED))
    colours = np.column_stack([np.interp(values, stops, channel) for channel in _BLUE_TO_RED.T])
    colours[np.isnan(values)] = NO_DATA
    return colours
