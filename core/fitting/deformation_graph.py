"""A smooth displacement of the skin, held by a few nodes (Sumner et al. 2007, without turns)."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import dijkstra

from ..arrays import Floats, Mask
from ..geometry.graph import EdgeGraph, adjacency
from ..geometry.points import quick_tree
from .space import ShapeSpace

_NODES, _NEAREST = 260, 6
# Millimetres along the skin.
_FARTHEST, _CORRELATION, _BLUR = 120.0, 14.0, 30.0
_SYMMETRY = 0.85  # the correlation between the two sides of the face
_LEAST_VARIANCE = 0.05


class DeformationGraph:
    """Distances run along the skin, so that lips and lids can part. Eyes and teeth stay put.

    nodes: (m,) vertices. weights: (v, m), which interpolate the nodes' displacements.
    precisions: (3, m, m) for each axis, of a smooth and nearly symmetric field of about 1 mm.
    blur: (m, m) averages values over neighbouring nodes.
    """

    def __init__(self, space: ShapeSpace) -> None:
        model, probes = space.model, space.anatomy.probes
        skin = model.regions["skin"]
        self.nodes = probes[skin[probes]][:_NODES]
        graph = EdgeGraph(model.mean, model.triangles_in(skin))
        place = np.cumsum(skin) - 1  # among the skin, to spare the search eyes and teeth
        links = adjacency(place[graph.edges], graph.spans, place[-1] + 1)
        distances = dijkstra(links, indices=place[self.nodes], limit=_FARTHEST).T
        distances.clip(max=_FARTHEST, out=distances)
        self.weights = _interpolation(distances, skin)
        outer = np.flatnonzero(skin & model.regions["exposed"])
        opposite = outer[
            quick_tree(model.mean[outer]).query(model.mean[self.nodes] * [-1, 1, 1])[1]
        ]
        apart, across = distances[place[self.nodes]], distances[place[opposite]]
        own, mirrored = _matern(apart), _SYMMETRY * _matern(across)
        odd, even = _precision(own - mirrored), _precision(own + mirrored)
        self.precisions = np.stack([odd, even, even])
        near = np.exp(-((apart / _BLUR) ** 2))
        self.blur = near / near.sum(axis=1, keepdims=True)
        normal = (self.weights.T @ self.weights).toarray().astype(float)
        self._projection = linalg.inv(normal + 1e-6 * np.eye(len(normal)))

    def nearest(self, displacement: Floats) -> Floats:
        """The nodes' displacements (m, 3) that come closest to those of the vertices (v, 3)."""
        moves: Floats = self._projection @ (self.weights.T @ displacement)
        return moves


def _interpolation(distances: Floats, skin: Mask) -> sparse.csr_array:
    """Each `skin` vertex follows its nearest nodes, by weights that vanish at the next one."""
    nearest = np.argpartition(distances, _NEAREST, axis=1)[:, : _NEAREST + 1]
    spans = np.take_along_axis(distances, nearest, axis=1)
    shares = (1 - spans[:, :-1] / spans[:, -1:]) ** 2
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
    starts = np.r_[0, np.cumsum(skin)] * _NEAREST
    parts = shares.astype(np.float32).ravel(), nearest[:, :-1].ravel(), starts
    return sparse.csr_array(parts, (len(skin), distances.shape[1]))


def _matern(distances: Floats) -> Floats:
    covariance: Floats = (1 + distances / _CORRELATION) * np.exp(-distances / _CORRELATION)
    return (covariance + covariance.T) / 2


def _precision(covariance: Floats) -> Floats:
    """Distances along a surface do not quite give a positive definite covariance."""
    variances, modes = linalg.eigh(covariance)
    precision: Floats = (modes / variances.clip(min=_LEAST_VARIANCE)) @ modes.T
    return precision
