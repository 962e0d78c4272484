"""Amberg et al.'s robust Poisson deformation, which takes up what the model cannot express.

The displacement from the fitted head has a zero right-hand side, and the weighted matches are
its soft boundary. Holes and outliers have no weight, so the model fills them.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.mesh import sum_by
from ..geometry.surface_points import SurfacePoints
from ..scan.sampling import Samples
from .contacts import Contacts
from .folds import Folds
from .matches import Matches, Surface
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


ROUNDS = (Round(stride=6, tolerance=2.2, reach=3), Round(stride=1, tolerance=1.2, reach=1))
QUICK_ROUNDS = (Round(stride=5, tolerance=2.0, reach=1.5),)
_HAIR_ROUNDS = (Round(stride=7, tolerance=3, reach=12), Round(stride=7, tolerance=3, reach=7))
_SMOOTHEST, _FINEST = 4.0, 0.25  # mm: the finest reach at no detail and at full detail
_HAIR_SLACK = 12.0
# For unexpected skin, in mm but for the area in mm2 that may stay unreached.
_FARTHEST, _SKIN_TOLERANCE, _REACHED, _UNREACHED = 50.0, 12.0, 0.8, 8.0
_SUPPLE, _MOST_SOLVES = 0.7, 4
_LEANING = 0.1
_PIN_WEIGHT = 3000.0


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
        unexpected: Mask,
        pins: tuple[SurfacePoints, Floats],
        rounds: tuple[Round, ...],
        *,
        detail: float,
        follow_hair: bool,
    ) -> Floats:
        """The head (v, 3) drawn from `fitted` onto `samples` and `pins`, all in the head frame.

        `skin` (v,) is the skin mask. The `unexpected` samples (n,) are skin however far they lie.
        """
        membrane = self._membrane
        laplacian = membrane.laplacian(fitted)
        finest = _SMOOTHEST * (_FINEST / _SMOOTHEST) ** detail
        hair = self._scalp & follow_hair
        slack, skin = np.where(hair, _HAIR_SLACK, self._slack), np.maximum(skin, hair)
        moves, head = np.zeros((membrane.size, 3), np.float32), fitted
        expected, odd = samples[~unexpected], samples[unexpected]
        for stage in (_HAIR_ROUNDS if follow_hair else ()) + rounds:
            surface = Surface(head, self._triangles)
            chosen = expected[np.arange(len(expected) // stage.stride)]
            matches = surface.matches(chosen, 3 * stage.tolerance * float(slack.max()))
            corner = matches.spots.corners[:, 0]
            residuals, normals, weights = matches.residuals(head, stage.tolerance * slack[corner])
            on_skin = np.maximum(skin[corner], _LEANING * self._leans_in[corner] * (residuals < 0))
            smoothing = max(stage.reach * finest, stage.reach - 1)
            weights *= on_skin * self._follows[corner] * stage.stride / smoothing**2
            loads = self._spread(matches.spots, residuals[:, None] * normals, weights)
            loads += self._pin_loads(head, *pins)
            loads[:, 1:] += loads[:, :1] * moves
            far = surface.matches(odd, _FARTHEST)
            # A sharp lump or cleft takes several solves, as each only averages its residuals.
            for again in range(_MOST_SOLVES if stage is rounds[-1] else 1):
                more, settled = self._unexpected_loads(head, far, finest)
                if again and settled:
                    break
                forces = loads[:, 1:] + more[:, 1:] + more[:, :1] * moves
                moves = membrane.solve(laplacian, loads[:, 0] + more[:, 0], forces, moves)
                head = fitted + moves.take(membrane.nodes, axis=0)
        return self._folds.smooth_out(self._contacts.resolve(head))

    def _unexpected_loads(self, head: Floats, far: Matches, finest: float) -> tuple[Floats, bool]:
        """Supple in every round, since such skin is far off. Also whether it is nearly reached."""
        residuals, normals, weights = far.residuals(head, _SKIN_TOLERANCE)
        follows = self._follows[far.spots.corners[:, 0]]
        settled = weights @ ((np.abs(residuals) > _REACHED) & (follows > 0.9)) < _UNREACHED
        weights *= follows / (_SUPPLE * finest) ** 2
        return self._spread(far.spots, residuals[:, None] * normals, weights), bool(settled)

    def _pin_loads(self, head: Floats, spots: SurfacePoints, points: Floats) -> Floats:
        return self._spread(spots, points - spots.on(head), np.full(len(points), _PIN_WEIGHT))

    def _spread(self, spots: SurfacePoints, moves: Floats, weights: Floats) -> Floats:
        """For each node (n, 4): the total weight on it, then its weighted wish to move."""
        shares = (spots.weights * weights[:, None]).ravel()
        loads = (
            np.repeat(np.column_stack([np.ones(len(moves)), moves]), 3, axis=0) * shares[:, None]
        )
        return sum_by(self._membrane.nodes[spots.corners.ravel()], loads, self._membrane.size)
