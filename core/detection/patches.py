"""Places that might be a nose tip, each with a depth map of its surroundings.

Points here are thinned to VOXEL and scaled as if the head, if there is one, were life-sized.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints
from ..geometry.mesh import dots, lengths, sum_by, unit_vectors
from ..geometry.points import quick_tree, thinnest_axes
from ..geometry.raster import z_buffer

VOXEL = 8.0
ROLLS = 12
_SECTORS = 2 * ROLLS
_RINGS = np.array([8, 16, 25, 35, 46, 58, 71])
FEATURES = 2 * len(_RINGS) * _SECTORS
_CELL = 9.0
_CELLS = 19
_TIP_RADIUS = 25.0
_PATCH_RADIUS = 92.0
_IN_FRONT = 14.0  # anything this far ahead of a nose tip is debris or a hand
_MOST_TIPS = 1200


@dataclass(frozen=True, eq=False)
class Patches:
    """tips (n, 3); axes (n, 3, 3), as rows, the last outwards; polar maps (n, 2 rings, sectors)."""

    tips: Floats
    axes: Floats
    maps: Floats

    def features(self, patch: Ints, roll: Ints) -> Floats:
        """The maps (m, FEATURES) of the given patches, each turned by its roll."""
        turns = (np.arange(_SECTORS) + 2 * np.arange(ROLLS)[:, None]) % _SECTORS
        order = np.arange(0, FEATURES, _SECTORS)[:, None] + turns[:, None]
        return self.maps.take(patch[:, None] * FEATURES + order.reshape(ROLLS, -1)[roll])

    def frames(self, patch: Ints, roll: Ints) -> Floats:
        """The axes (m, 3, 3), as rows, that go with `features`."""
        angle = 2 * np.pi * roll[:, None] / ROLLS
        x, y, z = self.axes[patch].transpose(1, 0, 2)
        cos, sin = np.cos(angle), np.sin(angle)
        return np.stack([cos * x + sin * y, cos * y - sin * x, z], axis=1)


def nose_patches(points: Floats) -> Patches:
    tree = quick_tree(points)
    tips = points[_protruding(points, tree)]
    pairs = quick_tree(tips).sparse_distance_matrix(tree, _PATCH_RADIUS, output_type="ndarray")
    patch = np.ascontiguousarray(pairs["i"])
    spokes = points.take(pairs["j"], axis=0) - tips.take(patch, axis=0)
    near = pairs["v"] < 58
    sums = sum_by(patch[near], _moments(spokes[near]), len(tips))
    centres, outward = _centres_and_normals(sums)
    outward *= np.where(dots(centres, outward) > 0, -1, 1)[:, None]
    across = unit_vectors(np.cross(outward, np.eye(3)[np.abs(outward).argmin(axis=1)]))
    axes = np.stack([across, np.cross(outward, across), outward], axis=1).astype(np.float32)
    local = dots(axes.take(patch, axis=0), spokes[:, None])
    clear = local[:, 2] < _IN_FRONT
    return Patches(tips, axes, _polar_maps(local[clear], patch[clear], len(tips)))


def _moments(points: Floats) -> Floats:
    x, y, z = points.T
    return np.array([np.ones_like(x), x, y, z, x * x, x * y, x * z, y * y, y * z, z * z]).T


def _centres_and_normals(sums: Floats) -> tuple[Floats, Floats]:
    means = sums / sums[:, :1]
    centres = means[:, 1:4]
    squares = means[:, [4, 5, 6, 5, 7, 8, 6, 8, 9]].reshape(-1, 3, 3)
    return centres, thinnest_axes(squares - centres[:, :, None] * centres[:, None])


def _protruding(points: Floats, tree: cKDTree) -> Ints:
    """The points that stand out from their neighbourhood more than those beside them."""
    first, second = np.array(tree.query_pairs(_TIP_RADIUS, output_type="ndarray").T)
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(len(points),) * 2)
    moments = np.ascontiguousarray(_moments(points.astype(float)))
    sums = moments + links @ moments + links.T @ moments
    centres, normals = _centres_and_normals(sums)
    offsets = points - centres
    height = (np.abs(dots(offsets, normals)) + 0.4 * lengths(offsets)) * (sums[:, 0] >= 10)
    high = np.flatnonzero(height > 6)
    first, second = high[quick_tree(points[high]).query_pairs(14, output_type="ndarray")].T
    peaks = np.setdiff1d(high, np.where(height[first] < height[second], first, second))
    return peaks[np.argsort(-height[peaks])[:_MOST_TIPS]]


def _polar_maps(local: Floats, patch: Ints, count: int) -> Floats:
    """The nearest surface seen along each patch's axis, and where there is any."""
    column, row = np.clip(local[:, :2].T / _CELL + _CELLS / 2, 0, _CELLS - 1).astype(int)
    depths = z_buffer((patch * _CELLS + row) * _CELLS + column, local[:, 2], count * _CELLS**2)
    seen = np.isfinite(depths).reshape(count, _CELLS**2)
    heights = np.where(seen, np.clip(depths.reshape(seen.shape) / 20 + 1.3, -2, 2.5), 0)
    cover = seen.astype(np.float32) @ _to_polar()
    maps: Floats = np.hstack([heights @ _to_polar() / np.maximum(cover, 0.05), cover - 1])
    return np.ascontiguousarray(maps, np.float32)


@cache
def _to_polar() -> Floats:
    angles = 2 * np.pi * np.arange(_SECTORS) / _SECTORS
    cells = np.arange(_CELLS)[:, None] - _CELLS // 2
    across, up = (
        np.maximum(1 - np.abs(cells - np.outer(_RINGS / _CELL, wave(angles)).ravel()), 0)
        for wave in (np.cos, np.sin)
    )
    bilinear: Floats = (up[:, None] * across).reshape(_CELLS**2, -1).astype(np.float32)
    return bilinear
