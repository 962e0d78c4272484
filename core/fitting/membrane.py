"""The smoothest displacement of a head that weighted targets allow: a screened Poisson solve."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from ..arrays import Floats, Ints
from ..geometry.graph import adjacency, cotangent_edges, laplacian
from ..geometry.points import neighbours, quick_tree
from ..model.fissures import FISSURES, TOUCHING
from ..model.morphable import LOOSE_PARTS
from .space import ShapeSpace

_FADE = 40.0  # mm: far from any data, the head stays as the model has it
_PATCHES = 250
_STEPS = 14


class Membrane:
    """A graph over the head. Each eye and each row of teeth is one node, so it keeps its shape."""

    def __init__(self, space: ShapeSpace) -> None:
        model, anatomy = space.model, space.anatomy
        self._regions = model.regions
        labels = np.arange(len(model.mean))
        for number, part in enumerate(LOOSE_PARTS):
            labels[model.regions[part] & ~model.regions["skin"]] = -1 - number
        _, firsts, self.nodes = np.unique(labels, return_index=True, return_inverse=True)
        self.size = len(firsts)
        edges, weights = cotangent_edges(model.mean, model.triangles)
        self._laplacian = self._linking(edges, weights) + self._parts_to_skin(model.mean)
        self._fade = np.bincount(self.nodes, anatomy.areas + 1e-3) / _FADE**2
        centres = model.mean[anatomy.probes[:_PATCHES]]
        self._patches = neighbours(quick_tree(centres), model.mean[firsts], 1)[1].ravel()
        ones = np.ones(self.size, np.float32)
        self._to_patches = sparse.csr_array((ones, (self._patches, np.arange(self.size))))

    def laplacian(self, vertices: Floats) -> sparse.csr_array:
        """The screened Laplacian, with lips and lids that touch in this shape joined."""
        seams = np.vstack([each.touching(vertices, self._regions) for each in FISSURES.values()])
        fade = sparse.diags_array(self._fade)
        total = self._laplacian + self._linking(seams, np.full(len(seams), 3.0)) + fade
        return sparse.csr_array(total, dtype=np.float32)

    def solve(
        self, screened: sparse.csr_array, weights: Floats, forces: Floats, start: Floats
    ) -> Floats:
        """Solve `(screened + diag(weights)) d = forces` for the nodes' displacements d (n, 3).

        Conjugate gradients, with a direct solve over patches to carry displacement across holes.
        """
        system = sparse.csr_array(screened + sparse.diags_array(weights), dtype=np.float32)
        coarse = (self._to_patches @ system @ self._to_patches.T).toarray().astype(float)
        inverse = linalg.inv(coarse + 1e-6 * np.eye(len(coarse))).astype(np.float32)
        scales = 1 / system.diagonal()[:, None]

        def precondition(flat: Floats) -> Floats:
            residuals = flat.reshape(-1, 3)
            by_patch: Floats = inverse @ (self._to_patches @ residuals)
            return np.ravel(scales * residuals + by_patch.take(self._patches, axis=0))

        shape = (forces.size, forces.size)
        solution = cg(
            LinearOperator(shape, lambda d: (system @ d.reshape(-1, 3)).ravel(), dtype=np.float32),
            forces.astype(np.float32).ravel(),
            start.astype(np.float32).ravel(),
            M=LinearOperator(shape, precondition, dtype=np.float32),
            maxiter=_STEPS,
            rtol=1e-5,
        )[0]
        return solution.reshape(-1, 3)

    def _linking(self, edges: Ints, weights: Floats) -> sparse.csr_array:
        return laplacian(adjacency(self.nodes[edges], weights, self.size))

    def _parts_to_skin(self, mean: Floats) -> sparse.csr_array:
        """Every loose vertex hangs on the nearest skin, and firmly where it touches it."""
        skin, loose = np.flatnonzero(self._regions["skin"]), np.flatnonzero(~self._regions["skin"])
        gaps, nearest = quick_tree(mean[skin]).query(mean[loose], eps=0.5)
        is_eye = (self._regions["eye_left"] | self._regions["eye_right"])[loose]
        weights = np.where(is_eye & (gaps < TOUCHING), 1, 0.01)
        return self._linking(np.column_stack([loose, skin[nearest]]), weights)
