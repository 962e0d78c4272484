"""A scan without its walls and floor, which dwarf a face and hide it from every side."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.mesh import lengths, unit_vectors
from ..geometry.similarity import Similarity
from .surface import Surface

_PROBE, _TRIES = 1500, 250
_MOST_WALLS = 8
_THICKNESS = 0.012  # either side of a plane, in local units
_LEAST_WALL, _LEAST_WALLS = 0.05, 0.55  # shares of the scan
_MOST_DRAWN = 350_000  # from a mesh; a cloud already has its points


@dataclass(eq=False)
class Furniture:
    """The `share` of a surface that is off the `planes` (k, 4). Close looks still see it all."""

    whole: Surface
    planes: Floats
    share: float
    to_scan: Similarity
    area: float

    @property
    def is_cloud(self) -> bool:
        return self.whole.is_cloud

    def splats(self, count: int) -> tuple[Floats, Floats | None]:
        """Next to nothing, where that many would be too slow to draw."""
        wanted = int(count / self.share)
        points, colours = self.whole.splats(wanted if self.is_cloud or wanted < _MOST_DRAWN else 1)
        kept = np.flatnonzero(~_on(self.planes, points).any(axis=0))
        return points.take(kept, axis=0), None if colours is None else colours.take(kept, axis=0)

    def splats_within(
        self, centre: Floats, radius: float, spacing: float
    ) -> tuple[Floats, Floats | None]:
        return self.whole.splats_within(centre, radius, spacing)


def without_walls(surface: Surface) -> Furniture | None:
    """None unless large planes, found by RANSAC, are most of the surface but not all of it."""
    points, rng = surface.splats(_PROBE)[0], np.random.default_rng(0)
    points = points[np.argsort(points[:, 2])]  # an order that the file's does not affect
    total, planes = len(points), list[Floats]()
    while len(planes) < _MOST_WALLS and len(points) > _LEAST_WALL * total:
        first, second, third = points[rng.integers(len(points), size=(3, _TRIES))]
        normals = unit_vectors(np.cross(second - first, third - first))
        tries = np.column_stack([normals, (normals * first).sum(axis=1)])
        votes = _on(tries, points) & (lengths(normals) > 0)[:, None]
        best = votes[votes.sum(axis=1).argmax()]
        if best.sum() < max(_LEAST_WALL * total, 3):
            break
        centre = points[best].mean(axis=0)
        normal = np.linalg.svd(points[best] - centre, full_matrices=False)[2][2]
        planes.append(np.append(normal, normal @ centre))
        points = points[~_on(planes[-1][None], points)[0]]
    share = len(points) / max(total, 1)
    if not 0 < share < 1 - _LEAST_WALLS:
        return None
    return Furniture(surface, np.array(planes), share, surface.to_scan, share * surface.area)


def _on(planes: Floats, points: Floats) -> Mask:
    """(k, n)."""
    near: Mask = np.abs(planes[:, :3] @ points.T - planes[:, 3:]) < _THICKNESS
    return near
