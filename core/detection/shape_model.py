"""The global shape model of Guan et al., section 3."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.pca import principal_components
from ..geometry.procrustes import centroid_size, superimpose
from ..geometry.similarity import fit_similarity

_LIMIT = 3  # standard deviations
_ENERGY = 0.9


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """`mean` (n, 3) in the head frame, unit `modes` (k, 3n) and their `deviations` (k,)."""

    mean: Floats
    modes: Floats
    deviations: Floats

    @classmethod
    def learn(cls, shapes: Floats) -> "ShapeModel":
        """Procrustes analysis and PCA of `shapes` (s, n, 3), each roughly in the head frame."""
        upright, aligned = shapes.mean(axis=0), shapes.astype(float)
        superimpose(aligned, upright, np.arange(len(upright)))
        aligned = aligned * centroid_size(upright) + upright.mean(axis=0)
        rows = aligned.reshape(len(shapes), -1)
        components = principal_components(rows).holding(_ENERGY)
        return cls(aligned.mean(axis=0), components.axes(rows), components.deviations)

    def constrain(self, points: Floats, weights: Floats) -> Floats:
        """The allowed shape nearest to `points` (n, 3), in their pose.

        A point of weight 0, such as one over a hole, is placed by the others.
        """
        weighted = self.modes * weights.repeat(3)
        # A touch of the prior settles the modes that no weighted point depends on.
        solver = np.linalg.solve(
            weighted @ self.modes.T + np.diag(0.1 / self.deviations**2), weighted
        )
        shape = self.mean
        for _ in range(3):
            upright = fit_similarity(shape, points, weights).inverse().apply(points)
            limit = _LIMIT * self.deviations
            parameters = np.clip(solver @ (upright - self.mean).ravel(), -limit, limit)
            shape = self.mean + (parameters @ self.modes).reshape(-1, 3)
        return fit_similarity(shape, points, weights).apply(shape)
