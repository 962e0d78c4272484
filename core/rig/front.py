"""Parts of a face as seen from the front, to tell what hides what."""

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.mesh import triangles_touching
from ..geometry.raster import Window, rasterise


def depths(points: Floats, triangles: Ints, window: Window) -> Floats:
    """Of the nearest surface (rows, columns); NaN where there is none."""
    view = rasterise(points, triangles, window) if len(triangles) else None
    found = np.full((window.rows, window.columns), np.nan)
    if view is not None:
        found.ravel()[view.hits.pixels] = view.hits.depth
    return found


def looked_up(image: Floats, window: Window, points: Floats) -> Floats:
    """The image's value (n,) behind each of `points` (n, 2 or 3)."""
    last = window.columns - 1, window.rows - 1
    column, row = np.clip(np.rint(window.grid_coordinates(points)), 0, last).astype(int).T
    values: Floats = image[row, column]
    return values


def within(points: Floats, triangles: Ints, window: Window, behind: float) -> Ints:
    """The triangles that may show in the window, and that reach further forward than `behind`."""
    column, row = window.grid_coordinates(points).T
    sides = points[:, 2] > behind, row > 0, row < window.rows, column > 0, column < window.columns
    for side in sides:
        triangles = triangles_touching(triangles, side)
    return triangles
