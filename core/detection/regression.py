"""Evidence for the model fit: a cascade that regresses the 68 points from the relief round them.

Each step is one linear map from local features to a move (Xiong and De la Torre 2013). Where the
paper's score says only how well a patch matches, this also learns where to go, and so it follows
open mouths and shut eyes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..arrays import Floats
from ..geometry.mesh import dots, lengths
from ..scan.sampling import Samples
from .localiser import Localiser
from .range_map import range_map, rolled
from .relief import FACE_EXTENT, Relief

_STARTS = np.array([[0, 0, 0], [2, 2, 0], [-2, 2, 0], [2, -2, 0], [-2, -2, 0]])[:, None]
_TRIES = 3  # starts for each training example
_RIDGE = 8.0
_HELD_OUT = 0.08
_GAP_WEIGHT = 0.15
_HALF_SURE = 25.0  # a squared error in mm


@dataclass(frozen=True)
class Step:
    """Moves the points `moved`, from the relief round `probes` at one `level` of the pyramid.

    jitter: how far, in cells, training pushes the points off before the step.
    """

    moved: list[int]
    probes: list[int]
    level: int
    jitter: float

    def features(self, relief: Relief, places: Floats) -> Floats:
        """(t, d) for t estimates (t, 68, 3) of column, row and radius."""
        own = places[:, self.moved]
        radii = relief.radii(own)
        layout = np.dstack([own[..., :2], radii])
        layout -= layout.mean(axis=1, keepdims=True)
        parts = [
            relief.around(places[:, self.probes], self.level),
            0.1 * layout.reshape(len(places), -1),
            0.1 * np.clip(radii - own[..., 2], -5, 5),
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)


COVERED = [*range(6, 11), *range(17, 68)]
_FACE = COVERED, [8, 19, 24, 27, 30, 31, 35, 36, 39, 42, 45, 48, 51, 54, 57]
_CHIN = [*range(6, 11)], [6, 8, 10, 57]
_BROWS = [*range(17, 27)], [17, 19, 21, 22, 24, 26, 27, 36, 39, 42, 45]
_NOSE = [*range(27, 36)], [27, 29, 30, 31, 33, 35]
_EYES = [([*range(first, first + 6)],) * 2 for first in (36, 42)]
_MOUTH = [*range(48, 68)], [48, 49, 51, 53, 54, 55, 57, 59, 62, 66]
STEPS = (
    Step(*_FACE, level=2, jitter=3),
    Step(*_FACE, level=1, jitter=1.5),
    *(Step(*part, level=1, jitter=1) for part in (_MOUTH, _NOSE, *_EYES, _BROWS, _CHIN)),
    *(Step(*part, level=0, jitter=0.7) for part in (_MOUTH, _NOSE, *_EYES)),
    *(Step(*part, level=0, jitter=0.4) for part in (_MOUTH, *_EYES)),
)


@dataclass(frozen=True, eq=False)
class Detections:
    """The 68 `points` (68, 3), and their `weights` (68,): 1 / mean squared error in mm, or 0."""

    points: Floats
    weights: Floats

    def confidence(self, fitted: Floats) -> Floats:
        """From 0 to 1 for a head's own 68 points, `fitted` (68, 3) in this frame.

        It is that of the nearest detection: lower where that is vague, far away or at odds with
        the head.
        """
        misses = (fitted - self.points)[COVERED]
        doubts = 1 / np.maximum(self.weights[COVERED], 1e-3) + 3 * dots(misses, misses)
        away = lengths(fitted[:, None] - fitted[COVERED])
        doubt: Floats = doubts[away.argmin(axis=1)] + away.min(axis=1) / 4
        return 1 / (1 + doubt / _HALF_SURE)


@dataclass(frozen=True, eq=False)
class Regressor:
    """start: (68, 3) mean column, row and radius. maps: (d + 1, 3 n) for each of STEPS, bias last.

    variances: (68,) mean squared errors on scans that training did not see.
    """

    start: Floats
    maps: tuple[Floats, ...]
    variances: Floats

    @classmethod
    def learn(cls, reliefs: Sequence[Relief], truths: Floats) -> "Regressor":
        """From examples and their true places (s, 68, 3). The last few only measure the error."""
        rng, taught = np.random.default_rng(0), int(len(truths) * (1 - _HELD_OUT))
        start = truths.mean(axis=0)
        places = np.tile(start, (taught, _TRIES, 1, 1))
        maps = tuple(
            _learn_step(step, reliefs[:taught], truths[:taught, None], places, rng)
            for step in STEPS
        )
        ends = np.array([_descend(start, maps, relief).mean(axis=0) for relief in reliefs[taught:]])
        misses = ends - rolled(truths[taught:])
        return cls(start, maps, dots(misses, misses).mean(axis=0))

    def locate(self, samples: Samples) -> Detections:
        """The points on a face that is roughly in the head frame. It needs no first guess.

        A point counts for less over a gap, and where runs from different starts disagree.
        """
        surface = range_map(samples, FACE_EXTENT)
        ends = _descend(self.start, self.maps, Relief.of(surface))
        points = ends.mean(axis=0)
        weights = np.zeros(len(points))
        weights[COVERED] = 1 / (self.variances + 4 * ends.var(axis=0).sum(axis=1))[COVERED]
        return Detections(points, weights * np.where(surface.covers(points), 1, _GAP_WEIGHT))


@dataclass(frozen=True, eq=False)
class LandmarkModels:
    """What is learned for one morphable model: the paper's localisers by set, and the regressor."""

    localisers: Mapping[str, Localiser]
    regressor: Regressor


def _descend(start: Floats, maps: Sequence[Floats], relief: Relief) -> Floats:
    """Where the cascade ends (t, 68, 3), in the head frame, from each of _STARTS."""
    places = start + _STARTS
    for step, linear in zip(STEPS, maps, strict=True):
        moves = step.features(relief, places) @ linear[:-1] + linear[-1]
        places[:, step.moved] += moves.reshape(len(places), -1, 3)
    return rolled(places)


def _learn_step(
    step: Step, reliefs: Sequence[Relief], truths: Floats, places: Floats, rng: np.random.Generator
) -> Floats:
    """One ridge regression, which also moves `places` (s, t, 68, 3) on."""
    # Estimates on the training set are too good, so each borrows the error of another.
    count = len(places)
    errors = (places[:, 0] - truths[:, 0])[:, step.moved][rng.integers(count, size=(count, _TRIES))]
    places[:, :, step.moved] += errors * rng.uniform(-1, 1, (count, _TRIES, 1, 1))
    places[:, :, step.moved] += rng.normal(0, step.jitter, (count, _TRIES, 1, 3))

    features = np.vstack([step.features(*pair) for pair in zip(reliefs, places, strict=True)])
    wanted = (truths - places)[:, :, step.moved].reshape(len(features), -1).astype(np.float32)
    usual, drift = features.mean(axis=0), wanted.mean(axis=0)
    features -= usual
    normal = features.T @ features
    normal[np.diag_indices_from(normal)] += _RIDGE * _TRIES * np.sqrt(count / 800)
    weights = linalg.cho_solve(linalg.cho_factor(normal.astype(float)), features.T @ wanted)
    weights = weights.astype(np.float16).astype(np.float32)  # as they will be stored
    places[:, :, step.moved] += (features @ weights + drift).reshape(count, _TRIES, -1, 3)
    return np.vstack([weights, drift - usual @ weights])
