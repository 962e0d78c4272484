"""Basic quantities of meshes: vertices (n, 3), with triangles (m, 3) or polygons.

Polygons are the size (p,) of each, and the vertex (c,) at each corner.
"""

import numpy as np

from ..arrays import Floats, Ints, Mask


def dots(first: Floats, second: Floats) -> Floats:
    """Dot products along the last axis."""
    if first.shape[-1] != 3:
        products: Floats = np.einsum("...d,...d->...", first, second)
        return products
    # Along so short an axis, einsum takes four times as long.
    (a, b, c), (x, y, z) = _components(first), _components(second)
    return a * x + b * y + c * z


def crosses(first: Floats, second: Floats) -> Floats:
    """Cross products along the last axis, without the overhead of `np.cross` on small arrays."""
    (a, b, c), (x, y, z) = _components(first), _components(second)
    return np.stack([b * z - c * y, c * x - a * z, a * y - b * x], axis=-1)


def _components(vectors: Floats) -> tuple[Floats, Floats, Floats]:
    return vectors[..., 0], vectors[..., 1], vectors[..., 2]


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dots(vectors, vectors))


def unit_vectors(vectors: Floats) -> Floats:
    """Zero vectors stay zero."""
    return vectors / np.maximum(lengths(vectors)[..., None], 1e-30)


def sum_by(index: Ints, values: Floats, count: int) -> Floats:
    """Row sums (count, d) of `values` (n, d) that share an `index` (n,)."""
    return np.column_stack([np.bincount(index, column, count) for column in values.T])


def area_normals(vertices: Floats, triangles: Ints) -> Floats:
    """Each triangle's normal, as long as twice its area."""
    first, second, third = (vertices.take(corner, axis=0) for corner in triangles.T)
    return crosses(second - first, third - first)


def vertex_normals(vertices: Floats, triangles: Ints) -> Floats:
    """Area-weighted unit normals; zero for a vertex in no triangle."""
    normals = area_normals(vertices, triangles)
    total = np.sum([sum_by(corner, normals, len(vertices)) for corner in triangles.T], axis=0)
    return unit_vectors(total).astype(vertices.dtype)


def fan_triangles(sizes: Ints, corners: Ints) -> Ints:
    """Split each polygon as a fan from its first vertex."""
    fans = sizes - 2
    first = np.repeat(np.cumsum(sizes) - sizes, fans)
    step = np.arange(fans.sum()) - np.repeat(np.cumsum(fans) - fans, fans)
    return np.column_stack([corners[first], corners[first + step + 1], corners[first + step + 2]])


def triangles_within(triangles: Ints, vertices: Mask) -> Ints:
    """The triangles that have only these vertices."""
    first, second, third = triangles.T
    found: Ints = triangles[vertices[first] & vertices[second] & vertices[third]]
    return found


def triangles_touching(triangles: Ints, vertices: Mask) -> Ints:
    """The triangles that have any of these vertices."""
    first, second, third = triangles.T
    found: Ints = triangles[vertices[first] | vertices[second] | vertices[third]]
    return found


def unique_edges(triangles: Ints) -> Ints:
    """Each edge (e, 2) once, lower vertex first."""
    return _edges_of(np.unique(_side_keys(triangles)))


def boundary_edges(triangles: Ints) -> Ints:
    """The edges (e, 2) that only one triangle has."""
    keys, uses = np.unique(_side_keys(triangles), return_counts=True)
    return _edges_of(keys[uses == 1])


def adjacent_triangles(triangles: Ints) -> Ints:
    """Pairs (2, n) of triangles that share an edge."""
    keys = _side_keys(triangles)
    order = np.argsort(keys)
    shared = np.flatnonzero(np.diff(keys[order]) == 0)
    return np.stack([order[shared], order[shared + 1]]) // 3


def _side_keys(triangles: Ints) -> Ints:
    starts, ends = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    keys: Ints = np.minimum(starts, ends).astype(np.int64) << 32 | np.maximum(starts, ends)
    return keys


def _edges_of(keys: Ints) -> Ints:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def cropped(sizes: Ints, corners: Ints, kept: Mask) -> tuple[Ints, Ints, Mask]:
    """The polygons whose vertices are all `kept` (v,), numbered among the kept vertices.

    Returns their sizes, their corners, and which of the given corners (c,) those are.
    """
    whole = np.logical_and.reduceat(kept[corners], np.cumsum(sizes) - sizes)
    at_corner = np.repeat(whole, sizes)
    return sizes[whole], (np.cumsum(kept) - 1)[corners[at_corner]], at_corner
