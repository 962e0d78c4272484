"""Aligning many shapes at once, and their principal components."""

from dataclasses import dataclass

import numpy as np

from ..analysis.heads import centroid_size
from ..arrays import Floats, Ints

_BLOCK = 4096


def best_rotations(products: Floats) -> Floats:
    """Rotations R (..., 3, 3) that bring `source @ R` nearest `target`, never by a mirror.

    `products` (..., 3, 3) is `source.T @ target` for centred points.
    """
    left, _, right = np.linalg.svd(products)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotations: Floats = left @ right
    return rotations


def superimpose(shapes: Floats, upright: Floats, basis: Ints) -> Floats:
    """Generalised Procrustes analysis of `shapes` (n, p, 3), in place; returns centroid sizes (n,).

    The points chosen by `basis` decide the alignment and the rest ride along. They end up centred,
    with a centroid size of 1, and turned so that their mean best matches `upright` (p, 3).
    """
    sizes = np.empty(len(shapes))
    for row, shape in enumerate(shapes):
        shape -= shape[basis].mean(axis=0, dtype=float)
        sizes[row] = centroid_size(shape[basis])
        shape /= sizes[row]
    target = upright = upright[basis] - upright[basis].mean(axis=0)
    for _ in range(20):
        turns = best_rotations(np.array([shape[basis].T @ target for shape in shapes], float))
        for shape, turn in zip(shapes, turns.astype(shapes.dtype), strict=True):
            shape[:] = shape @ turn
        mean = shapes.mean(axis=0, dtype=float)[basis]
        previous, target = target, mean @ best_rotations(mean.T @ upright)
        if centroid_size(target - previous) < 1e-6:
            break
    return sizes


@dataclass(frozen=True, eq=False)
class Components:
    """`scores` (n, k) of each shape on each principal component, and their `variances` (k,)."""

    scores: Floats
    variances: Floats

    @property
    def shares(self) -> Floats:
        """The part (k,) of the total variance that each component explains."""
        shares: Floats = self.variances / self.variances.sum()
        return shares


def principal_components(shapes: Floats, basis: Ints) -> Components:
    """PCA of the points that `basis` chooses from aligned `shapes` (n, p, 3) of size 1.

    Works on the smaller of the two Gram matrices, without a second copy of a large study.
    """
    count = len(shapes)

    def centred(points: Ints) -> Floats:
        block = shapes[:, points].reshape(count, -1).astype(float)
        block -= block.mean(axis=0)
        return block

    if 3 * len(basis) < count:
        vectors, strengths, _ = np.linalg.svd(centred(basis), full_matrices=False)
        squares = strengths**2
    else:
        gram = np.zeros((count, count))
        for start in range(0, len(basis), _BLOCK):
            block = centred(basis[start : start + _BLOCK])
            gram += block @ block.T
        squares, vectors = (part[..., ::-1] for part in np.linalg.eigh(gram))
    variances = squares / max(count - 1, 1)
    above_rounding = variances > 1e-12
    scores = vectors[:, above_rounding] * np.sqrt(squares[above_rounding])
    # An eigenvector's sign is arbitrary: fix it, so that every machine gives the same scores.
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(scores.shape[1])])
    return Components(scores, variances[above_rounding])
