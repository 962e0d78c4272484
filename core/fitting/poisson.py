"""Amberg et al.'s robust Poisson deformation, which takes up what the model cannot express.

The displacement from the fitted head has a zero right-hand side, and the weighted matches are
its soft boundary. Holes and outliers have no weight, so the model fills them.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.closest import closest_in_triangles
from ..geometry.mesh import area_normals, dots, lengths, sum_by, unit_vectors
from ..geometry.points import quick_tree
from ..geometry.surface_points import SurfacePoints
from ..scan.sampling import Samples
from .contacts import Contacts
from .correspondences import NOISY_NORMALS, closest_compatible, conforming, inlier_shares
from .folds import Folds
from .membrane import Membrane
from .space import ShapeSpace


@dataclass(frozen=True, kw_only=True)
class Round:
    """One solve, on one sample in `stride`.

    tolerance: the residual in mm that halves a match's share.
    reach: the distance over which the displacement is smoothed, in multiples of the finest.
    """

    stride: int
    tolerance: float
    reach: float


ROUNDS = (
    Round(stride=7, tolerance=2.5, reach=5),
    Round(stride=4, tolerance=1.5, reach=2.2),
    Round(stride=1, tolerance=1.2, reach=1),
)
QUICK_ROUNDS = (Round(stride=5, tolerance=2.0, reach=1.5),)
_HAIR_ROUNDS = (Round(stride=7, tolerance=3, reach=12), Round(stride=7, tolerance=3, reach=7))
_SMOOTHEST, _FINEST = 4.0, 0.25  # mm: the finest reach at no detail and at full detail
_HAIR_SLACK = 12.0
_LEANING = 0.1
_PIN_WEIGHT = 3000.0


@dataclass(frozen=True, eq=False)
class Matches:
    """Scan samples, each with its spot on the head."""

    samples: Samples
    spots: SurfacePoints


class PoissonDeformer:
    def __init__(self, space: ShapeSpace) -> None:
        model, anatomy = space.model, space.anatomy
        regions = model.regions
        self._membrane = Membrane(space)
        self._leans_in = anatomy.leans_in
        self._contacts, self._folds = Contacts(space), Folds(model)
        self._scalp = regions["scalp"]
        outer = regions["skin"] | (anatomy.normals[:, 2] > 0.2)
        self._triangles = model.triangles_in(outer)
        off_face = np.clip(anatomy.from_face / 20, 0, 1)
        # Scanners blur the ears' thin folds, and following that closely would crumple them.
        softness = np.where(regions["ears"], 0.12, 1 - 0.6 * off_face)
        self._follows = softness * (regions["skin"] & ~regions["mouth_lining"])
        self._slack = 1 + off_face

    def deform(
        self,
        fitted: Floats,
        samples: Samples,
        skin: Floats,
        pins: tuple[SurfacePoints, Floats],
        rounds: tuple[Round, ...],
        *,
        detail: float,
        follow_hair: bool,
    ) -> Floats:
        """The head (v, 3) drawn from `fitted` onto `samples` and `pins`, all in the head frame.

        `skin` (v,) is the skin mask.
        """
        membrane = self._membrane
        laplacian = membrane.laplacian(fitted)
        finest = _SMOOTHEST * (_FINEST / _SMOOTHEST) ** detail
        hair = self._scalp & follow_hair
        slack, skin = np.where(hair, _HAIR_SLACK, self._slack), np.maximum(skin, hair)
        moves, head = np.zeros((membrane.size, 3), np.float32), fitted
        for stage in (_HAIR_ROUNDS if follow_hair else ()) + rounds:
            chosen = samples[np.arange(len(samples) // stage.stride)]
            matches = self._matches(head, chosen, 3 * stage.tolerance * float(slack.max()))
            corner = matches.spots.corners[:, 0]
            residuals, normals, weights = self._residuals(
                head, matches, stage.tolerance * slack[corner]
            )
            on_skin = np.maximum(skin[corner], _LEANING * self._leans_in[corner] * (residuals < 0))
            smoothing = max(stage.reach * finest, stage.reach - 1)
            weights *= on_skin * self._follows[corner] * stage.stride / smoothing**2
            loads = self._spread(matches.spots, residuals[:, None] * normals, weights)
            loads += self._pin_loads(head, *pins)
            forces = loads[:, :1] * moves + loads[:, 1:]
            moves = membrane.solve(laplacian, loads[:, 0], forces, moves)
            head = fitted + moves.take(membrane.nodes, axis=0)
        return self._folds.smooth_out(self._contacts.resolve(head))

    def _pin_loads(self, head: Floats, spots: SurfacePoints, points: Floats) -> Floats:
        return self._spread(spots, points - spots.on(head), np.full(len(points), _PIN_WEIGHT))

    def _matches(self, head: Floats, samples: Samples, reach: float) -> Matches:
        corners = head.take(self._triangles, axis=0)
        centres = (corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3
        normals = unit_vectors(area_normals(head, self._triangles))
        nearest = closest_compatible(
            quick_tree(centres), normals, samples.points, samples.normals, reach, 2
        )
        found = nearest >= 0
        samples, triangles = samples[found], nearest[found]
        weights = closest_in_triangles(samples.points, corners.take(triangles, axis=0))
        return Matches(samples, SurfacePoints(self._triangles[triangles], weights))

    def _residuals(
        self, head: Floats, matches: Matches, tolerances: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """How far each sample lies outside the head, along which normal, and its robust weight."""
        normals = unit_vectors(area_normals(head, matches.spots.corners))
        spokes = matches.samples.points - matches.spots.on(head)
        residuals = dots(spokes, normals)
        facing = conforming(dots(normals, matches.samples.normals) + NOISY_NORMALS)
        distances = np.maximum(np.abs(residuals), lengths(spokes) - 1.5)
        return (
            residuals,
            normals,
            matches.samples.areas * facing * inlier_shares(distances, tolerances) ** 2,
        )

    def _spread(self, spots: SurfacePoints, moves: Floats, weights: Floats) -> Floats:
        """For each node (n, 4): the total weight on it, then its weighted wish to move."""
        shares = (spots.weights * weights[:, None]).ravel()
        loads = (
            np.repeat(np.column_stack([np.ones(len(moves)), moves]), 3, axis=0) * shares[:, None]
        )
        return sum_by(self._membrane.nodes[spots.corners.ravel()], loads, self._membrane.size)
