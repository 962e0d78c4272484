"""How far points lie from a scan's own surface, be it a mesh or a point cloud."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.closest import ClosestPoints
from ..geometry.mesh import lengths
from ..geometry.points import quick_tree
from . import Scan

_DENSE = 500_000  # points within reach, past which triangles add nothing but time
_FEW_QUERIES = 200  # these can afford a wider search, which coarse meshes need


@dataclass(frozen=True, eq=False)
class Offsets:
    """`vectors` (n, 3) lead from the scan to each point; they are NaN where none is in reach.

    spans: (n,) how far apart the scan's points are there, or 0 where triangles join them.
    """

    vectors: Floats
    spans: Floats

    @property
    def distances(self) -> Floats:
        """Infinite where the scan is out of reach."""
        return np.nan_to_num(lengths(self.vectors), nan=np.inf)


def offsets_from(scan: Scan, points: Floats, reach: float) -> Offsets:
    """For `points` (n, 3) in the scan's coordinates. Surface further than `reach` may be missed."""
    low, high = points.min(axis=0) - reach, points.max(axis=0) + reach
    # A triangle is out of reach if all its corners are beyond one side of the points' box.
    beyond = np.packbits(np.hstack([scan.points < low, scan.points > high]), axis=1)[:, 0]
    inside = np.flatnonzero(beyond == 0)
    if scan.is_mesh and len(inside) <= _DENSE:
        first, second, third = beyond.take(scan.triangles).T
        if len(near := scan.triangles[(first & second & third) == 0]):
            candidates = 32 if len(points) < _FEW_QUERIES else 8
            spots = ClosestPoints(scan.points, near).query(points, candidates=candidates)[0]
            return Offsets(points - spots.on(scan.points), np.zeros(len(points)))
    elif len(inside):
        cloud = scan.points.take(inside, axis=0)
        nearest = cloud[quick_tree(cloud).query(points, [1, 2, 3][: len(cloud)])[1]]
        spans = lengths(nearest - np.roll(nearest, 1, axis=1)).max(axis=1)
        return Offsets(points - nearest.mean(axis=1), spans)
    return Offsets(np.full(points.shape, np.nan), np.zeros(len(points)))
