"""A mesh as a graph of edges: distances along it, its pieces, and filling in values."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import splu

from ..arrays import Floats, Ints, Mask
from .mesh import lengths, unique_edges


def fade(values: Floats, full: float, none: float) -> Floats:
    """1 at `full`, 0 at `none`, and a smooth step between."""
    share: Floats = np.clip((values - none) / (full - none), 0, 1)
    step: Floats = share * share * (3 - 2 * share)
    return step


def in_box(points: Floats, around: Floats, margin: float) -> Mask:
    """Which `points` (n, 3) are within `margin` of the box round the points `around` (..., 3)."""
    corners = around.reshape(-1, 3)
    low, high = corners.min(axis=0) - margin, corners.max(axis=0) + margin
    inside: Mask = np.logical_and.reduce(((points > low) & (points < high)).T)
    return inside


def touching(triangles: Ints, vertices: Mask) -> Ints:
    """The triangles that have any of these vertices."""
    first, second, third = triangles.T
    found: Ints = triangles[vertices[first] | vertices[second] | vertices[third]]
    return found


class EdgeGraph:
    """The edges of `triangles` (m, 3) over `vertices` (n, 3) in millimetres."""

    def __init__(self, vertices: Floats, triangles: Ints) -> None:
        self.vertices = vertices
        self.edges = unique_edges(triangles)
        first, second = self.edges.T
        spans = np.maximum(lengths(vertices[first] - vertices[second]), 1e-3).astype(float)
        ends = np.r_[first, second].astype(np.int32), np.r_[second, first].astype(np.int32)
        self._spans = sparse.csr_matrix((np.r_[spans, spans], ends), (len(vertices),) * 2)

    @cached_property
    def pieces(self) -> Ints:
        """A number (n,) shared by vertices that are connected."""
        labels: Ints = connected_components(self._spans, directed=False)[1]
        return labels

    def distances(self, seeds: Mask, limit: float) -> Floats:
        """How far (n,) each vertex is from the seeds along edges, at most `limit`."""
        if not seeds.any():
            return np.full(len(seeds), limit)
        found = dijkstra(self._spans, indices=np.flatnonzero(seeds), limit=limit, min_only=True)
        capped: Floats = np.minimum(found, limit)
        return capped

    def fill(self, values: Floats, known: Mask) -> Floats:
        """Overwrite `values` (n, d) with their smoothest continuation wherever they are not known.

        A piece with no known vertex keeps the values it came with. Returns `values`.
        """
        free = np.flatnonzero(~known & np.isin(self.pieces, self.pieces[known]))
        if len(free):
            pulls = self._spans[free]
            pulls.data = 1 / pulls.data
            system = sparse.diags(np.asarray(pulls.sum(axis=1)).ravel()) - pulls[:, free]
            solver = splu(system.tocsc(), "COLAMD", 0, options={"SymmetricMode": True})
            rim = np.unique(pulls.indices[known[pulls.indices]])
            values[free] = solver.solve(pulls[:, rim] @ values[rim])
        return values
