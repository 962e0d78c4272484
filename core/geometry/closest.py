"""Closest points on a triangle mesh."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints
from .mesh import dots, lengths
from .surface_points import SurfacePoints


def closest_in_triangles(points: Floats, corners: Floats) -> Floats:
    """Barycentric weights (..., 3) of the spot nearest `points` (..., 3) in (..., 3, 3) corners."""
    first, second, third = np.moveaxis(corners, -2, 0)
    side_u, side_v, spoke = second - first, third - first, points - first
    uu, uv, vv = dots(side_u, side_u), dots(side_u, side_v), dots(side_v, side_v)
    along_u, along_v = dots(spoke, side_u), dots(spoke, side_v)
    tiny = np.finfo(uu.dtype).tiny ** 0.25
    area = uu * vv - uv * uv
    u = (vv * along_u - uv * along_v) / np.maximum(area, tiny)
    v = (uu * along_v - uv * along_u) / np.maximum(area, tiny)
    inside = (u >= 0) & (v >= 0) & (u + v <= 1) & (area > 1e-6 * uu * vv)

    zero = np.zeros_like(u)
    on_far_side = np.clip((along_v - along_u + uu - uv) / np.maximum(uu - 2 * uv + vv, tiny), 0, 1)
    us = np.stack([np.clip(along_u / np.maximum(uu, tiny), 0, 1), zero, 1 - on_far_side])
    vs = np.stack([zero, np.clip(along_v / np.maximum(vv, tiny), 0, 1), on_far_side])
    gaps = us * (us * uu + 2 * vs * uv - 2 * along_u) + vs * (vs * vv - 2 * along_v)
    side = gaps.argmin(axis=0)
    u, v = np.where(inside, u, side.choose(us)), np.where(inside, v, side.choose(vs))
    return np.stack([1 - u - v, u, v], axis=-1)


class ClosestPoints:
    """Answers closest-point queries on one mesh, whatever the sizes of its triangles."""

    def __init__(self, vertices: Floats, triangles: Ints) -> None:
        self.vertices, self.triangles = vertices, triangles
        markers, self._owners = _markers(vertices[triangles])
        self._tree = cKDTree(markers, balanced_tree=False, compact_nodes=False)

    def query(self, points: Floats, *, candidates: int = 8) -> tuple[SurfacePoints, Ints, Floats]:
        """For `points` (n, 3): the nearest spots, their triangles and their distances.

        Only the triangles of the `candidates` nearest markers are tried, which is exact for
        points near the surface and close to it for the rest.
        """
        count = min(candidates, self._tree.n)
        tried = self._owners[self._tree.query(points, count)[1].reshape(len(points), count)]
        corners = self.vertices[self.triangles[tried]]
        weights = closest_in_triangles(points[:, None], corners)
        gaps = lengths(np.einsum("nkc,nkcd->nkd", weights, corners) - points[:, None])
        best = np.arange(len(points)), gaps.argmin(axis=1)
        return SurfacePoints(self.triangles[tried[best]], weights[best]), tried[best], gaps[best]


def _markers(corners: Floats) -> tuple[Floats, Ints]:
    """Triangle centres, with more points on triangles far longer than usual, and their owners."""
    longest = lengths(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    usual = max(float(np.median(longest)), 1e-30)
    extra = np.minimum(longest / usual, 16).astype(int) ** 2 - 1
    owners = np.repeat(np.arange(len(corners)), np.maximum(extra, 0))
    spread = np.einsum("nc,ncd->nd", even_weights(len(owners)), corners[owners])
    return np.vstack([corners.mean(axis=1), spread]), np.r_[np.arange(len(corners)), owners]


def even_weights(count: int) -> Floats:
    """Barycentric weights (count, 3), any run of which covers a triangle evenly."""
    pairs = (1 / 3 + np.arange(count)[:, None] * [0.7548776662466927, 0.5698402909980532]) % 1
    pairs = np.where(pairs.sum(axis=1, keepdims=True) > 1, 1 - pairs, pairs)
    return np.column_stack([1 - pairs.sum(axis=1), pairs])
