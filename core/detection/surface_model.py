"""The local surface models of Guan et al., section 4."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.mesh import dots
from ..geometry.pca import principal_components
from ..geometry.points import thinnest_axes
from .range_map import RangeMap

CONTROL_POINTS = 11
DESCRIPTIVE_POINTS = 2 * CONTROL_POINTS - 1
_ENERGY = 0.95


def square_offsets(reach: int) -> Ints:
    """Column and row steps ((2 reach + 1)^2, 2) of a square, row by row."""
    return np.indices((2 * reach + 1,) * 2)[::-1].reshape(2, -1).T - reach


def bezier_matrix() -> Floats:
    """(441, 121): descriptive points from control points, the paper's equations 2 and 3."""
    degree, order = CONTROL_POINTS - 1, np.arange(CONTROL_POINTS)
    along = np.linspace(0, 1, DESCRIPTIVE_POINTS)[:, None]
    bernstein = [comb(degree, i) for i in order] * along**order * (1 - along) ** (degree - order)
    return np.kron(bernstein, bernstein)


def base_plane_heights(controls: Floats) -> Floats:
    """Signed heights (..., m) of `controls` (..., m, 3) over their base plane.

    It is the least-squares plane through the middle one (equation 5), with its normal on the side
    from which the rows run upwards and the columns to the right.
    """
    spokes = controls - controls[..., controls.shape[-2] // 2, None, :]
    flat = spokes.reshape(-1, *spokes.shape[-2:])
    normals = thinnest_axes(flat.transpose(0, 2, 1) @ flat)
    side = round(flat.shape[1] ** 0.5)
    outwards = np.cross(flat[:, -1] - flat[:, 0], flat[:, -side] - flat[:, side - 1])
    normals *= np.where(dots(normals, outwards) < 0, -1, 1)[:, None]
    return (flat @ normals[:, :, None]).reshape(spokes.shape[:-1])


def control_heights(surface: RangeMap, centres: Ints, stride: int) -> Floats:
    """Heights (..., 121) of the control points round `centres` (..., 2), `stride` cells apart."""
    cells = surface.cells(centres[..., None, :] + stride * square_offsets(CONTROL_POINTS // 2))
    return base_plane_heights(surface.vertices.reshape(-1, 3).take(cells, axis=0))


@dataclass(frozen=True, eq=False)
class Descriptor:
    """What describes the surface round a point.

    measure: from a surface, centres (..., 2) and a stride to features (..., d).
    expansion: (e, d), from those features to the vector that is modelled.
    """

    measure: Callable[[RangeMap, Ints, int], Floats]
    expansion: Floats


BEZIER = Descriptor(control_heights, bezier_matrix())


@dataclass(frozen=True, eq=False)
class SurfaceModels:
    """A Gaussian for each landmark: `means` (n, d) and `whiteners` (n, d, k), padded with zeros.

    The Bézier surface, PCA and whitening are all linear, so one matrix does the three.
    """

    means: Floats
    whiteners: Floats

    @classmethod
    def learn(cls, features: Sequence[Floats], expansion: Floats) -> "SurfaceModels":
        """From each landmark's examples (s, d); `expansion` is their Descriptor's."""
        # Only the lengths of descriptive vectors matter, so a square factor can stand in.
        factor = np.asarray(np.linalg.qr(expansion, mode="r"))
        whiteners = []
        for rows in features:
            descriptive = rows @ factor.T
            components = principal_components(descriptive).holding(_ENERGY)
            whiteners.append(factor.T @ components.axes(descriptive).T / components.deviations)
        widest = max(1, *(matrix.shape[1] for matrix in whiteners))
        padded = [np.pad(matrix, [(0, 0), (0, widest - matrix.shape[1])]) for matrix in whiteners]
        return cls(np.array([rows.mean(axis=0) for rows in features], "f4"), np.array(padded, "f4"))

    @property
    def dimensions(self) -> Ints:
        """How many components (n,) each landmark's model kept."""
        counts: Ints = self.whiteners.any(axis=1).sum(axis=1)
        return counts

    def scores(self, features: Floats) -> Floats:
        """Squared Mahalanobis distances (n, c) of candidates' `features` (n, c, d): equation 7."""
        whitened = (features - self.means[:, None]) @ self.whiteners
        return dots(whitened, whitened)
