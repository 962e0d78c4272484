"""The linear space that the fit searches: identity, smooth modes and expression.

One coefficient vector holds them in that order, so that the bounded ones come last.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.surface_points import SurfacePoints
from ..model.morphable import MorphableModel
from .anatomy import FitAnatomy
from .expression_prior import blend_shape_precision
from .smooth_modes import smooth_modes

Modes = tuple[int | None, int | None]  # how many leading identity and smooth modes to keep
ALL_MODES = (None, None)
_ASYMMETRY = 0.7


@dataclass(frozen=True, eq=False)
class Basis:
    """The space at n spots: mean (n, 3), identity (n, 3, k), smooth (n, m), expression (n, 3, e).

    It may hold only the leading identity and smooth modes; `columns` says which coefficients.
    """

    mean: Floats
    identity: Floats
    smooth: Floats
    expression: Floats
    columns: Ints

    def positions(self, coefficients: Floats) -> Floats:
        own = coefficients[self.columns].astype(np.float32)
        k, e = self.identity.shape[2], len(own) - self.expression.shape[2]
        rows = self.mean.size
        moves = (
            self.identity.reshape(rows, -1) @ own[:k] + self.expression.reshape(rows, -1) @ own[e:]
        )
        return self.mean + moves.reshape(-1, 3) + self.smooth @ own[k:e].reshape(3, -1).T

    def jacobian(self, spots: Ints, directions: Floats, modes: Modes) -> list[Floats]:
        """Blocks of columns: how far each coefficient moves `spots` along `directions` (n, 3)."""
        smooth = self.smooth[spots, : modes[1]]
        return [
            np.einsum("nd,ndk->nk", directions, self.identity[spots, :, : modes[0]]),
            *(smooth * directions[:, [axis]] for axis in range(3)),
            np.einsum("nd,ndk->nk", directions, self.expression[spots]),
        ]


class ShapeSpace:
    """A model with smooth extra modes, and the Gaussian prior `precision` on all coefficients."""

    def __init__(self, model: MorphableModel) -> None:
        self.model = model
        self.anatomy = FitAnatomy(model)
        self.smooth_modes, even = smooth_modes(model, self.anatomy)
        k, m, e = len(model.identity), len(even), len(model.expression)
        self.size = k + 3 * m + e
        self.identity, self.smooth = slice(0, k), slice(k, k + 3 * m)
        self.expression = slice(k + 3 * m, self.size)
        # A face stays symmetric if it moves sideways by an odd field, and otherwise by an even one.
        smooth_deviations = np.where(np.r_[~even, even, even], 1, _ASYMMETRY)
        self.precision = np.diag(np.r_[np.ones(k), smooth_deviations**-2, np.ones(e)])
        if not model.signed_expressions:
            self.precision[self.expression, self.expression] = blend_shape_precision(
                model.expression_names
            )

    def vertices(self, coefficients: Floats) -> Floats:
        shape = self.model.shape(coefficients[self.identity], coefficients[self.expression])
        moves: Floats = self.smooth_modes @ coefficients[self.smooth].reshape(3, -1).T.astype("f4")
        return shape + moves

    def smooth_part(self, deformation: Floats) -> Floats:
        """The smooth coefficients that come closest to a displacement (v, 3)."""
        modes = self.smooth_modes[self.anatomy.probes].astype(float)
        normal = modes.T @ modes + 1e-2 * np.eye(modes.shape[1])
        return np.linalg.solve(normal, modes.T @ deformation[self.anatomy.probes]).T.ravel()

    def columns(self, modes: Modes) -> Ints:
        """The coefficients of the leading modes, and of every expression."""
        numbers = np.arange(self.size)
        smooth = numbers[self.smooth].reshape(3, -1)[:, : modes[1]].ravel()
        return np.concatenate(
            [numbers[self.identity][: modes[0]], smooth, numbers[self.expression]]
        )

    def at_vertices(self, vertices: Ints, modes: Modes = ALL_MODES) -> Basis:
        model, (identity, smooth) = self.model, modes
        fields = self.smooth_modes[vertices, :smooth]
        identities, expressions = (
            np.ascontiguousarray(basis.take(vertices, axis=1).transpose(1, 2, 0))
            for basis in (model.identity[:identity], model.expression)
        )
        return Basis(model.mean[vertices], identities, fields, expressions, self.columns(modes))

    def at_spots(self, spots: SurfacePoints) -> Basis:
        corners = self.at_vertices(spots.corners.ravel())
        weights = spots.weights.astype(np.float32)
        mean, identity, smooth, expression = (
            np.einsum("nc,nc...->n...", weights, part.reshape(len(spots), 3, *part.shape[1:]))
            for part in (corners.mean, corners.identity, corners.smooth, corners.expression)
        )
        return Basis(mean, identity, smooth, expression, corners.columns)
