"""An orthographic z-buffer. The camera looks down -Z, so a greater depth is nearer."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints, Mask
from .mesh import area_normals, dots, unit_vectors, vertex_normals

_PIXEL_TESTS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Window:
    """A grid of rays: the one at [row, column] is at x = left + column * step, y = bottom + ...."""

    left: float
    bottom: float
    step: float
    rows: int
    columns: int

    @classmethod
    def around(cls, points: Floats, step: float) -> "Window":
        """The grid that covers `points` (n, 3), with rays at multiples of `step`."""
        low = np.floor(points[:, :2].min(axis=0) / step)
        columns, rows = np.ceil(points[:, :2].max(axis=0) / step) - low + 1
        return cls(float(low[0] * step), float(low[1] * step), step, int(rows), int(columns))

    @classmethod
    def square(cls, centre: Floats, width: float, pixels: int) -> "Window":
        half = width * (pixels - 1) / pixels / 2
        return cls(float(centre[0] - half), float(centre[1] - half), width / pixels, pixels, pixels)

    def grid_coordinates(self, points: Floats) -> Floats:
        """Fractional column and row (n, 2) of `points` (n, 3)."""
        places: Floats = (points[:, :2] - np.array([self.left, self.bottom])) / self.step
        return places

    def points(self, pixels: Ints, depth: Floats) -> Floats:
        """Positions (n, 3) for flat pixel numbers (n,) and their depths."""
        row, column = np.divmod(pixels, self.columns)
        return np.column_stack(
            [self.left + column * self.step, self.bottom + row * self.step, depth]
        )


@dataclass(frozen=True, eq=False)
class Hits:
    """Where rays cross triangles: flat `pixels`, `triangles`, `depth` (n,) and `weights` (n, 3)."""

    pixels: Ints
    triangles: Ints
    depth: Floats
    weights: Floats

    def __getitem__(self, chosen: Ints | Mask) -> "Hits":
        return Hits(
            self.pixels[chosen], self.triangles[chosen], self.depth[chosen], self.weights[chosen]
        )


@dataclass(frozen=True, eq=False)
class DepthMap:
    """The nearest hit of each ray that has one. Row 0 of its images is at the bottom."""

    window: Window
    hits: Hits

    def image(self, values: Floats | Ints, background: float) -> Floats:
        """Spread one value for each hit over (rows, columns)."""
        flat = np.full(self.window.rows * self.window.columns, background, float)
        flat[self.hits.pixels] = values
        return flat.reshape(self.window.rows, self.window.columns)

    @property
    def depth(self) -> Floats:
        """(rows, columns), -inf where a ray hits nothing."""
        return self.image(self.hits.depth, -np.inf)

    @property
    def triangle_ids(self) -> Ints:
        """(rows, columns), -1 where a ray hits nothing."""
        return self.image(self.hits.triangles, -1).astype(int)

    def sees(self, points: Floats, tolerance: float) -> Mask:
        """Which `points` (n, 3) are at most `tolerance` behind one of the four rays round them."""
        farthest = ndimage.minimum_filter(np.pad(self.depth, 2, constant_values=-np.inf), 2)
        corner = np.floor(self.window.grid_coordinates(points)).astype(int) + 3
        column, row = np.clip(corner, 0, np.array(farthest.shape[::-1]) - 1).T
        seen: Mask = points[:, 2] >= farthest[row, column] - tolerance
        return seen


def all_hits(vertices: Floats, triangles: Ints, window: Window) -> Hits:
    """Every crossing of a ray with a triangle, hidden or not, in no particular order."""
    parts = list(_hits_in_batches(vertices, triangles, window))
    return Hits(
        np.concatenate([part.pixels for part in parts]),
        np.concatenate([part.triangles for part in parts]),
        np.concatenate([part.depth for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )


def _hits_in_batches(vertices: Floats, triangles: Ints, window: Window) -> Iterator[Hits]:
    corners = np.ascontiguousarray(triangles.T)
    x, y = (np.take(axis, corners) for axis in window.grid_coordinates(vertices).T)
    left, width = _covered(x, window.columns)
    bottom, height = _covered(y, window.rows)
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    counts = width * height * (np.abs(area) > 1e-12)
    drawn = np.flatnonzero(counts)
    batches = np.cumsum(counts[drawn]) // _PIXEL_TESTS_AT_ONCE
    for batch in np.split(drawn, np.flatnonzero(np.diff(batches)) + 1):
        sizes = counts[batch]
        owner = np.repeat(batch, sizes)
        place = np.arange(len(owner)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        row, column = np.divmod(place, width[owner])
        row, column = row + bottom[owner], column + left[owner]
        across, up = x.take(owner, axis=1) - column, y.take(owner, axis=1) - row
        first = (across[1] * up[2] - across[2] * up[1]) / area[owner]
        second = (across[2] * up[0] - across[0] * up[2]) / area[owner]
        inside = np.flatnonzero((first >= -1e-9) & (second >= -1e-9) & (first + second <= 1 + 1e-9))
        first, second, owner = first[inside], second[inside], owner[inside]
        weights = np.column_stack([first, second, 1 - first - second])
        depth = dots(weights, vertices[:, 2].take(triangles.take(owner, axis=0)))
        yield Hits(row[inside] * window.columns + column[inside], owner, depth, weights)


def _covered(coordinates: Floats, count: int) -> tuple[Ints, Ints]:
    """The first grid line, and how many, that each triangle's `coordinates` (3, m) span."""
    first = np.clip(np.ceil(coordinates.min(axis=0)), 0, count).astype(int)
    last = np.clip(np.floor(coordinates.max(axis=0)), -1, count - 1).astype(int)
    return first, np.maximum(last - first + 1, 0)


def z_buffer(pixels: Ints, depth: Floats, size: int, background: float = -np.inf) -> Floats:
    """The greatest `depth` (n,) at each of `size` flat pixels."""
    nearest = np.full(size, background, depth.dtype)
    np.maximum.at(nearest, pixels, depth)
    return nearest


def foremost(pixels: Ints, depth: Floats, size: int) -> Ints:
    """Which entry has the greatest depth at each of `size` flat pixels; -1 where there is none."""
    winners = np.full(size, -1)
    in_front = np.flatnonzero(z_buffer(pixels, depth, size).take(pixels) == depth)
    winners[pixels[in_front]] = in_front
    return winners


def nearest_of(pixels: Ints, depth: Floats) -> Ints:
    """The foremost entry of each pixel that occurs, in rising order."""
    winners = foremost(pixels, depth, int(pixels.max(initial=0)) + 1)
    return winners[winners >= 0]


def rasterise(vertices: Floats, triangles: Ints, window: Window) -> DepthMap:
    """What the camera sees of a mesh of any winding."""
    hits = all_hits(vertices, triangles, window)
    return DepthMap(window, hits[nearest_of(hits.pixels, hits.depth)])


def shade(
    vertices: Floats,
    triangles: Ints,
    window: Window,
    *,
    smooth: bool = True,
    background: float = 1.0,
) -> Floats:
    """A grey picture (rows, columns) from 0 to 1, top row first. Bare points are drawn as dots."""
    if len(triangles):
        view = rasterise(vertices, triangles, window)
        brightness = lit(vertices, triangles, view.hits, smooth=smooth)
    else:
        view = splat(vertices, window)
        behind = view.hits.depth.max(initial=-np.inf) - view.hits.depth
        brightness = 0.1 + 0.75 * np.exp(-behind / (0.3 * window.step * window.columns))
    return view.image(brightness, background)[::-1]


def lit(vertices: Floats, triangles: Ints, hits: Hits, *, smooth: bool) -> Floats:
    """The brightness (n,) of a mesh at each of its `hits`."""
    normals = _hit_normals(vertices, triangles, hits, smooth)
    normals *= np.where(normals[:, 2:] < 0, -1, 1)
    key_light = np.maximum(normals @ unit_vectors(np.array([-0.45, 0.55, 0.7])), 0)
    brightness: Floats = 0.1 + 0.55 * key_light + 0.25 * normals[:, 2]
    return brightness


def _hit_normals(vertices: Floats, triangles: Ints, hits: Hits, smooth: bool) -> Floats:
    corners = triangles[hits.triangles]
    flat = unit_vectors(area_normals(vertices, corners))
    if not smooth:
        return flat
    blended = np.einsum("nc,ncd->nd", hits.weights, vertex_normals(vertices, triangles)[corners])
    # Mixed winding cancels vertex normals; such pixels keep their triangle's own.
    return np.where(dots(blended, flat)[:, None] > 0.5, unit_vectors(blended), flat)


def splat(points: Floats, window: Window) -> DepthMap:
    """What the camera sees of bare points. The hits' `triangles` are the points' numbers."""
    column, row = np.rint(window.grid_coordinates(points)).T
    inside = (column >= 0) & (column < window.columns) & (row >= 0) & (row < window.rows)
    pixels, depth = (row * window.columns + column)[inside].astype(int), points[inside, 2]
    hits = Hits(pixels, np.flatnonzero(inside), depth, np.zeros((len(depth), 3)))
    return DepthMap(window, hits[nearest_of(pixels, depth)])
