"""Rotation, uniform scale and translation. Never a mirror."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats
from .mesh import lengths


@dataclass(frozen=True, eq=False)
class Similarity:
    """The map `x -> scale * rotation @ x + translation`."""

    rotation: Floats = field(default_factory=lambda: np.eye(3))
    scale: float = 1.0
    translation: Floats = field(default_factory=lambda: np.zeros(3))

    @property
    def matrix(self) -> Floats:
        matrix = np.eye(4)
        matrix[:3, :3] = self.scale * self.rotation
        matrix[:3, 3] = self.translation
        return matrix

    def apply(self, points: Floats) -> Floats:
        return points @ (self.scale * self.rotation.T) + self.translation

    def inverse(self) -> "Similarity":
        back = self.rotation.T
        return Similarity(back, 1 / self.scale, -back @ self.translation / self.scale)

    def __matmul__(self, first: "Similarity") -> "Similarity":
        """`first`, then this."""
        return Similarity(
            self.rotation @ first.rotation, self.scale * first.scale, self.apply(first.translation)
        )


def fit_similarity(
    source: Floats, target: Floats, weights: Floats | None = None, *, scaling: bool = True
) -> Similarity:
    """The least-squares map from `source` to `target`, both (n, 3) (Umeyama 1991)."""
    shares = np.ones(len(source)) if weights is None else weights.astype(float)
    shares = shares / shares.sum()
    source_centre, target_centre = shares @ source, shares @ target
    spokes = source - source_centre
    products = (shares[:, None] * spokes).T @ (target - target_centre)
    rotation = best_rotations(products).T
    spread = shares @ (spokes**2).sum(axis=1)
    scale = float(np.sum(rotation.T * products) / spread) if scaling else 1.0
    return Similarity(rotation, scale, target_centre - scale * rotation @ source_centre)


def best_rotations(products: Floats) -> Floats:
    """Rotations R (..., 3, 3) that bring `source @ R` nearest `target`, never by a mirror.

    `products` (..., 3, 3) is `source.T @ target` for centred points.
    """
    left, _, right = np.linalg.svd(products)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotations: Floats = left @ right
    return rotations


def misfit(reference: Floats, points: Floats) -> float:
    """The mean distance, in the units of `reference`, left once `points` are laid on it."""
    return float(
        lengths(fit_similarity(reference, points).inverse().apply(points) - reference).mean()
    )
