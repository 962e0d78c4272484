"""The smoothest displacement of a head that weighted targets allow: a screened Poisson solve."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Floats, Ints, Mask
from ..geometry.mesh import area_normals, dots, lengths
from ..geometry.points import neighbours, quick_tree
from .space import ShapeSpace

_PARTS = ("eye_left", "eye_right", "teeth_upper", "teeth_lower", "tongue")
SEAMS = (
    ("lip_upper", "lip_lower"),
    ("lid_upper_left", "lid_lower_left"),
    ("lid_upper_right", "lid_lower_right"),
)
_TOUCHING = 1.5
_FADE = 40.0  # mm: far from any data, the head stays as the model has it
_PATCHES = 250
_STEPS = 14


class Membrane:
    """A graph over the head. Each eye and each row of teeth is one node, so it keeps its shape."""

    def __init__(self, space: ShapeSpace) -> None:
        model, anatomy = space.model, space.anatomy
        self._regions = model.regions
        labels = np.arange(len(model.mean))
        for number, part in enumerate(_PARTS):
            labels[model.regions[part] & ~model.regions["skin"]] = -1 - number
        _, firsts, self.nodes = np.unique(labels, return_index=True, return_inverse=True)
        self.size = len(firsts)
        edges, weights = _cotangent_edges(model.mean, model.triangles)
        self._laplacian = self._linking(edges, weights) + self._parts_to_skin(model.mean)
        self._fade = np.bincount(self.nodes, anatomy.areas + 1e-3) / _FADE**2
        centres = model.mean[anatomy.probes[:_PATCHES]]
        self._patches = neighbours(quick_tree(centres), model.mean[firsts], 1)[1].ravel()
        ones = np.ones(self.size, np.float32)
        self._to_patches = sparse.csr_array((ones, (self._patches, np.arange(self.size))))

    def stiffness(self, vertices: Floats) -> sparse.csr_array:
        """The graph Laplacian, with lips and lids that touch in this shape joined."""
        pairs = [_touching(vertices, self._regions[a], self._regions[b]) for a, b in SEAMS]
        seams = np.vstack(pairs)
        fade = sparse.diags_array(self._fade)
        total = self._laplacian + self._linking(seams, np.full(len(seams), 3.0)) + fade
        return sparse.csr_array(total, dtype=np.float32)

    def solve(
        self, stiffness: sparse.csr_array, weights: Floats, pulls: Floats, start: Floats
    ) -> Floats:
        """Solve `(stiffness + diag(weights)) d = pulls` for the nodes' displacements d (n, 3).

        Conjugate gradients, with a direct solve over patches to carry displacement across holes.
        """
        system = sparse.csr_array(stiffness + sparse.diags_array(weights), dtype=np.float32)
        coarse = (self._to_patches @ system @ self._to_patches.T).toarray().astype(float)
        inverse = linalg.inv(coarse + 1e-6 * np.eye(len(coarse))).astype(np.float32)
        scales = 1 / system.diagonal()[:, None]

        def precondition(flat: Floats) -> Floats:
            forces = flat.reshape(-1, 3)
            by_patch: Floats = inverse @ (self._to_patches @ forces)
            return np.ravel(scales * forces + by_patch.take(self._patches, axis=0))

        shape = (pulls.size, pulls.size)
        solution = cg(
            LinearOperator(shape, lambda d: (system @ d.reshape(-1, 3)).ravel(), dtype=np.float32),
            pulls.astype(np.float32).ravel(),
            start.astype(np.float32).ravel(),
            M=LinearOperator(shape, precondition, dtype=np.float32),
            maxiter=_STEPS,
            rtol=1e-5,
        )[0]
        return solution.reshape(-1, 3)

    def _linking(self, edges: Ints, weights: Floats) -> sparse.csr_array:
        first, second = self.nodes[edges].T
        links = sparse.csr_array((weights, (first, second)), shape=(self.size, self.size))
        both_ways = links + links.T
        return sparse.csr_array(sparse.diags_array(both_ways.sum(axis=1)) - both_ways)

    def _parts_to_skin(self, mean: Floats) -> sparse.csr_array:
        """Every loose vertex hangs on the nearest skin, and firmly where it touches it."""
        skin, loose = np.flatnonzero(self._regions["skin"]), np.flatnonzero(~self._regions["skin"])
        gaps, nearest = quick_tree(mean[skin]).query(mean[loose], eps=0.5)
        is_eye = (self._regions["eye_left"] | self._regions["eye_right"])[loose]
        weights = np.where(is_eye & (gaps < _TOUCHING), 1, 0.01)
        return self._linking(np.column_stack([loose, skin[nearest]]), weights)


def _cotangent_edges(vertices: Floats, triangles: Ints) -> tuple[Ints, Floats]:
    """Each side of each triangle, weighted by the opposite angle; clipped to stay positive."""
    corners = vertices[triangles]
    cosines = dots(np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners)
    cotangents = cosines / np.maximum(lengths(area_normals(vertices, triangles)), 1e-9)[:, None]
    sides = np.stack([np.roll(triangles, -1, axis=1), np.roll(triangles, 1, axis=1)], axis=-1)
    return sides.reshape(-1, 2), np.clip(cotangents.ravel() / 2, 0.03, 10)


def _touching(vertices: Floats, first: Mask, second: Mask) -> Ints:
    ones, others = np.flatnonzero(first), np.flatnonzero(second)
    gaps, nearest = neighbours(quick_tree(vertices[others]), vertices[ones], 1, reach=_TOUCHING)
    return np.column_stack([ones[np.isfinite(gaps[:, 0])], others[nearest[np.isfinite(gaps)]]])
