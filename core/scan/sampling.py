"""Even samples of a scan's surface, the same for every kind of mesh and for bare points.

Every choice is drawn by lot from where things lie in the scan's own principal frame. So a scan
that is moved, rescaled, re-indexed or turned inside out gives the same samples, in the same order.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import NoFaceError
from ..geometry.closest import even_weights
from ..geometry.mesh import area_normals, dots, lengths, unit_vectors
from ..geometry.points import local_planes, voxel_means
from ..geometry.similarity import Similarity
from . import Scan

Spacing = Callable[[Floats], Floats]  # positions (n, 3) to the spacing wanted there; inf for none
_CHUNK = 32_768
_FEWEST_POINTS = 100
_MOST_SAMPLES = 400_000
_MOST_ON_A_TRIANGLE = 3000
_FAR = 300.0  # times the scan's usual size
_SLANT = np.array([3.1, 2.3, -1.7], np.float32)  # a direction that no mesh favours
_STRAY_AREA = 12  # times the usual area of a point


@dataclass(frozen=True, eq=False)
class Samples:
    """Points (n, 3), unit normals (n, 3), and the area (n,) that each stands for.

    Their order is random, so any prefix is itself an even sample.
    """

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
    """Holds a scan in its principal frame at unit size, where single precision is enough.

    to_scan: from those local coordinates to the scan's own.
    area: of the surface in local units, not counting the bulk of huge backdrop triangles.
    """

    def __init__(self, scan: Scan) -> None:
        wanted = np.ones(len(scan.points), bool) if scan.ignored is None else ~scan.ignored
        self.to_scan, self._points = _in_principal_frame(scan.points)
        self._triangles = scan.triangles
        # A few stray faces do not make a point cloud a mesh.
        self._is_mesh = len(scan.triangles) > len(scan.points) / 20
        if self._is_mesh:
            if scan.ignored is not None:
                self._triangles = scan.triangles[wanted[scan.triangles].all(axis=1)]
            self.area = self._measure_triangles()
        else:
            self._points = self._points[wanted]
            self._points = self._points.take(_shuffled(self._points), axis=0)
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
        return self._on_triangles(self._capped * np.float32(count / self.area))[0]

    def around(self, to_scan: Similarity, spacing: Spacing) -> Samples:
        """Samples with unsigned normals, in the frame that `to_scan` starts from."""
        to_frame = to_scan.inverse() @ self.to_scan
        matrix = to_frame.matrix.astype(np.float32)
        gaps = spacing(self._points @ matrix[:3, :3].T + matrix[:3, 3]) / np.float32(to_frame.scale)
        samples = self._from_triangles(gaps) if self._is_mesh else self._from_points(gaps)
        return samples[_shuffled(samples.points)].moved(to_frame)

    def _measure_triangles(self) -> float:
        if not len(self._triangles):
            return 0.0
        self._areas, self._lots = np.empty((2, len(self._triangles)), np.float32)
        for start in range(0, len(self._triangles), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            first, second, third = self._points.take(self._triangles[chunk].T, axis=0)
            self._areas[chunk] = lengths(np.cross(second - first, third - first)) / 2
            self._lots[chunk] = _lots(first + second + third)
        self._capped = np.minimum(self._areas, 30 * np.quantile(self._areas, 0.9))
        return float(self._capped.sum(dtype=float))

    def _measure_points(self) -> float:
        probe = self._points[:3000]
        if len(probe) < _FEWEST_POINTS:
            return 0.0
        areas = local_planes(probe)[1]
        return float(np.minimum(areas, 4 * np.median(areas)).sum())

    def _on_triangles(self, shares: Floats) -> tuple[Floats, Ints, Ints]:
        """About `shares` points on each triangle; each one's triangle, and its sorted corners."""
        used = np.flatnonzero(shares > self._lots)
        counts = np.ceil(shares[used] - self._lots[used]).astype(int)
        corners = self._triangles.take(used, axis=0)
        order = dots(self._points.take(corners, axis=0), _SLANT).argsort(axis=1)
        corners = np.repeat(np.take_along_axis(corners, order, 1), counts, axis=0)
        turns = np.arange(len(corners)) - np.repeat(np.cumsum(counts) - counts, counts)
        weights = even_weights(counts.max(initial=0)).astype(np.float32).take(turns, axis=0)
        points = np.einsum("nc,ncd->nd", weights, self._points.take(corners, axis=0))
        return points, np.repeat(used, counts), corners

    def _from_triangles(self, vertex_gaps: Floats) -> Samples:
        first, second, third = (vertex_gaps.take(corner) for corner in self._triangles.T)
        cells = np.minimum(np.minimum(first, second), third) ** 2
        shares = np.minimum(self._areas / cells, _MOST_ON_A_TRIANGLE)
        shares *= min(1.0, _MOST_SAMPLES / (float(shares.sum(dtype=float)) + 1))
        points, owners, corners = self._on_triangles(shares)
        return Samples(points, unit_vectors(area_normals(self._points, corners)), cells[owners])

    def _from_points(self, gaps: Floats) -> Samples:
        parts = [np.empty((0, 3), np.float32)]
        for gap in np.unique(gaps[np.isfinite(gaps)][:20_000]):
            parts.append(voxel_means(self._points[gaps == gap][:_MOST_SAMPLES], 1.3 * float(gap)))
        points = np.vstack(parts)
        if len(points) < _FEWEST_POINTS:
            return Samples(points[:0], points[:0], points[:0, 0])
        samples = Samples(points, *local_planes(points))
        return samples[samples.areas < _STRAY_AREA * np.median(samples.areas)]


def _in_principal_frame(points: Floats) -> tuple[Similarity, Floats]:
    """The map from the points' principal axes at unit spread, and the points (n, 3) there."""
    probe = np.unique(points[:: len(points) // 4000 + 1], axis=0).astype(float)
    middle = np.median(probe, axis=0)
    unit = float(np.quantile(np.abs(probe - middle).max(axis=1), 0.9)) or 1.0
    spokes = np.clip((points - middle) / unit, -1e6, 1e6)
    # Far debris would decide the frame, and cost the face its precision.
    near = dots(spokes, spokes) < _FAR**2
    bulk = spokes if near.all() else spokes[near]
    centre = np.ones(len(bulk)) @ bulk / len(bulk)
    variances, axes = np.linalg.eigh(bulk.T @ bulk / len(bulk) - np.outer(centre, centre))
    size = float(np.sqrt(max(variances.sum(), 1e-6)))
    along = bulk @ axes[:, 1:] - centre @ axes[:, 1:]
    axes[:, 1:] *= np.where(np.einsum("nd,nd,nd->d", along, along, along) < 0, -1, 1)
    axes[:, 0] = np.cross(axes[:, 1], axes[:, 2])
    spokes -= centre
    local = (spokes @ (axes / size)).astype(np.float32)
    return Similarity(axes, unit * size, middle + unit * centre), local


def _lots(points: Floats) -> Floats:
    """From 0 to 1: as good as random between neighbours, yet steady under rounding errors."""
    spokes = points + _SLANT
    phases = 40 * dots(spokes, spokes)
    return phases - np.floor(phases)


def _shuffled(points: Floats) -> Ints:
    """A random order that holds each distinct point once.

    Depth cameras write every invalid pixel as the same point.
    """
    lots = _lots(2 * points.astype(float))
    order = lots.argsort()
    return order[np.diff(lots[order], prepend=-1) > 0]
