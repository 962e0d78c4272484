"""Amberg et al.'s robust fit: a falling sequence of regularisation weights, coarse to fine."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..geometry.mesh import lengths
from ..geometry.similarity import Similarity
from ..sampling import Samples
from ..target import Target
from .anchors import Anchors
from .matching import Front, Matches, Probes
from .solver import State, step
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
MEDIUM = (Level(0.6, 2.5, 0.15, 2, 6),)
FINE = (Level(0.3, 1.5, 0.1, 2, 4), Level(0.12, 1.0, 0.04, 4, 4))
AGAIN = (Level(0.3, 2.0, 0.1, 2), Level(0.3, 1.0, 0.1, 1))
SAMPLES = 3500
FEW = 1200
JAW = 0.45
REST = 0.5


class Fitter:
    """Fits one model to any number of targets."""

    def __init__(self, space: ShapeSpace) -> None:
        self.space = space
        probes, from_face = space.anatomy.probes, space.anatomy.from_face
        on_face = probes[from_face[probes] < 3]
        self._rough = Probes(space, on_face[:300], 1.0, identity=16, smooth=6)
        self._coarse = Probes(space, probes[:700], 1.0, identity=40, smooth=20)
        self._rest = Probes(space, probes[from_face[probes] > 8], REST)
        self.front = Front(space)
        self._names = space.model.expression_names

    def rough(self, target: Target, pose: Similarity) -> tuple[State, float]:
        """A quick fit to samples with unsigned normals, and the share of the face that they cover."""
        state = State(pose, np.zeros(self.space.size))

        def match(state: State, tolerance: float) -> list[Matches]:
            return [self._rough.match(target, state, tolerance, signed=False)]

        state = self._descend(state, ROUGH, match, [], neutral=True)
        return state, float(match(state, 2.0)[0].inliers.mean())

    def fit(self, target: Target, anchors: list[Anchors], *, neutral: bool) -> State:
        def coarse(state: State, tolerance: float) -> list[Matches]:
            return [self._coarse.match(target, state, tolerance)]

        state = State(Similarity(), np.zeros(self.space.size))
        state = self._descend(state, COARSE, coarse, anchors, neutral=neutral)
        for levels, count in ((MEDIUM, FEW), (FINE, SAMPLES)):
            match = self._matcher(target, self.front.choose(target, state, count))
            state = self._descend(state, levels, match, anchors, neutral=neutral)
        return state

    def refit(
        self, target: Target, state: State, anchors: list[Anchors], *, neutral: bool
    ) -> State:
        """Settle a finished fit round new anchors."""
        match = self._matcher(target, self.front.choose(target, state, FEW))
        return self._descend(state, AGAIN, match, anchors, neutral=neutral)

    def is_bald(self, target: Target, state: State) -> bool:
        """Whether the scan runs close and parallel to the scalp that the face implies."""
        inliers = self._rest.match(target, state, 5.0, bald=True).inliers[self._rest.scalp]
        self.baldness = float(inliers.mean()) if len(inliers) else 0
        return self.baldness > 0.55

    def _matcher(self, target: Target, samples: Samples) -> Callable[[State, float], list[Matches]]:
        return lambda state, tolerance: [
            self.front.match(samples, state, tolerance),
            self._rest.match(target, state, 2 * tolerance),
        ]

    def _descend(
        self,
        state: State,
        levels: tuple[Level, ...],
        match: Callable[[State, float], list[Matches]],
        anchors: list[Anchors],
        *,
        neutral: bool,
    ) -> State:
        watched = self._rough.basis
        before = state.pose.apply(watched.positions(state.coefficients))
        for level in levels:
            for _ in range(level.most):
                pulls = [matches.pulls for matches in match(state, level.tolerance)]
                pulls += [
                    group.pulls(state, level.theta * level.lead, level.tolerance)
                    for group in anchors
                ]
                state = step(self.space, state, pulls, level.theta, neutral=neutral)
                after = state.pose.apply(watched.positions(state.coefficients))
                moved, before = np.median(lengths(after - before)), after
                if moved < level.settled:
                    break
        return state
