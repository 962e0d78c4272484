"""The global shape model of Guan et al., section 3."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.similarity import fit_similarity

_LIMIT = 3  # standard deviations
_ENERGY = 0.9


def principal_axes(rows: Floats, energy: float) -> tuple[Floats, Floats, Floats]:
    """The mean (d,) of `rows` (n, d), and axes (k, d) and deviations (k,) that hold `energy`."""
    mean = rows.mean(axis=0)
    _, strengths, axes = np.linalg.svd(rows - mean, full_matrices=False)
    variances = strengths**2 / max(len(rows) - 1, 1) + 1e-12
    kept = np.searchsorted(np.cumsum(variances), energy * variances.sum()) + 1
    return mean, axes[:kept], np.sqrt(variances[:kept])


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """`mean` (n, 3) in the head frame, unit `modes` (k, 3n) and their `deviations` (k,)."""

    mean: Floats
    modes: Floats
    deviations: Floats

    @classmethod
    def learn(cls, shapes: Floats) -> "ShapeModel":
        """Procrustes analysis and PCA of `shapes` (s, n, 3), each roughly in the head frame."""
        mean = upright = shapes.mean(axis=0)
        for _ in range(5):
            aligned = np.array([fit_similarity(mean, one).inverse().apply(one) for one in shapes])
            mean = aligned.mean(axis=0)
            mean = fit_similarity(mean, upright).apply(mean)
        flat_mean, modes, deviations = principal_axes(aligned.reshape(len(shapes), -1), _ENERGY)
        return cls(flat_mean.reshape(-1, 3), modes, deviations)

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
