"""One step of Catmull-Clark subdivision of a quad mesh, as a matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from headfit.core.arrays import Floats, Ints


def subdivide(quads: Ints, count: int) -> tuple[sparse.csr_array, Ints]:
    """The matrix from `count` old vertices to the new ones, which begin with them, and new quads.

    Borders follow the cubic B-spline rule.
    """
    sides = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], axis=-1).reshape(-1, 2), axis=1)
    edges, edge_of, uses = np.unique(sides, axis=0, return_inverse=True, return_counts=True)
    edge_of = edge_of.reshape(-1, 4)
    in_quad, in_edge = _incidence(quads, count), _incidence(edges, count)
    centres, middles = in_quad / 4, in_edge / 2
    border = (uses == 1).astype(float)

    beside = _incidence(edge_of, len(edges)).T @ centres
    on_edges = _scaled(border, middles) + _scaled(1 - border, middles / 2 + beside / 4)

    valence, rim = in_edge.sum(axis=0), (border @ in_edge > 0).astype(float)
    same = sparse.eye_array(count)
    around = _scaled(1 / valence**2, in_quad.T @ centres + 2 * in_edge.T @ middles)
    inner = around + _scaled((valence - 3) / valence, same)
    along_rim = same / 2 + in_edge.T @ _scaled(border, middles) / 4
    on_vertices = _scaled(1 - rim, inner) + _scaled(rim, along_rim)

    matrix = sparse.csr_array(sparse.vstack([on_vertices, on_edges, centres]))
    matrix.eliminate_zeros()
    after = count + edge_of
    centre = np.broadcast_to(count + len(edges) + np.arange(len(quads))[:, None], quads.shape)
    children = np.stack([quads, after, centre, np.roll(after, 1, axis=1)], axis=-1)
    return matrix, children.reshape(-1, 4)


def subdivide_uvs(uvs: Floats, quads: Ints) -> Floats:
    """UVs (4q, 4, 2) for the quads of `subdivide`, from `uvs` (u, 2) and their `quads` (q, 4)."""
    used, renumbered = np.unique(quads, return_inverse=True)
    matrix, children = subdivide(renumbered.reshape(-1, 4), len(used))
    corners: Floats = (matrix @ uvs[used])[children]
    return corners


def _incidence(rows: Ints, count: int) -> sparse.csr_array:
    starts = np.arange(0, rows.size + 1, rows.shape[1])
    return sparse.csr_array((np.ones(rows.size), rows.flatten(), starts), (len(rows), count))


def _scaled(factors: Floats, matrix: Any) -> Any:
    return sparse.diags_array(factors) @ matrix
