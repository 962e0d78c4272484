"""From the finder's guesses, or from pins, to one checked pose."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..detection.finder import KEY_POINTS, FinderNetwork, Guess, guesses_by_size
from ..doubts import Doubt
from ..errors import NO_FACE, NoFaceError
from ..geometry.mesh import lengths
from ..geometry.similarity import Similarity, fit_similarity
from ..scan.sampling import Sampler
from ..scan.target import Target, glimpse, prepare_target
from .anchors import Anchors
from .icp import NonRigidICP
from .space import Basis

_PROMISING_ODDS = 1.0
_ODDS_WEIGHT = 0.015
_MOST_DOUBTFUL_CHECKS = 14
_SURE, _CONVINCING, _PLAUSIBLE = 0.62, 0.57, 0.44  # a candidate's score
_USUAL_SIZE_ERROR = 0.15
_PIN_SPAN = 30.0  # mm


@dataclass(frozen=True, eq=False)
class Face:
    """Where a face is in a scan.

    likeness: how like a face the search found it, up to about 1; 1 if there was no search.
    """

    target: Target
    likeness: float = 1.0
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True, eq=False)
class Candidate:
    """A guess after a quick fit: the pose, and how much of a face lies there, from 0 to about 1."""

    guess: Guess
    to_scan: Similarity
    score: float


def face_at(sampler: Sampler, to_scan: Similarity) -> Face:
    return Face(prepare_target(sampler, to_scan))


def search(sampler: Sampler, network: FinderNetwork, icp: NonRigidICP) -> Face:
    """The likeliest face. Raises NoFaceError if there is none."""
    checked: list[Candidate] = []
    doubtful: list[Guess] = []
    for guesses in guesses_by_size(sampler, network):
        checked += [check(sampler, g, icp) for g in guesses if g.odds > _PROMISING_ODDS]
        doubtful += [g for g in guesses if g.odds <= _PROMISING_ODDS]
        if any(candidate.score > _SURE for candidate in checked):
            break
    else:
        doubtful.sort(key=lambda guess: -guess.odds)
        checked += [check(sampler, guess, icp) for guess in doubtful[:_MOST_DOUBTFUL_CHECKS]]
    best = max(checked, key=lambda candidate: candidate.score, default=None)
    if best is None or best.score < _PLAUSIBLE:
        raise NoFaceError(NO_FACE)
    if best.score < _CONVINCING:
        # A shut mouth covers little of a wide laugh. Opening it gains nothing on a lump.
        laughing = check(sampler, best.guess, icp, gaping=True)
        best = max(best, laughing, key=lambda candidate: candidate.score)
    to_head = best.to_scan.inverse()
    others = [c for c in checked if lengths(to_head.apply(c.to_scan.translation)) > 120]
    doubts = [Doubt("second_face")] * any(candidate.score > _SURE for candidate in others)
    doubts += [Doubt("partial_face")] * (best.score < _CONVINCING)
    return Face(prepare_target(sampler, best.to_scan), best.score, tuple(doubts))


def check(sampler: Sampler, guess: Guess, icp: NonRigidICP, *, gaping: bool = False) -> Candidate:
    to_scan = fit_similarity(icp.space.anatomy.mean_landmarks[KEY_POINTS], guess.key_points)
    if (target := glimpse(sampler, to_scan)) is None:
        return Candidate(guess, to_scan, 0)
    state, cover = icp.rough(target, [], gaping=gaping)
    drift = max(abs(np.log(state.pose.scale)) - _USUAL_SIZE_ERROR, 0)
    score = cover - drift + _ODDS_WEIGHT * np.clip(guess.odds, -3, 8)
    return Candidate(guess, to_scan @ state.pose, float(score))


def fix_a_pose(on_model: Floats, on_scan: Floats) -> bool:
    """Whether pairs of points (n, 3) are far enough apart, and off one line, to place a head."""
    if len(on_model) < 3:
        return False
    model, scan = (np.linalg.svd(x - x.mean(axis=0), compute_uv=False) for x in (on_model, on_scan))
    return bool(model[0] > _PIN_SPAN and model[1] > _PIN_SPAN / 3 and scan[1] > 0.05 * scan[0])


def face_from_pins(sampler: Sampler, pinned: Basis, points: Floats, icp: NonRigidICP) -> Face:
    """The face whose `pinned` spots lie at `points` (n, 3), posed by the surface round them too."""
    to_scan = fit_similarity(pinned.mean, points)
    if (target := glimpse(sampler, to_scan)) is not None:
        anchors = Anchors(pinned, to_scan.inverse().apply(points), np.ones(len(points)))
        to_scan = to_scan @ icp.rough(target, [anchors])[0].pose
    return face_at(sampler, to_scan)
