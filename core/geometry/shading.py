"""Normals as renderers make them, weighted by angle, and how a shape key turns them."""

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints
from .mesh import area_normals, dots, lengths, unit_vectors
from .points import places_of

_VISIBLE = 0.005  # radians


def shading_normals(points: Floats, triangles: Ints) -> Floats:
    facings = unit_vectors(area_normals(points, triangles))
    return unit_vectors(_angles(points, triangles, triangles) @ facings).astype(np.float32)


class MorphNormals:
    """A mesh with its `normals` (n, 3), whose vertices may be split at seams and sharp edges."""

    def __init__(self, points: Floats, triangles: Ints, normals: Floats) -> None:
        self._points, self._triangles, self._normals = points, triangles, normals
        fans = places_of(np.hstack([points, normals.round(3)]))
        self._gather = _angles(points, triangles, fans[triangles])[fans]
        self._facings = unit_vectors(area_normals(points, triangles))
        self._sums = self._gather @ self._facings
        self._least = (_VISIBLE * lengths(self._sums)) ** 2

    def changes(self, offsets: Floats) -> tuple[Ints, Floats]:
        """The vertices (c,) whose normals the `offsets` (n, 3) turn, and what to add (c, 3)."""
        moved = (dots(offsets, offsets) > 0).take(self._triangles.T)
        rows = np.flatnonzero(moved[0] | moved[1] | moved[2])
        facings = area_normals(self._points + offsets, self._triangles.take(rows, axis=0))
        turns = np.zeros_like(self._facings)
        turns[rows] = unit_vectors(facings) - self._facings.take(rows, axis=0)
        turns = self._gather @ turns
        rows = np.flatnonzero(dots(turns, turns) > self._least)
        sums, normals, turns = (each.take(rows, 0) for each in (self._sums, self._normals, turns))
        # The mesh's own normals may be custom ones, so only the change is taken.
        turned = normals + unit_vectors(sums + turns) - unit_vectors(sums)
        return rows, unit_vectors(turned) - normals


def _angles(points: Floats, triangles: Ints, owners: Ints) -> sparse.csr_array:
    """Each triangle's angle (n, m) at the `owners` (m, 3) of its corners."""
    corners = points.take(triangles, axis=0)
    sides = unit_vectors(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-dots(sides, np.roll(sides, 1, axis=1)), -1, 1))
    places = owners.ravel(), np.arange(len(triangles)).repeat(3)
    return sparse.csr_array((angles.ravel(), places), (len(points), len(triangles)))
