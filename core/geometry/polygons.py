"""Polygon meshes: the size (p,) of each polygon, and the vertex (c,) at each corner."""

import numpy as np

from ..arrays import Ints, Mask


def cropped(sizes: Ints, corners: Ints, kept: Mask) -> tuple[Ints, Ints, Mask]:
    """The polygons whose vertices are all `kept` (v,), numbered among the kept vertices.

    Returns their sizes, their corners, and which of the given corners (c,) those are.
    """
    whole = np.logical_and.reduceat(kept[corners], np.cumsum(sizes) - sizes)
    at_corner = np.repeat(whole, sizes)
    return sizes[whole], (np.cumsum(kept) - 1)[corners[at_corner]], at_corner
