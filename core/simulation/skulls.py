"""A skull, which has a face's layout and is not one."""

import numpy as np

from ..arrays import Floats
from .canvas import Canvas, lens, oval
from .shapes import Rng


def carve_skull(canvas: Canvas, points: Floats, rng: Rng) -> None:
    """Turn a head with these 68 `points` into bone: orbits, a nasal aperture and bare teeth."""
    orbit, depth, hollow = rng.uniform(16, 21), rng.uniform(15, 40), rng.uniform(8, 25)
    for first, side in ((36, -1), (42, 1)):
        eye = points[first : first + 6].mean(axis=0)
        canvas.emboss(oval(eye, orbit + 1, orbit), -depth, rng.uniform(3, 10))
        canvas.emboss(oval(points[62] + [side * 48, 0, 0], 16, 24), -hollow, 8)
        canvas.emboss(oval(eye + np.array([side * 42, 18, 0]), 12, 28), -hollow / 2, 10)
    nose = (points[29] + points[33]) / 2
    canvas.emboss(oval(nose - [0, 3, 0], 19, 20), -10, 12)
    for side in (-1, 1):
        half = oval(nose + np.array([side * 5, 1, 0]), rng.uniform(6, 8), rng.uniform(13, 17))
        canvas.emboss(half, -rng.uniform(15, 30), 2)
    lips = points[48:55] + np.array([0, 1, 0]), points[[48, 59, 58, 57, 56, 55, 54]]
    canvas.emboss(lens(*lips).grown(3), -3, 8)
    width = rng.uniform(3, 4.2)
    for across in np.arange(-3.5, 4):
        for up in (-5, 5):
            tooth = oval(points[62] + [2 * width * across, up, 0], width - 0.3, 5)
            canvas.emboss(tooth, rng.uniform(1, 3), 1.5)
