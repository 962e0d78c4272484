"""Coloured scenes, and the surface samples from which the detector's examples are drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cache

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints, Mask
from ..geometry.closest import even_weights
from ..geometry.mesh import area_normals, lengths
from .canvas import Canvas
from .shapes import Mesh, Rng, join

_NOISE_CELLS = 64
_MOST_ON_A_TRIANGLE = 6000


class Stuff(Enum):
    SKIN = 0  # takes the canvas's paint and relief
    EYE = 1  # takes its iris
    FLESH = 2  # belongs to the head, but keeps its own colour
    OTHER = 3  # hair, clothes, hands and props


@dataclass(frozen=True, eq=False)
class Material:
    """Two colours, mixed by noise whose `grain` (3,) is in mm. `bumps` in mm follow that noise.

    A high `contrast` gives patches with sharp edges, and a long grain gives stripes or strands.
    """

    colour: Floats
    second: Floats
    grain: Floats = field(default_factory=lambda: np.full(3, 10.0))
    contrast: float = 0.3
    bumps: float = 0.0

    @classmethod
    def plain(cls, colour: Floats) -> "Material":
        return cls(colour, colour, contrast=0)


@dataclass(frozen=True, eq=False)
class Part:
    mesh: Mesh
    material: Material
    stuff: Stuff = Stuff.OTHER


@dataclass(frozen=True, eq=False)
class Splats:
    """`points` (n, 3) with `values` (n, 4): an sRGB colour, and 1 for the head's own surface.

    `ranks` (n,) is the density, in samples a square millimetre, at which each one appears.
    """

    points: Floats
    values: Floats
    ranks: Floats

    def only(self, kept: Mask) -> "Splats":
        rows = np.flatnonzero(kept)
        return Splats(*(x.take(rows, axis=0) for x in (self.points, self.values, self.ranks)))

    def thinned(self, density: float) -> "Splats":
        return self.only(self.ranks < density)


def any_colour(rng: Rng) -> Floats:
    grey = rng.uniform(0.03, 1)
    colour: Floats = grey + rng.uniform(0, 1) ** 0.7 * (rng.random(3) - grey)
    return colour


def cloth(rng: Rng) -> Material:
    """Plain, mottled, striped or patched."""
    colour = any_colour(rng)
    if rng.random() < 0.45:
        return Material.plain(colour)
    grain = np.exp(rng.uniform(1.5, 4)) * rng.choice([1, 1, 12], 3)
    bumps = rng.choice([0, 0.06]) * grain.min()
    return Material(colour, any_colour(rng), grain, rng.choice([0.15, 0.5, 8]), bumps)


@cache
def _noise_volume() -> Floats:
    white = np.random.default_rng(0).normal(size=(_NOISE_CELLS,) * 3)
    smooth = ndimage.gaussian_filter(white, 2.5, mode="wrap")
    volume: Floats = (smooth / smooth.std()).astype(np.float32).ravel()
    return volume


def noise(points: Floats, grain: Floats | float, rng: Rng) -> Floats:
    """Unit noise (n,) from a table: rougher than `random_field`, and many times quicker."""
    scale, shift = np.asarray(5 / grain, np.float32), rng.uniform(0, 64, 3).astype(np.float32)
    x, y, z = (np.floor(points * scale + shift).astype(np.int32) & (_NOISE_CELLS - 1)).T
    values: Floats = _noise_volume().take((x * _NOISE_CELLS + y) * _NOISE_CELLS + z)
    return values


def sample(
    parts: Sequence[Part], canvas: Canvas | None, density: Callable[[Floats], Floats], rng: Rng
) -> Splats:
    """Even samples of the parts, at the `density` (n,) that is wanted at any points (n, 3)."""
    whole = join(part.mesh for part in parts)
    points, ranks, owners = _scatter(whole.points.astype(np.float32), whole.triangles, density, rng)
    ends = np.searchsorted(owners, np.cumsum([0] + [len(part.mesh.triangles) for part in parts]))
    values = np.empty((len(points), 4), np.float32)
    for part, start, end in zip(parts, ends, ends[1:], strict=False):
        own, colours = points[start:end], values[start:end, :3]
        values[start:end, 3] = part.stuff is not Stuff.OTHER
        _apply(part.material, own, colours, rng)
        if canvas is not None and part.stuff in (Stuff.SKIN, Stuff.EYE):
            canvas.apply(own, colours, eyeball=part.stuff is Stuff.EYE)
    return Splats(points, values, ranks)


def _scatter(
    vertices: Floats, triangles: Ints, density: Callable[[Floats], Floats], rng: Rng
) -> tuple[Floats, Floats, Ints]:
    areas = lengths(area_normals(vertices, triangles)) / 2
    first, second, third = density(vertices).take(triangles.T)
    shares = np.minimum(areas * np.maximum(np.maximum(first, second), third), _MOST_ON_A_TRIANGLE)
    lots = rng.random(len(areas), np.float32)
    counts = np.ceil(shares - lots).astype(int)
    owners = np.repeat(np.arange(len(counts)), counts)
    turns = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    weights = even_weights(counts.max(initial=0)).astype(np.float32).take(turns, axis=0)
    corners = vertices.take(triangles.take(owners, axis=0), axis=0)
    ranks = (turns.astype(np.float32) + lots.take(owners)) / areas.take(owners)
    return np.einsum("nc,ncd->nd", weights, corners), ranks, owners


def _apply(material: Material, points: Floats, colours: Floats, rng: Rng) -> None:
    """Colour and roughen samples in place."""
    colours[:] = material.colour
    if not material.contrast or not len(points):
        return
    folded = points.copy()
    if material.contrast > 1:  # printed patterns are symmetric, as faces are
        folded[:, 0] = np.abs(folded[:, 0])
    pattern = noise(folded, material.grain, rng)
    share = np.clip(0.5 + material.contrast * pattern, 0, 1)
    colours += share[:, None] * (material.second - material.colour).astype(np.float32)
    if material.bumps:
        points[:, 2] += material.bumps * pattern
        points[:, 0] += material.bumps * noise(folded, material.grain, rng)
