"""Amberg et al.'s robust non-rigid ICP (iterative closest points), in a morphable model's space.

Correspondences and Gauss-Newton steps alternate, while the regularisation weight falls.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import lengths
from ..geometry.similarity import Similarity
from ..model.landmarks import rows_of
from ..scan.target import Target
from .anchors import Anchors
from .correspondences import Probes, ear_patches, face_patch
from .occlusion import Occlusion
from .seams import Seams
from .solver import Correspondences, State, step
from .space import ALL_MODES, Modes, ShapeSpace


@dataclass(frozen=True, kw_only=True)
class Level:
    """One step of the schedule.

    theta: the regularisation weight. tolerance: the residual in mm that halves a match's share.
    converged, iterations: move on once the median vertex moves less than this, or after so many.
    modes: how many identity and smooth modes may move.
    landmark_weight: of the detected landmarks, relative to `theta`.
    sparsity: how hard small blend shapes are driven to zero. Too much too early hides real ones.
    """

    theta: float
    tolerance: float
    converged: float
    iterations: int
    modes: Modes = ALL_MODES
    landmark_weight: float = 1.0
    sparsity: float = 2.0


_FEW_MODES, _SOME_MODES, _MANY_MODES = (16, 6), (40, 20), (90, 56)
_rough = partial(Level, modes=_FEW_MODES)
_coarse = partial(Level, modes=_SOME_MODES, landmark_weight=10)
_medium = partial(Level, modes=_MANY_MODES, iterations=2)
_fine = partial(Level, landmark_weight=5)
_reaching = partial(Level, modes=_SOME_MODES)
_ROUGH = (
    _rough(theta=60, tolerance=8, converged=0.8, iterations=4),
    _rough(theta=12, tolerance=4, converged=0.4, iterations=4),
    _rough(theta=4, tolerance=2.5, converged=0.3, iterations=3),
)
_COARSE = (
    _coarse(theta=6, tolerance=5, converged=0.3, iterations=2),
    _coarse(theta=2, tolerance=3, converged=0.2, iterations=2),
)
_MEDIUM = (
    _medium(theta=0.6, tolerance=2.5, converged=0.15, landmark_weight=6),
    _medium(theta=0.3, tolerance=2, converged=0.1, landmark_weight=5, sparsity=6),
)
_FINE = (
    _fine(theta=0.12, tolerance=1.5, converged=0.1, iterations=1, sparsity=6),
    _fine(theta=0.08, tolerance=1, converged=0.03, iterations=3, sparsity=14),
)
_AGAIN = (_fine(theta=0.1, tolerance=2, converged=0.1, iterations=2, sparsity=10),)
_REACHING = (
    _reaching(theta=30, tolerance=40, converged=0.5, iterations=5, landmark_weight=0.2),
    _reaching(theta=10, tolerance=25, converged=0.5, iterations=4, landmark_weight=0.5),
    _reaching(theta=5, tolerance=12, converged=0.3, iterations=4),
)
_STIFF = (
    Level(theta=3, tolerance=8, converged=0.2, iterations=3),
    Level(theta=2, tolerance=5, converged=0.2, iterations=3),
)
_FEW, _SAMPLES = 1200, 3500  # scan points matched to the face
_EAR_SAMPLES = 400
_REST = 0.5  # the weight of a match away from the face
_JAW_FOUND, _JAW_BETTER = 0.72, 0.1  # shares of the lower face that lie on the scan
_GAPE = 22.0  # mm
Matcher = Callable[[State, Level], list[Correspondences]]


class NonRigidICP:
    """Fits one model to any number of targets."""

    def __init__(self, space: ShapeSpace, occlusion: Occlusion) -> None:
        self.space, self._occlusion = space, occlusion
        probes, from_face = space.anatomy.probes, space.anatomy.from_face
        self._rough = Probes(space, probes[from_face[probes] < 3][:300], _FEW_MODES)
        self._coarse = Probes(space, probes[:700], _SOME_MODES)
        self._rest = Probes(space, probes[from_face[probes] > 8])
        self._face, self._ears = face_patch(space), ear_patches(space)
        self._seams = Seams(space)
        lower = (from_face[probes] < 3) & (space.model.mean[probes, 1] < space.anatomy.bite_height)
        self._jaw = Probes(space, probes[lower][:200])
        self._jaw_open = _jaw_opening(space)

    def rough(
        self, target: Target, anchors: list[Anchors], *, gaping: bool = False
    ) -> tuple[State, float]:
        """A quick fit to samples with unsigned normals, and the share of the face they cover."""

        def match(state: State, level: Level) -> list[Correspondences]:
            return [self._rough.match(target, state, level.tolerance, None)]

        state = self._descend(self._start(gaping), _ROUGH, match, anchors, neutral=not gaping)
        return state, self._rough.share_on(target, state, 2.0)

    def fit(self, target: Target, anchors: list[Anchors], *, neutral: bool) -> State:
        """Fit a target that is roughly in the head frame."""

        state = self._approach(target, self._start(), anchors, neutral=neutral)
        on_scan = self._jaw.share_on(target, state, 1.5)
        if on_scan < _JAW_FOUND and not neutral:
            # From a shut mouth, closest points never open the jaw, and the detections can miss it.
            others = [group.above_the_mouth() for group in anchors]
            opened = self._approach(target, self._start(gaping=True), others, neutral=False)
            if self._jaw.share_on(target, opened, 1.5) > on_scan + _JAW_BETTER:
                state, anchors = opened, others
        match = self._matcher(target, state, _SAMPLES)
        return self._descend(state, _FINE, match, anchors, neutral=neutral)

    def fit_stylised(self, target: Target, anchors: list[Anchors]) -> State:
        """For cartoons and creatures: no expression, and the whole head reaches for the scan."""
        everywhere = np.ones(len(self.space.model.mean))

        def coarse(state: State, level: Level) -> list[Correspondences]:
            return [self._coarse.match(target, state, level.tolerance, everywhere)]

        state = self._descend(self._start(), _REACHING, coarse, anchors, neutral=True)
        match = self._matcher(target, state, _FEW, everywhere)
        return self._descend(state, _STIFF, match, anchors, neutral=True)

    def refit(
        self, target: Target, state: State, anchors: list[Anchors], *, neutral: bool
    ) -> State:
        """Settle a finished fit round new anchors."""
        match = self._matcher(target, state, _FEW)
        return self._descend(state, _AGAIN, match, anchors, neutral=neutral)

    def _approach(
        self, target: Target, state: State, anchors: list[Anchors], *, neutral: bool
    ) -> State:
        def coarse(state: State, level: Level) -> list[Correspondences]:
            return [self._coarse.match(target, state, level.tolerance, self._occlusion.prior_mask)]

        state = self._descend(state, _COARSE, coarse, anchors, neutral=neutral)
        match = self._matcher(target, state, _FEW, self._occlusion.first_mask(target, state))
        return self._descend(state, _MEDIUM, match, anchors, neutral=neutral)

    def _start(self, gaping: bool = False) -> State:
        return State(Similarity(), self._jaw_open if gaping else np.zeros(self.space.size))

    def _matcher(
        self, target: Target, state: State, count: int, skin: Floats | None = None
    ) -> Matcher:
        samples = self._face.choose(target, state, count)
        ears = [(ear, ear.choose(target, state, _EAR_SAMPLES)) for ear in self._ears]
        mouth_shut = skin is None and self._seams.mouth_is_shut(target, state)
        if skin is None:
            skin = self._occlusion.skin_mask(target, state)
        off_face = _REST * skin

        def match(state: State, level: Level) -> list[Correspondences]:
            return [
                self._face.match(samples, state, level.tolerance, skin),
                *(ear.match(near, state, 2 * level.tolerance, skin) for ear, near in ears),
                self._rest.match(target, state, 2 * level.tolerance, off_face),
                self._seams.correspondences(state, mouth_shut=mouth_shut),
            ]

        return match

    def _descend(
        self,
        state: State,
        levels: tuple[Level, ...],
        match: Matcher,
        anchors: list[Anchors],
        *,
        neutral: bool,
    ) -> State:
        watched = self._rough.basis
        before = state.pose.apply(watched.positions(state.coefficients))
        for level in levels:
            for _ in range(level.iterations):
                weight = level.theta * level.landmark_weight
                anchored = [
                    group.correspondences(state, weight, level.tolerance) for group in anchors
                ]
                state = step(
                    self.space,
                    state,
                    match(state, level) + anchored,
                    level.theta,
                    modes=level.modes,
                    sparsity=level.sparsity,
                    neutral=neutral,
                )
                after = state.pose.apply(watched.positions(state.coefficients))
                moved, before = np.median(lengths(after - before)), after
                if moved < level.converged:
                    break
        return state


def _jaw_opening(space: ShapeSpace) -> Floats:
    """Coefficients that drop the chin by _GAPE, with the expression that does so most."""
    coefficients = np.zeros(space.size)
    drops = -space.anatomy.landmarks[rows_of("chin")].on(space.model.expression)[:, 0, 1]
    if not space.model.signed_expressions:
        drops = drops * (drops == drops.max(initial=0))
    coefficients[space.expression] = _GAPE * drops / max(float(drops @ drops), 1.0)
    return coefficients
