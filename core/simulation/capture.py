"""A scanner's flaws on coloured samples: shadows, holes, noise, lighting and missing parts."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.mesh import lengths, unit_vectors
from ..geometry.raster import z_buffer
from .scenes import Splats, noise
from .shapes import Rng, turn

_GRID = 256


def scanned(splats: Splats, points: Floats, rng: Rng) -> Splats:
    """What a scanner keeps of a head whose 68 `points` are given, as a mesh or a sparse cloud."""
    if rng.random() < 0.65:
        profile = rng.random() < 0.08
        yaw = rng.choice([-1, 1]) * rng.uniform(55, 90) if profile else rng.normal(0, 16)
        sweep = [0] if profile or rng.random() < 0.5 else np.array([-1, 0, 1]) * rng.uniform(25, 65)
        views = [turn(yaw + step, rng.normal(0, 12)) for step in sweep]
        splats = splats.only(np.any([_in_sight(splats.points, view) for view in views], axis=0))
        if rng.random() < 0.4:
            splats = splats.thinned(np.exp(rng.uniform(np.log(0.14), np.log(0.9))))
    holes = [
        (points[rng.integers(68)] + rng.normal(0, [14, 14, 3]), rng.uniform(3, 11))
        for _ in range(rng.poisson(0.8))
    ]
    if rng.random() < 0.2:  # dark brows return no light
        shift = rng.normal([0, -1.5, 0], [2, 2.5, 0])
        radius = rng.uniform(2.5, 7)
        holes += [(point + shift + rng.normal(0, 1, 3), radius) for point in points[17:27]]
    if rng.random() < 0.06:
        holes += [
            (points[first : first + 6].mean(axis=0), rng.uniform(5, 11)) for first in (36, 42)
        ]
    splats = splats.only(_clear_of(splats.points, holes))
    return _lit(noisy(splats, rng), rng)


def cropped(splats: Splats, points: Floats, rng: Rng) -> Splats:
    """Often whole; otherwise a bust, a face alone, half a face, or a head cut off at the nose."""
    x, y, z = splats.points.T
    lot = rng.random()
    if lot < 0.14:
        radii = rng.uniform([60, 75, 65], [95, 115, 110]).astype(np.float32)
        centre = points[17:].mean(axis=0).astype(np.float32)
        return splats.only(lengths((splats.points - centre) / radii) < 1)
    if lot < 0.18:
        return splats.only(rng.choice([-1, 1]) * x > rng.uniform(-20, 6))
    if lot < 0.2:
        return splats.only(y > points[33, 1] + rng.uniform(-15, 5))
    if lot < 0.32:
        return splats.only(z + 10 * noise(splats.points, 40, rng) > rng.uniform(-50, 30))
    if lot < 0.5:
        return splats.only(y > points[8, 1] - rng.uniform(0, 180))
    return splats


def _in_sight(points: Floats, view: Floats) -> Mask:
    """Tested on two grids: a fine one for the dense face, and a coarse one for all else."""
    x, y, z = view.astype(np.float32) @ points.T
    seen = np.ones(len(z), bool)
    for step in (1.6, 5.0):
        column, row = (np.clip(a / step + _GRID / 2, 0, _GRID - 1).astype(np.intp) for a in (x, y))
        pixel = row * _GRID + column
        front = z_buffer(pixel, z, _GRID**2)
        seen &= z > front.take(pixel) - (2.2 * step if step < 2 else 4 * step)
    return seen


def _clear_of(points: Floats, holes: list[tuple[Floats, float]]) -> Mask:
    x, y, z = np.ascontiguousarray(points.T)
    clear = np.ones(len(points), bool)
    for centre, radius in holes:
        a, b, c = centre.astype(np.float32)
        clear &= (x - a) ** 2 + (y - b) ** 2 + 0.3 * (z - c) ** 2 > radius**2
    return clear


def noisy(splats: Splats, rng: Rng) -> Splats:
    points = splats.points.copy()
    points[:, 2] += rng.exponential(0.08) * noise(points, rng.uniform(1, 3), rng)
    points[:, 2] += rng.exponential(0.15) * noise(points, rng.uniform(4, 12), rng)
    if rng.random() < 0.25:
        points[:, 2] += rng.uniform(0, 0.4) * rng.standard_normal(len(points), np.float32)
    if rng.random() < 0.35:  # spikes and stray points
        strays = rng.integers(len(points), size=int(len(points) * rng.uniform(0, 0.005)))
        points[strays] += rng.laplace(0, rng.choice([[0, 0, 7], [50, 50, 50]]), (len(strays), 3))
    return replace(splats, points=points)


def _lit(splats: Splats, rng: Rng) -> Splats:
    """Uneven light across the scene. Shading by the surface is added to each picture."""
    slope = (unit_vectors(rng.normal(size=3)) * rng.uniform(0, 0.006)).astype(np.float32)
    light = np.clip(splats.points @ slope - 80 * slope[2], -0.6, 0.4)
    light += rng.uniform(0, 0.06) * noise(splats.points, rng.uniform(1.5, 25), rng)
    values = splats.values.copy()
    values[:, :3] *= np.exp(light)[:, None]
    return replace(splats, values=values)
