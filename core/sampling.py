"""Even samples of a scan's surface, the same for every kind of mesh and for bare points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Ints, Mask
from .errors import NoFaceError
from .geometry.closest import even_weights
from .geometry.mesh import area_normals, lengths, unit_vectors
from .geometry.points import local_planes, pick_in_proportion, voxel_means
from .geometry.similarity import Similarity
from .scan import Scan

Spacing = Callable[[Floats], Floats]  # positions (n, 3) to the spacing wanted there; inf for none
_CHUNK = 32_768
_FEWEST_POINTS = 100
_MOST_SAMPLES = 400_000
_MOST_ON_A_TRIANGLE = 3000
_STRAY_AREA = 12  # times the usual area of a point


@dataclass(frozen=True, eq=False)
class Samples:
    """Points (n, 3), unit normals (n, 3), and the area (n,) that each stands for."""

    points: Floats
    normals: Floats
    areas: Floats

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: Ints | Mask) -> "Samples":
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Samples(
            *(part.take(rows, axis=0) for part in (self.points, self.normals, self.areas))
        )

    def moved(self, by: Similarity) -> "Samples":
        return Samples(
            by.apply(self.points).astype(np.float32),
            self.normals @ by.rotation.T.astype(np.float32),
            self.areas * np.float32(by.scale**2),
        )


class Sampler:
    """Holds a scan centred and at about unit size, where single precision is enough.

    to_scan: from those local coordinates to the scan's own.
    area: of the surface in local units, not counting the bulk of huge backdrop triangles.
    """

    def __init__(self, scan: Scan) -> None:
        wanted = np.ones(len(scan.points), bool) if scan.ignored is None else ~scan.ignored
        probe = np.unique(scan.points[:: len(scan.points) // 4000 + 1], axis=0).astype(float)
        centre = np.median(probe, axis=0)
        size = float(np.quantile(np.abs(probe - centre).max(axis=1), 0.9)) or 1.0
        self.to_scan = Similarity(scale=size, translation=centre)
        self._points = np.clip((scan.points - centre) / size, -1e6, 1e6).astype(np.float32)
        self._triangles = scan.triangles
        # A few stray faces do not make a point cloud a mesh.
        self._is_mesh = len(scan.triangles) > len(scan.points) / 20
        if self._is_mesh:
            if scan.ignored is not None:
                self._triangles = scan.triangles[wanted[scan.triangles].all(axis=1)]
            self.area = self._measure_triangles()
        else:
            self._points = _shuffled(self._points[wanted])
            self.area = self._measure_points()
        if not self.area > 0:
            raise NoFaceError(
                "No face found: the mesh has almost no surface, or all of it is ignored. "
                "Choose a mesh or point cloud that shows a face."
            )

    def overview(self, count: int) -> Floats:
        """About `count` points spread over the whole scan, in local coordinates."""
        if not self._is_mesh:
            return self._points[:count]
        return self._on_triangles(pick_in_proportion(self._capped * (count / self.area)))

    def around(self, to_scan: Similarity, spacing: Spacing) -> Samples:
        """Samples with unsigned normals, in the frame that `to_scan` starts from."""
        to_frame = to_scan.inverse() @ self.to_scan
        matrix = to_frame.matrix.astype(np.float32)
        gaps = spacing(self._points @ matrix[:3, :3].T + matrix[:3, 3]) / np.float32(to_frame.scale)
        samples = self._from_triangles(gaps) if self._is_mesh else self._from_points(gaps)
        return samples.moved(to_frame)

    def _measure_triangles(self) -> float:
        if not len(self._triangles):
            return 0.0
        chunks = np.array_split(self._triangles, len(self._triangles) // _CHUNK + 1)
        self._areas = np.concatenate([lengths(area_normals(self._points, c)) / 2 for c in chunks])
        usual = np.quantile(self._areas[:: len(self._areas) // 5000 + 1], 0.9)
        self._capped = np.minimum(self._areas, 30 * usual)
        return float(self._capped.sum(dtype=float))

    def _measure_points(self) -> float:
        probe = self._points[:3000]
        if len(probe) < _FEWEST_POINTS:
            return 0.0
        areas = local_planes(probe)[1]
        return float(np.minimum(areas, 4 * np.median(areas)).sum())

    def _on_triangles(self, chosen: Ints) -> Floats:
        corners = self._points.take(self._triangles.take(chosen, axis=0), axis=0)
        weights = even_weights(len(chosen)).astype(np.float32)
        points: Floats = np.einsum("nc,ncd->nd", weights, corners)
        return points

    def _from_triangles(self, vertex_gaps: Floats) -> Samples:
        first, second, third = (vertex_gaps.take(corner) for corner in self._triangles.T)
        cells = np.minimum(np.minimum(first, second), third) ** 2
        shares = np.minimum(self._areas / cells, _MOST_ON_A_TRIANGLE)
        chosen = pick_in_proportion(shares * min(1, _MOST_SAMPLES / (shares.sum() + 1)))
        normals = unit_vectors(area_normals(self._points, self._triangles.take(chosen, axis=0)))
        return Samples(self._on_triangles(chosen), normals, cells[chosen])

    def _from_points(self, gaps: Floats) -> Samples:
        parts = []
        for gap in np.unique(gaps[:: len(gaps) // 20_000 + 1]):
            if np.isfinite(gap):
                parts.append(
                    voxel_means(self._points[gaps == gap][:_MOST_SAMPLES], 1.3 * float(gap))
                )
        points = np.vstack([np.empty((0, 3), np.float32), *parts])
        if len(points) < _FEWEST_POINTS:
            return Samples(points[:0], points[:0], points[:0, 0])
        samples = Samples(points, *local_planes(points))
        return samples[samples.areas < _STRAY_AREA * np.median(samples.areas)]


def _shuffled(points: Floats) -> Floats:
    """Each distinct point once, in a random order that does not depend on the given one.

    Depth cameras write every invalid pixel as the same point.
    """
    keys = np.zeros(len(points), np.uint64)
    for bits in np.ascontiguousarray(points).view(np.uint32).T:
        keys = (keys ^ keys >> np.uint64(29) ^ bits) * np.uint64(0x9E3779B97F4A7C15)
    order = keys.argsort()
    return points.take(order[np.diff(keys[order], prepend=np.uint64(1)) != 0], axis=0)
