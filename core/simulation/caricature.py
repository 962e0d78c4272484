"""Warps of the head frame, from one person's quirks to a child, an anime face or a muzzle."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints
from ..geometry.mesh import dots
from ..geometry.points import spread_out
from ..model.morphable import MorphableModel
from .shapes import Rng


def _bell(points: Floats, centre: Floats, radii: list[float]) -> Floats:
    spokes = np.divide(points - centre.astype(np.float32), radii, dtype=np.float32)
    weights: Floats = np.exp(-np.minimum(dots(spokes, spokes), 60) / 2)[:, None]
    return weights


def _reshaped(
    points: Floats, centre: Floats, radii: list[float], growth: Floats, shift: Floats
) -> Floats:
    """The moves (n, 3) that scale the neighbourhood of `centre` by exp(`growth`), and shift it."""
    stretch = np.minimum(np.expm1(growth), 1.9)
    moves: Floats = _bell(points, centre, radii) * ((points - centre) * stretch + shift)
    return moves


def caricature(head: Floats, mean: Floats, strength: float, youth: float, rng: Rng) -> Floats:
    """The vertices (v, 3) warped symmetrically about the `mean` head's 68 points.

    strength: about 0.2 for the differences between people, and 1 for a cartoon.
    youth: from 0 to 1, towards large eyes over a small nose, mouth and jaw.
    """

    def vary(*spreads: float) -> Floats:
        return strength * np.clip(rng.normal(size=len(spreads)), -2.2, 2.2) * spreads

    sides = np.where(head[:, :1] < 0, [-1, 1, 1], 1)
    points = (head * sides).astype(np.float32)
    eye, nose, mouth = mean[42:48].mean(axis=0) - [0, 0, 5], mean[[30, 33]].mean(axis=0), mean[62]
    growth = vary(0.17, 0.32, 0.15) + vary(0.17) + youth * np.array([0.35, 0.7, 0.1])
    moves = _reshaped(points, eye, [20, 15, 25], growth, vary(4, 2, 5))
    moves[:, 1:2] += _bell(points, eye, [20, 14, 25]) * (points[:, :1] - eye[0]) * vary(0.17)
    moves += _reshaped(points, mean[24] - [5, 4, 0], [28, 10, 25], np.zeros(3), vary(0, 3, 5))
    growth = vary(0.3, 0.2, 0.25) + vary(0.25) - youth * np.array([0.8, 0.5, 0.8])
    shift = vary(0, 4, 7) - [0, 0, 8 * youth]
    moves += _reshaped(points, nose - [0, 0, 10], [17, 17, 22], growth, shift)
    moves += _reshaped(
        points, mean[27], [10, 16, 20], np.zeros(3), vary(0, 0, 5) - [0, 0, 6 * youth]
    )
    growth = vary(0.28, 0.35, 0.2) - youth * np.array([0.5, 0.6, 0.3])
    moves += _reshaped(points, mouth, [28, 11, 30], growth, vary(0, 3, 4))
    moves[:, 1:2] += _bell(points, mean[54], [12, 14, 25]) * vary(3.5)
    moves += _reshaped(points, mean[8], [28, 18, 35], vary(0.3, 0.2, 0), vary(0, 7, 8))
    moves += _reshaped(points, np.array([52, -45, 62]), [22, 25, 28], np.zeros(3), vary(7, 3, 6))
    moves += _reshaped(
        points, np.array([76, -22, -8]), [16, 30, 22], vary(0.5) + vary(0.2, 0.2, 0), vary(4, 6, 0)
    )
    if strength > 0.5 and rng.random() < 0.25:
        radii = [rng.uniform(22, 45), rng.uniform(24, 38), 50]
        moves[:, 2:] += _bell(points, (nose + mouth) / 2, radii) * rng.uniform(10, 60)
    moves[:, 0] *= np.minimum(points[:, 0] / 8, 1)  # the halves must still meet
    return _proportioned((points + moves) * sides, strength, youth, rng)


def _proportioned(points: Floats, strength: float, youth: float, rng: Rng) -> Floats:
    """Stretch bands of the head: neck, jaw, mouth, nose, eyes, forehead and crown."""
    levels, heights = [-150, -100, -65, -30, 0, 45, 100], np.arange(-260.0, 200)

    def profile(spread: float, young: list[float]) -> Floats:
        drift = ndimage.gaussian_filter1d(rng.normal(size=7), 0.8) * 1.6
        knots = strength * spread * np.clip(drift, -2.2, 2.2) + youth * np.array(young)
        smooth: Floats = ndimage.gaussian_filter1d(np.exp(np.interp(heights, levels, knots)), 10)
        return smooth

    raised = np.cumsum(profile(0.24, [-0.2, -0.4, -0.35, -0.25, 0, 0.15, 0.2]))
    widths = profile(0.15, [-0.55, -0.3, -0.12, 0, 0, 0.08, 0.12])
    lean = 60 * np.log(profile(0.11, [0, -0.08, 0, 0, 0, 0.05, 0]))
    row = np.clip(points[:, 1] - heights[0], 0, len(heights) - 1.01)
    below, past = row.astype(int), row % 1
    y, width, forward = (
        table[below] + past * np.diff(table)[below]
        for table in (raised - raised[260], widths, lean)
    )
    z = 75 + (points[:, 2] - 75) * np.exp(strength * rng.normal(0, 0.15)) + forward
    return np.column_stack([points[:, 0] * width, y, z])


def coarse_triangles(model: MorphableModel, kept: Ints, count: int, rng: Rng) -> Ints:
    """The skin as a symmetric low-poly mesh, by clustering its vertices round about `count`.

    The `kept` vertices are among those that remain.
    """
    outer = model.regions["exposed"] & model.regions["skin"]
    half = rng.permutation(np.flatnonzero(outer & (model.mean[:, 0] > -0.1)))
    density = np.where(model.regions["face"][half], 3.0, 1)
    seeds = half[spread_out(model.mean[half], count // 2, density)]
    opposite = cKDTree(model.mean).query(model.mean[seeds] * [-1, 1, 1])[1]
    seeds = np.unique(np.concatenate([kept, seeds, np.asarray(opposite)]))
    owner = seeds[cKDTree(model.mean[seeds]).query(model.mean)[1]]
    triangles = owner[model.triangles[model.regions["exposed"][model.triangles].any(axis=1)]]
    distinct = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    coarse: Ints = np.unique(np.sort(triangles[distinct], axis=1), axis=0)
    return coarse
