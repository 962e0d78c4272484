"""A mesh as a graph of edges: its Laplacian, distances along it, and its pieces."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import LinearOperator, cg, splu

from ..arrays import Floats, Ints, Mask
from .mesh import area_normals, dots, lengths, unique_edges
from .points import places_of

# Factoring grows faster than the mesh, so it pays only up to so many unknowns for each column.
_FACTORED = 40_000
_PATCH = 3.0  # edges across


def adjacency(edges: Ints, weights: Floats, size: int) -> sparse.csr_array:
    """The symmetric matrix of `edges` (e, 2). The weights of a repeated edge add up."""
    first, second = edges.T.astype(np.int32)  # csgraph takes no wider index
    ends = np.r_[first, second], np.r_[second, first]
    return sparse.csr_array((np.r_[weights, weights], ends), (size, size))


def laplacian(links: sparse.csr_array) -> sparse.csr_array:
    """The positive semi-definite Laplacian of an adjacency matrix."""
    return sparse.csr_array(sparse.diags_array(links.sum(axis=1)) - links)


def factored(system: sparse.csr_array) -> Callable[[Floats], Floats]:
    """A direct solver for a symmetric, positive definite `system`."""
    return splu(system.tocsc(), "COLAMD", 0, options={"SymmetricMode": True}).solve


def _iterated(system: sparse.csr_array, forces: Floats, patches: Ints) -> Floats:
    """Conjugate gradients, with a direct solve over `patches` (n,) to carry values far."""
    gather = sparse.csr_array((np.ones(len(patches)), (patches, np.arange(len(patches)))))
    coarse, scales = factored(gather @ system @ gather.T), 1 / system.diagonal()
    helper = LinearOperator(system.shape, lambda r: scales * r + coarse(gather @ r)[patches])
    columns = forces.reshape(len(forces), -1).T
    solved = [cg(system, each, M=helper, rtol=1e-6)[0] for each in columns]
    return np.column_stack(solved).reshape(forces.shape)


def pieces_among(edges: Ints, chosen: Mask) -> Ints:
    """A number (n,) shared by `chosen` nodes that `edges` connect; any other is a piece alone."""
    inside = edges[chosen[edges].all(axis=1)]
    links = adjacency(inside, np.ones(len(inside)), len(chosen))
    labels: Ints = connected_components(links, directed=False)[1]
    return labels


def cotangent_edges(vertices: Floats, triangles: Ints) -> tuple[Ints, Floats]:
    """Each side of each triangle, weighted by the opposite angle; clipped to stay positive."""
    corners = vertices[triangles]
    cosines = dots(np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners)
    cotangents = cosines / np.maximum(lengths(area_normals(vertices, triangles)), 1e-9)[:, None]
    sides = np.stack([np.roll(triangles, -1, axis=1), np.roll(triangles, 1, axis=1)], axis=-1)
    return sides.reshape(-1, 2), np.clip(cotangents.ravel() / 2, 0.03, 10)


class EdgeGraph:
    """The `edges` (e, 2) of triangles over `vertices` (n, 3) in millimetres, and their `spans`."""

    def __init__(self, vertices: Floats, triangles: Ints) -> None:
        self.vertices = vertices
        self.edges = unique_edges(triangles)
        first, second = self.edges.T
        self.spans = np.maximum(lengths(vertices[first] - vertices[second]), 1e-3).astype(float)
        self._links = adjacency(self.edges, self.spans, len(vertices))

    @cached_property
    def pieces(self) -> Ints:
        """A number (n,) shared by vertices that are connected."""
        labels: Ints = connected_components(self._links, directed=False)[1]
        return labels

    @cached_property
    def stiffness(self) -> sparse.csr_array:
        """Short edges weigh more, as they fold under a change that long ones would bear."""
        return adjacency(self.edges, 1 / (self.spans + 0.05) ** 2, len(self.vertices))

    def pieces_of(self, chosen: Mask) -> Ints:
        """The same among the `chosen` vertices; every other one is a piece alone."""
        return pieces_among(self.edges, chosen)

    def joined_to(self, seeds: Ints, chosen: Mask) -> Mask:
        """The pieces of `chosen` that hold one of the `seeds` vertices."""
        labels = self.pieces_of(chosen)
        return chosen & np.isin(labels, labels[seeds])

    def distances(self, seeds: Mask, limit: float = np.inf) -> Floats:
        """How far (n,) each vertex is from the seeds along edges, at most `limit`."""
        if not seeds.any():
            return np.full(len(seeds), limit)
        found = dijkstra(self._links, indices=np.flatnonzero(seeds), limit=limit, min_only=True)
        capped: Floats = np.minimum(found, limit)
        return capped

    def path(self, stops: Ints) -> Mask:
        """The vertices (n,) on the shortest way along edges through `stops`."""
        before = dijkstra(self._links, indices=stops[:-1], return_predecessors=True)[1]
        on_path = np.zeros(len(self.vertices), bool)
        on_path[stops] = True
        for row, vertex in zip(before, stops[1:], strict=True):
            while (vertex := row[vertex]) >= 0:
                on_path[vertex] = True
        return on_path

    def fill(self, values: Floats, known: Mask) -> Floats:
        """Overwrite `values` (n, d) with their smoothest continuation wherever they are not known.

        A piece with no known vertex keeps the values it came with. Returns `values`.
        """
        free = np.flatnonzero(~known & np.isin(self.pieces, self.pieces[known]))
        if len(free):
            rows = self._laplacian[free]
            rim = np.unique(rows.indices[known[rows.indices]])
            system, forces = rows[:, free], -(rows[:, rim] @ values[rim])
            if len(free) < _FACTORED * values[0].size:
                values[free] = factored(system)(forces)
            else:
                values[free] = _iterated(system, forces, self._patches(free))
        return values

    def _patches(self, chosen: Ints) -> Ints:
        """A number from 0 for each of the `chosen` vertices, shared by some that lie together."""
        place = np.full(len(self.vertices), -1)
        place[chosen] = np.arange(len(chosen))
        edges, step = place[self.edges], _PATCH * np.median(self.spans)
        edges = edges[np.minimum(*edges.T) >= 0]
        first, second = places_of(self.vertices[chosen] // step)[edges].T
        return pieces_among(edges[first == second], np.ones(len(chosen), bool))

    @cached_property
    def _laplacian(self) -> sparse.csr_array:
        return laplacian(self._links.power(-1))
