"""Amberg et al.'s robust fit: a falling sequence of regularisation weights, coarse to fine."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import lengths
from ..geometry.similarity import Similarity
from ..scan.target import Target
from .anchors import Anchors
from .correspondences import Probes, ear_patches, face_patch
from .occlusion import Occlusion
from .seams import Seams
from .solver import Correspondences, State, step
from .space import ALL_MODES, Modes, ShapeSpace


@dataclass(frozen=True)
class Level:
    """One step of the schedule.

    theta: the prior's weight. tolerance: the gap in mm that halves a match's share.
    settled, most: move on once the median vertex moves less than this, or after `most` steps.
    modes: how many identity and smooth modes may move.
    lead: how much the sighted landmarks count, relative to the prior.
    sparsity: how hard small blend shapes are driven to zero. Too much too early hides real ones.
    """

    theta: float
    tolerance: float
    settled: float
    most: int
    modes: Modes = ALL_MODES
    lead: float = 1.0
    sparsity: float = 2.0


_FEW_MODES, _SOME_MODES, _MANY_MODES = (16, 6), (40, 20), (90, 56)
_ROUGH = (
    Level(60, 8, 0.8, 4, _FEW_MODES),
    Level(12, 4, 0.4, 4, _FEW_MODES),
    Level(4, 2.5, 0.3, 3, _FEW_MODES),
)
_COARSE = (Level(6, 5, 0.3, 2, _SOME_MODES, lead=10), Level(2, 3, 0.2, 2, _SOME_MODES, lead=10))
_MEDIUM = (
    Level(0.6, 2.5, 0.15, 2, _MANY_MODES, lead=6),
    Level(0.3, 2, 0.1, 2, _MANY_MODES, lead=5, sparsity=6),
)
_FINE = (Level(0.12, 1.5, 0.1, 1, lead=5, sparsity=6), Level(0.08, 1, 0.03, 3, lead=5, sparsity=14))
_AGAIN = (Level(0.1, 2, 0.1, 2, lead=5, sparsity=10),)
_REACHING = (
    Level(30, 40, 0.5, 5, _SOME_MODES, lead=0.2),
    Level(10, 25, 0.5, 4, _SOME_MODES, lead=0.5),
    Level(5, 12, 0.3, 4, _SOME_MODES),
)
_STIFF = (Level(3, 8, 0.2, 3), Level(2, 5, 0.2, 3))
_FEW, _SAMPLES = 1200, 3500  # scan points matched to the face
_EAR_SAMPLES = 400
_REST = 0.5  # the weight of a match away from the face
_JAW_FOUND, _JAW_BETTER = 0.72, 0.1  # shares of the lower face that lie on the scan
_GAPE = 22.0  # mm
Matcher = Callable[[State, Level], list[Correspondences]]


class NonRigidICP:
    """Fits one model to any number of targets."""

    def __init__(self, space: ShapeSpace, cover: Occlusion) -> None:
        self.space, self._cover = space, cover
        probes, from_face = space.anatomy.probes, space.anatomy.from_face
        self._rough = Probes(space, probes[from_face[probes] < 3][:300], _FEW_MODES)
        self._coarse = Probes(space, probes[:700], _SOME_MODES)
        self._rest = Probes(space, probes[from_face[probes] > 8])
        self._face, self._ears = face_patch(space), ear_patches(space)
        self._seams = Seams(space)
        lower = (from_face[probes] < 3) & (
            space.model.mean[probes, 1] < space.anatomy.mean_landmarks[62, 1]
        )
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
            # From a shut mouth, closest points never open the jaw, and the sightings can miss it.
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
            return [self._coarse.match(target, state, level.tolerance, self._cover.usually_bare)]

        state = self._descend(state, _COARSE, coarse, anchors, neutral=neutral)
        match = self._matcher(target, state, _FEW, self._cover.perhaps_bare(target, state))
        return self._descend(state, _MEDIUM, match, anchors, neutral=neutral)

    def _start(self, gaping: bool = False) -> State:
        return State(Similarity(), self._jaw_open if gaping else np.zeros(self.space.size))

    def _matcher(
        self, target: Target, state: State, count: int, bare: Floats | None = None
    ) -> Matcher:
        samples = self._face.choose(target, state, count)
        ears = [(ear, ear.choose(target, state, _EAR_SAMPLES)) for ear in self._ears]
        mouth_shut = bare is None and self._seams.mouth_is_shut(target, state)
        if bare is None:
            bare = self._cover.bare(target, state)
        off_face = _REST * bare

        def match(state: State, level: Level) -> list[Correspondences]:
            return [
                self._face.match(samples, state, level.tolerance, bare),
                *(ear.match(near, state, 2 * level.tolerance, bare) for ear, near in ears),
                self._rest.match(target, state, 2 * level.tolerance, off_face),
                self._seams.pulls(state, mouth_shut=mouth_shut),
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
            for _ in range(level.most):
                lead = level.theta * level.lead
                pulls = [group.pulls(state, lead, level.tolerance) for group in anchors]
                state = step(
                    self.space,
                    state,
                    match(state, level) + pulls,
                    level.theta,
                    modes=level.modes,
                    sparsity=level.sparsity,
                    neutral=neutral,
                )
                after = state.pose.apply(watched.positions(state.coefficients))
                moved, before = np.median(lengths(after - before)), after
                if moved < level.settled:
                    break
        return state


def _jaw_opening(space: ShapeSpace) -> Floats:
    """Coefficients that drop the chin by _GAPE, with the expression that does so most."""
    coefficients = np.zeros(space.size)
    drops = -space.anatomy.landmarks[8:9].on(space.model.expression)[:, 0, 1]
    if not space.model.signed_expressions:
        drops = drops * (drops == drops.max(initial=0))
    coefficients[space.expression] = _GAPE * drops / max(float(drops @ drops), 1.0)
    return coefficients
