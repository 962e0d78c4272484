"""Amberg et al.'s robust fit: a falling sequence of regularisation weights, coarse to fine."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import lengths
from ..geometry.similarity import Similarity
from ..sampling import Samples
from ..target import Target
from .matching import Front, Matches, Probes
from .solver import Pulls, State, prior_cost, step
from .space import Basis, ShapeSpace


@dataclass(frozen=True)
class Level:
    """theta: the prior's weight. tolerance: the gap in mm that halves a match's share.

    The next level starts once the median vertex moves less than `settled` mm, or after `most` steps.
    """

    theta: float
    tolerance: float
    settled: float
    most: int


@dataclass(frozen=True, eq=False)
class Pinned:
    """Spots of the head that must come to lie on `points` (n, 3), in the target's frame."""

    basis: Basis
    points: Floats
    weights: Floats

    def pulls(self, state: State) -> Pulls:
        positions = self.basis.positions(state.coefficients)
        gaps = state.pose.inverse().apply(self.points) - positions
        spots, axes = np.divmod(np.arange(gaps.size), 3)
        return Pulls(
            self.basis, spots, positions[spots], np.eye(3)[axes], gaps.ravel(), self.weights[spots]
        )


ROUGH = (Level(60, 8, 0.8, 4), Level(12, 4, 0.4, 4), Level(4, 2.5, 0.3, 3))
COARSE = (Level(6, 4, 0.3, 3), Level(2, 2.5, 0.2, 3))
MEDIUM = (Level(1.0, 2.5, 0.15, 3),)
FINE = (Level(0.3, 1.5, 0.1, 3), Level(0.1, 1.0, 0.04, 4))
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

        state, _ = self._descend(state, ROUGH, match, None, neutral=True)
        return state, float(match(state, 2.0)[0].inliers.mean())

    def fit(self, target: Target, pinned: Pinned | None, *, neutral: bool) -> State:
        def coarse(state: State, tolerance: float) -> list[Matches]:
            return [self._coarse.match(target, state, tolerance)]

        start = State(Similarity(), np.zeros(self.space.size))
        starts = [start] if neutral else [start, self._with(start, jawOpen=JAW)]
        states = [self._descend(s, COARSE, coarse, pinned, neutral=neutral)[0] for s in starts]
        few = self.front.choose(target, states[0], FEW)
        tried = [
            self._descend(s, MEDIUM, self._matcher(target, few), pinned, neutral=neutral)
            for s in states
        ]
        state = min(tried, key=lambda result: result[1])[0]
        samples = self.front.choose(target, state, SAMPLES)
        return self._descend(state, FINE, self._matcher(target, samples), pinned, neutral=neutral)[
            0
        ]

    def refit(self, target: Target, state: State, pinned: Pinned | None, *, neutral: bool) -> State:
        """Settle a finished fit round new pins."""
        match = self._matcher(target, self.front.choose(target, state, FEW))
        return self._descend(state, AGAIN, match, pinned, neutral=neutral)[0]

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

    def _with(self, state: State, **shapes: float) -> State:
        coefficients = state.coefficients.copy()
        for name, value in shapes.items():
            if name in self._names:
                coefficients[self.space.expression][self._names.index(name)] = value
        return replace(state, coefficients=coefficients)

    def _descend(
        self,
        state: State,
        levels: tuple[Level, ...],
        match: Callable[[State, float], list[Matches]],
        pinned: Pinned | None,
        *,
        neutral: bool,
    ) -> tuple[State, float]:
        """The state after every level, and the cost before the last step."""
        watched = self._rough.basis
        before = state.pose.apply(watched.positions(state.coefficients))
        for level in levels:
            for _ in range(level.most):
                matches = match(state, level.tolerance)
                cost = matches[0].cost + level.theta * prior_cost(self.space, state.coefficients)
                pulls = [m.pulls for m in matches] + ([pinned.pulls(state)] if pinned else [])
                state = step(self.space, state, pulls, level.theta, neutral=neutral)
                after = state.pose.apply(watched.positions(state.coefficients))
                moved, before = np.median(lengths(after - before)), after
                if moved < level.settled:
                    break
        return state, cost
