"""The preparation of Guan et al.: a scan as a smooth, gap-free, evenly sampled surface.

Like the paper's Cyberware scans, it is a radius for each angle and height round the head's axis.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints, Mask
from ..geometry.mesh import dots, unit_vectors
from ..geometry.raster import z_buffer
from ..scan.sampling import Samples

CELL = 1.25  # millimetres between rows, and between columns at _FACE_RADIUS
_FACE_RADIUS = 95.0
_AXIS_Z = -15.0
_MAX_RADIUS = 150.0
_BURR_MM = 2.5
_HIDDEN_MM = 5.0
# Extents are the first column and row, then the last.
WHOLE_HEAD = np.array([[-238, -125], [238, 90]])


def unrolled(points: Floats) -> Floats:
    """Head-frame points (..., 3) as column, row (both 0 straight ahead) and radius."""
    x, y, z = points[..., 0], points[..., 1], points[..., 2] - _AXIS_Z
    return np.stack([np.arctan2(x, z) * (_FACE_RADIUS / CELL), y / CELL, np.hypot(x, z)], axis=-1)


def rolled(places: Floats) -> Floats:
    """The inverse of `unrolled`."""
    angle, radius = places[..., 0] * (CELL / _FACE_RADIUS), places[..., 2]
    return np.stack(
        [radius * np.sin(angle), places[..., 1] * CELL, radius * np.cos(angle) + _AXIS_Z], axis=-1
    )


@dataclass(frozen=True, eq=False)
class RangeMap:
    """`radius` (rows, columns), and how much of each cell was `seen` by the scanner, from 0 to 1.

    corner: the column and row (2,) of cell [0, 0].
    """

    radius: Floats
    seen: Floats
    corner: Ints

    @cached_property
    def vertices(self) -> Floats:
        """(rows, columns, 3) in the head frame."""
        row, column = np.indices(self.radius.shape) + self.corner[::-1, None, None]
        return rolled(np.stack([column, row, self.radius], axis=-1).astype(np.float32))

    def cells(self, places: Floats | Ints) -> Ints:
        """Flat numbers of the cells nearest to `places` (..., 2 or more) of column and row."""
        rows, columns = self.radius.shape
        column = np.clip(np.rint(places[..., 0]).astype(np.int32) - self.corner[0], 0, columns - 1)
        row = np.clip(np.rint(places[..., 1]).astype(np.int32) - self.corner[1], 0, rows - 1)
        numbers: Ints = row * columns + column
        return numbers

    def cropped(self, extent: Ints) -> "RangeMap":
        (left, bottom), (right, top) = extent - self.corner
        part = np.s_[bottom : top + 1, left : right + 1]
        return RangeMap(self.radius[part], self.seen[part], extent[0])

    def on_surface(self, points: Floats) -> Floats:
        """`points` (n, 3) moved towards or away from the axis until they lie on the surface."""
        places = unrolled(points)
        places[:, 2] = interpolated(self.radius, places[:, :2] - self.corner)
        return rolled(places)

    def covers(self, points: Floats) -> Mask:
        covered: Mask = self.seen.take(self.cells(unrolled(points))) > 0.5
        return covered


def interpolated(image: Floats, places: Floats) -> Floats:
    """The values (...) of `image` at fractional columns and rows (..., 2)."""
    where = np.moveaxis(places[..., ::-1], -1, 0)
    values: Floats = ndimage.map_coordinates(image, where, order=1, mode="nearest")
    return values


def range_map(samples: Samples, extent: Ints = WHOLE_HEAD) -> RangeMap:
    """Resample the outermost surface, without burrs, lightly smoothed, with its holes filled."""
    columns, rows = extent[1] - extent[0] + 1
    places = unrolled(samples.points)
    column, row = (np.rint(places[:, axis]).astype(int) - extent[0, axis] for axis in (0, 1))
    x, z, radius = samples.points[:, 0], samples.points[:, 2] - _AXIS_Z, places[:, 2]
    facing = (samples.normals[:, 0] * x + samples.normals[:, 2] * z) / np.maximum(radius, 1)
    inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows) & (radius < _MAX_RADIUS)
    cells, radius, facing = (row * columns + column)[inside], radius[inside], facing[inside]

    ahead = radius - _outer_envelope(cells, radius, (rows, columns)).take(cells)
    weights = (ahead < _BURR_MM) * (ahead > -_HIDDEN_MM) * np.clip(np.abs(facing), 0.2, 1)
    sums = np.array(
        [np.bincount(cells, part, rows * columns) for part in (weights * radius, weights)], "f4"
    ).reshape(2, rows, columns)
    seen = ndimage.uniform_filter((ndimage.maximum_filter(sums[1], 3) > 0).astype(np.float32), 3)
    return RangeMap(_filled(sums), seen, extent[0])


def _outer_envelope(cells: Ints, radius: Floats, shape: tuple[int, int]) -> Floats:
    """The greatest radius in each cell, less anything too thin to be part of a face."""
    outer = z_buffer(cells, radius.astype(np.float32), shape[0] * shape[1], 0)
    closed = ndimage.maximum_filter(outer.reshape(shape), 3)
    opened = ndimage.minimum_filter(np.where(closed > 0, closed, _MAX_RADIUS), 5)
    company = ndimage.uniform_filter((closed > 0).astype(np.float32), 5)  # 9 / 25 for a lone point
    envelope: Floats = ndimage.maximum_filter(opened * (company > 0.4), 3)
    return envelope


def _filled(sums: Floats) -> Floats:
    """Smooth radii from weighted sums and weights (2, rows, columns). Gaps take coarser values."""
    rows, columns = sums.shape[1:]
    if min(rows, columns) > 3:
        coarse = _filled(halved(sums))
        guess = ndimage.uniform_filter(coarse.repeat(2, 0).repeat(2, 1), 3)[:rows, :columns]
    else:
        guess = (sums[0].sum() + 1e-6 * _FACE_RADIUS) / (sums[1].sum() + 1e-6)
    total, weight = ndimage.gaussian_filter(sums, (0, 0.7, 0.7), truncate=3)
    radius: Floats = (total + 0.005 * guess) / (weight + 0.005)
    return radius.astype(np.float32)


def halved(images: Floats) -> Floats:
    """Means of 2 x 2 blocks of (k, rows, columns); an odd last row or column is repeated."""
    even = np.pad(images, [(0, 0), *((0, size % 2) for size in images.shape[1:])], mode="edge")
    pairs = even[:, ::2] + even[:, 1::2]
    return (pairs[:, :, ::2] + pairs[:, :, 1::2]) / 4


def principal_curvatures(surface: RangeMap, smoothing: float) -> tuple[Floats, Floats]:
    """The least and greatest curvature of each cell at a scale of `smoothing` mm; convex is +."""
    points = ndimage.gaussian_filter(surface.vertices, (smoothing / CELL, smoothing / CELL, 0))
    up, across = np.array(np.gradient(points, axis=(0, 1)))
    up_up, up_across = np.array(np.gradient(up, axis=(0, 1)))
    normals = unit_vectors(np.cross(across, up))
    e, f, g = dots(across, across), dots(across, up), dots(up, up)
    bend_e, bend_f, bend_g = (
        -dots(second, normals) for second in (np.gradient(across, axis=1), up_across, up_up)
    )
    area = np.maximum(e * g - f * f, 1e-9)
    mean = (e * bend_g - 2 * f * bend_f + g * bend_e) / (2 * area)
    gap = np.sqrt(np.maximum(mean**2 - (bend_e * bend_g - bend_f**2) / area, 0))
    return mean - gap, mean + gap
