"""Generalised Procrustes analysis: aligning many shapes at once."""

import numpy as np

from ..arrays import Floats, Ints
from .similarity import best_rotations


def centroid_size(points: Floats) -> Floats:
    """The root of the summed squared distances from the centroid, for points (..., n, 3)."""
    spokes = points - points.mean(axis=-2, keepdims=True, dtype=float)
    sizes: Floats = np.sqrt(np.einsum("...nd,...nd->...", spokes, spokes))
    return sizes


def superimpose(shapes: Floats, upright: Floats, basis: Ints) -> Floats:
    """Generalised Procrustes analysis of `shapes` (n, p, 3), in place; returns centroid sizes (n,).

    The points chosen by `basis` decide the alignment and the rest ride along. They end up centred,
    with a centroid size of 1, and turned so that their mean best matches `upright` (p, 3).
    """
    sizes = np.empty(len(shapes))
    for row, shape in enumerate(shapes):
        shape -= shape[basis].mean(axis=0, dtype=float)
        sizes[row] = centroid_size(shape[basis])
        shape /= sizes[row]
    target = upright = upright[basis] - upright[basis].mean(axis=0)
    for _ in range(20):
        turns = best_rotations(np.array([shape[basis].T @ target for shape in shapes], float))
        for shape, turn in zip(shapes, turns.astype(shapes.dtype), strict=True):
            shape[:] = shape @ turn
        mean = shapes.mean(axis=0, dtype=float)[basis]
        previous, target = target, mean @ best_rotations(mean.T @ upright)
        if centroid_size(target - previous) < 1e-6:
            break
    return sizes
