"""A smooth deformation of space through scattered moves, in millimetres on a head."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .mesh import dots

_BENDING = 0.25  # mm2 of variance in the move for each mm of distance
_ROUNDING = 5.0  # mm; without it, each centre would be the tip of a cone
_STRAIN = 0.02  # the variance of an overall stretch or shear
_SHIFT = 1e4  # mm2: in effect free
_CHUNK = 2048


@dataclass(frozen=True, eq=False)
class Spline:
    """Hardy's multiquadric, read as a Gaussian process, so that any few moves determine it."""

    centres: Floats
    coefficients: Floats

    @classmethod
    def through(
        cls,
        centres: Floats,
        moves: Floats,
        variances: Floats | float,
        in_depth: Floats | None = None,
    ) -> "Spline":
        """Moves `centres` (n, 3) by `moves` (n, 3), each as surely as its variance in mm2 says.

        in_depth: other variances (n,) for the moves along Z.
        """
        centres = centres.astype(float)
        kernel, identity = _kernel(centres, centres), np.eye(len(centres))
        coefficients = np.linalg.solve(kernel + identity * variances, moves)
        if in_depth is not None:
            coefficients[:, 2] = np.linalg.solve(kernel + identity * in_depth, moves[:, 2])
        return cls(centres, coefficients)

    def apply(self, points: Floats) -> Floats:
        chunks = np.split(points.astype(float), range(_CHUNK, len(points), _CHUNK))
        return np.vstack([at + _kernel(at, self.centres) @ self.coefficients for at in chunks])


def _kernel(points: Floats, centres: Floats) -> Floats:
    products = points @ centres.T
    squares = (dots(points, points) + _ROUNDING**2)[:, None] + dots(centres, centres) - 2 * products
    kernel: Floats = _SHIFT + _STRAIN * products - _BENDING * np.sqrt(squares)
    return kernel
