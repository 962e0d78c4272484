"""Geometric questions about a mean head, from which its regions and points are defined."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints, Mask
from ..geometry.closest import ClosestPoints, closest_in_triangles
from ..geometry.graph import EdgeGraph
from ..geometry.mesh import (
    area_normals,
    lengths,
    triangles_touching,
    triangles_within,
    vertex_normals,
)
from ..geometry.raster import Window, rasterise
from ..geometry.surface_points import SurfacePoints
from .landmarks import row_of, rows_of

MIDLINE = rows_of("chin", "nose_root", "nose_tip", "nose_base_middle")
_VIEWS = 48


class NeutralHead:
    """A neutral head in the head frame, with its 68 `points` and the `parts` known so far."""

    def __init__(
        self, vertices: Floats, triangles: Ints, spots: SurfacePoints, parts: Mapping[str, Mask]
    ) -> None:
        self.vertices, self.triangles, self.spots, self.parts = vertices, triangles, spots, parts
        self.points = spots.on(vertices)
        self.normals = vertex_normals(vertices, triangles)
        self.graph = EdgeGraph(vertices, triangles)

    def with_spots(self, spots: SurfacePoints) -> "NeutralHead":
        """The same head with other 68 points, keeping what has been worked out."""
        head = copy(self)
        head.spots, head.points = spots, spots.on(self.vertices)
        return head

    def at(self, name: str) -> Floats:
        """The position (3,) of one of the 68 points."""
        point: Floats = self.points[row_of(name)]
        return point

    @cached_property
    def skin(self) -> Mask:
        if "skin" in self.parts:
            return self.parts["skin"]
        return np.isin(self.graph.pieces, self.graph.pieces[self.spots.corners[MIDLINE]])

    @cached_property
    def skin_triangles(self) -> Ints:
        return triangles_within(self.triangles, self.skin)

    @cached_property
    def visible(self) -> Mask:
        """Vertices that face, and are in clear sight of, more than two of 48 viewpoints."""
        if "exposed" in self.parts:
            return self.parts["exposed"]
        heights = np.linspace(-0.7, 1, _VIEWS)  # not from below, where the neck is open
        turns, level = np.arange(_VIEWS) * np.pi * (3 - 5**0.5), np.sqrt(1 - heights**2)
        views = np.column_stack([level * np.sin(turns), heights, level * np.cos(turns)])
        seen: Mask = np.sum([self._in_sight(view) for view in views], axis=0) > 2
        return seen

    def distances_from(self, line: Ints) -> Floats:
        """How far (v,) the skin is, along edges, from a `line` through rows of the 68 points."""
        return self.graph.distances(self.graph.path(self.vertex_at(line)))

    def vertex_at(self, rows: Ints) -> Ints:
        vertices: Ints = self.spots.corners[rows, self.spots.weights[rows].argmax(axis=1)]
        return vertices

    def nearest(self, points: Floats) -> SurfacePoints:
        """The closest spots on the skin that can be seen."""
        return self._closest.query(points, candidates=24)[0]

    def from_front(self, points: Floats) -> SurfacePoints:
        """The foremost skin at the x and y of each point, or the nearest skin if there is none."""
        spots = self.nearest(points)
        corners = self.vertices[self.skin_triangles]
        flat = corners * [1, 1, 0]
        low, high = flat.min(axis=1), flat.max(axis=1)
        for row, point in enumerate(points * [1, 1, 0]):
            near = np.flatnonzero(((low <= point) & (point <= high)).all(axis=1))
            weights = closest_in_triangles(point, flat[near])
            hits = np.einsum("nc,ncd->nd", weights, corners[near])
            if (inside := lengths(hits[:, :2] - point[:2]) < 1e-6).any():
                best = np.where(inside, hits[:, 2], -np.inf).argmax()
                spots.corners[row] = self.skin_triangles[near[best]]
                spots.weights[row] = weights[best]
        return spots

    def hollowness(self, chosen: Ints, radius: float) -> Floats:
        """How far the skin within about `radius` stands in front of each chosen vertex."""
        centres, areas, tree = self._skin_patches
        heights = []
        for vertex in chosen:
            near = tree.query_ball_point(self.vertices[vertex], 2 * radius)
            spokes = centres[near] - self.vertices[vertex]
            weights = areas[near] * np.exp(-((lengths(spokes) / radius) ** 2))
            heights.append(weights @ spokes @ self.normals[vertex] / max(weights.sum(), 1e-12))
        return np.array(heights)

    @cached_property
    def _outer_triangles(self) -> Ints:
        return triangles_touching(self.skin_triangles, self.visible)

    @cached_property
    def _closest(self) -> ClosestPoints:
        return ClosestPoints(self.vertices, self._outer_triangles)

    @cached_property
    def _skin_patches(self) -> tuple[Floats, Floats, cKDTree]:
        centres = self.vertices[self._outer_triangles].mean(axis=1)
        areas = lengths(area_normals(self.vertices, self._outer_triangles))
        return centres, areas, cKDTree(centres)

    def _in_sight(self, view: Floats) -> Mask:
        turned = self.vertices @ np.linalg.svd(view[None])[2][::-1].T
        turned[:, 2] = self.vertices @ view
        picture = rasterise(turned, self.triangles, Window.square(np.zeros(2), 560, 560))
        return (self.normals @ view > 0.1) & picture.sees(turned, 0.3)
