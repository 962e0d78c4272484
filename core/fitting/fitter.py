"""Amberg et al.'s robust fit: a falling sequence of regularisation weights, coarse to fine."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import lengths
from ..geometry.similarity import Similarity
from ..target import Target
from .anchors import Anchors
from .cover import Cover
from .matching import Front, Probes
from .seams import Seams
from .solver import Pulls, State, step
from .space import ShapeSpace


@dataclass(frozen=True)
class Level:
    """theta: the prior's weight. tolerance: the gap in mm that halves a match's share.

    The next level starts once the median vertex moves less than `settled` mm, or after `most` steps.
    """

    theta: float
    tolerance: float
    settled: float
    most: int
    lead: float = 1.0


ROUGH = (Level(60, 8, 0.8, 4), Level(12, 4, 0.4, 4), Level(4, 2.5, 0.3, 3))
COARSE = (Level(6, 5, 0.3, 2, 10), Level(2, 3, 0.2, 2, 10))
MEDIUM = (Level(0.6, 2.5, 0.15, 2, 6), Level(0.3, 2, 0.1, 2, 5))
FINE = (Level(0.2, 1.5, 0.1, 1, 5), Level(0.12, 1.0, 0.04, 3, 5))
AGAIN = (Level(0.3, 2.0, 0.1, 2), Level(0.3, 1.0, 0.1, 1))
REACHING = (Level(30, 40, 0.5, 5, 0.2), Level(10, 25, 0.5, 4, 0.5), Level(5, 12, 0.3, 4))
STIFF = (Level(3, 8, 0.2, 3), Level(2, 5, 0.2, 3))
SAMPLES = 3500
FEW = 1200
REST = 0.5
_JAW_FOUND, _JAW_BETTER = 0.82, 0.1  # shares of the lower face that lie on the scan
_GAPE = 22.0  # mm
Matcher = Callable[[State, Level], list[Pulls]]


class Fitter:
    """Fits one model to any number of targets."""

    def __init__(self, space: ShapeSpace, cover: Cover) -> None:
        self.space, self._cover = space, cover
        probes, from_face = space.anatomy.probes, space.anatomy.from_face
        self._rough = Probes(space, probes[from_face[probes] < 3][:300], (16, 6))
        self._coarse = Probes(space, probes[:700], (40, 20))
        self._rest = Probes(space, probes[from_face[probes] > 8])
        self._front = Front(space)
        self._seams = Seams(space)
        lower = (from_face[probes] < 3) & (
            space.model.mean[probes, 1] < space.anatomy.mean_landmarks[62, 1]
        )
        self._jaw = Probes(space, probes[lower][:200])
        self._jaw_open = _jaw_opening(space)

    def rough(self, target: Target, anchors: list[Anchors]) -> tuple[State, float]:
        """A quick fit to samples with unsigned normals, and the share of the face they cover."""

        def match(state: State, level: Level) -> list[Pulls]:
            return [self._rough.match(target, state, level.tolerance, None)]

        state = self._descend(self._start(), ROUGH, match, anchors, neutral=True)
        return state, self._rough.share_on(target, state, 2.0)

    def fit(self, target: Target, anchors: list[Anchors], *, neutral: bool) -> State:
        """Fit a target that is roughly in the head frame."""

        state = self._approach(target, self._start(), anchors, neutral=neutral)
        on_scan = self._jaw.share_on(target, state, 1.5)
        if on_scan < _JAW_FOUND and not neutral:
            # From a shut mouth, closest points never open the jaw, and the sightings can miss it.
            gaping = State(Similarity(), self._jaw_open)
            others = [group.above_the_mouth() for group in anchors]
            opened = self._approach(target, gaping, others, neutral=False)
            if self._jaw.share_on(target, opened, 1.5) > on_scan + _JAW_BETTER:
                state, anchors = opened, others
        match = self._matcher(target, state, SAMPLES)
        return self._descend(state, FINE, match, anchors, neutral=neutral)

    def fit_stylised(self, target: Target, anchors: list[Anchors]) -> State:
        """For cartoons and creatures: no expression, and the whole head reaches for the scan."""
        everywhere = np.ones(len(self.space.model.mean))

        def coarse(state: State, level: Level) -> list[Pulls]:
            return [self._coarse.match(target, state, level.tolerance, everywhere)]

        state = self._descend(self._start(), REACHING, coarse, anchors, neutral=True)
        match = self._matcher(target, state, FEW, everywhere)
        return self._descend(state, STIFF, match, anchors, neutral=True)

    def refit(
        self, target: Target, state: State, anchors: list[Anchors], *, neutral: bool
    ) -> State:
        """Settle a finished fit round new anchors."""
        match = self._matcher(target, state, FEW)
        return self._descend(state, AGAIN, match, anchors, neutral=neutral)

    def _approach(
        self, target: Target, state: State, anchors: list[Anchors], *, neutral: bool
    ) -> State:
        def coarse(state: State, level: Level) -> list[Pulls]:
            return [self._coarse.match(target, state, level.tolerance, self._cover.usually_bare)]

        state = self._descend(state, COARSE, coarse, anchors, neutral=neutral)
        match = self._matcher(target, state, FEW, self._cover.perhaps_bare(target, state))
        return self._descend(state, MEDIUM, match, anchors, neutral=neutral)

    def _start(self) -> State:
        return State(Similarity(), np.zeros(self.space.size))

    def _matcher(
        self, target: Target, state: State, count: int, bare: Floats | None = None
    ) -> Matcher:
        samples = self._front.choose(target, state, count)
        mouth_shut = bare is None and self._seams.mouth_is_shut(target, state)
        if bare is None:
            bare = self._cover.bare(target, state)
        off_face = REST * bare

        def match(state: State, level: Level) -> list[Pulls]:
            return [
                self._front.match(samples, state, level.tolerance, bare),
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
                    self.space, state, match(state, level) + pulls, level.theta, neutral=neutral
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
    coefficients[space.expression] = _GAPE * drops / max(drops @ drops, 1.0)
    return coefficients
