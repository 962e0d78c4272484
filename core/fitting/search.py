"""From the finder's guesses to one checked pose."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..detection.finder import KEY_POINTS, FinderNetwork, Guess, guesses_by_size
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
_SEVERAL_FACES = "The mesh shows more than one face, and one was chosen. Crop away the others."
_UNLIKE_A_FACE = "Only part of a face was recognised. Check the pose and the landmarks."
DOUBTS = (_SEVERAL_FACES, _UNLIKE_A_FACE)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A guess after a quick fit: the pose, and how much of a face lies there, from 0 to about 1."""

    guess: Guess
    to_scan: Similarity
    score: float


def locate_face(sampler: Sampler, network: FinderNetwork, fitter: NonRigidICP) -> Target:
    """The scan round the likeliest face."""
    checked: list[Candidate] = []
    doubtful: list[Guess] = []
    for guesses in guesses_by_size(sampler, network):
        checked += [check(sampler, g, fitter) for g in guesses if g.odds > _PROMISING_ODDS]
        doubtful += [g for g in guesses if g.odds <= _PROMISING_ODDS]
        if any(candidate.score > _SURE for candidate in checked):
            break
    else:
        doubtful.sort(key=lambda guess: -guess.odds)
        checked += [check(sampler, guess, fitter) for guess in doubtful[:_MOST_DOUBTFUL_CHECKS]]
    best = max(checked, key=lambda candidate: candidate.score, default=None)
    if best is None or best.score < _PLAUSIBLE:
        raise NoFaceError(NO_FACE)
    if best.score < _CONVINCING:
        # A shut mouth covers little of a wide laugh. Opening it gains nothing on a lump.
        laughing = check(sampler, best.guess, fitter, gaping=True)
        best = max(best, laughing, key=lambda candidate: candidate.score)
    to_head = best.to_scan.inverse()
    others = [c for c in checked if lengths(to_head.apply(c.to_scan.translation)) > 120]
    if any(candidate.score > _SURE for candidate in others):
        doubt = _SEVERAL_FACES
    else:
        doubt = _UNLIKE_A_FACE if best.score < _CONVINCING else ""
    return replace(prepare_target(sampler, best.to_scan), likeness=best.score, doubt=doubt)


def check(
    sampler: Sampler, guess: Guess, fitter: NonRigidICP, *, gaping: bool = False
) -> Candidate:
    to_scan = fit_similarity(fitter.space.anatomy.mean_landmarks[KEY_POINTS], guess.key_points)
    if (target := glimpse(sampler, to_scan)) is None:
        return Candidate(guess, to_scan, 0)
    state, cover = fitter.rough(target, [], gaping=gaping)
    drift = max(abs(np.log(state.pose.scale)) - _USUAL_SIZE_ERROR, 0)
    score = cover - drift + _ODDS_WEIGHT * np.clip(guess.odds, -3, 8)
    return Candidate(guess, to_scan @ state.pose, float(score))


def fix_a_pose(on_model: Floats, on_scan: Floats) -> bool:
    """Whether pairs of points (n, 3) are far enough apart, and off one line, to place a head."""
    if len(on_model) < 3:
        return False
    model, scan = (np.linalg.svd(x - x.mean(axis=0), compute_uv=False) for x in (on_model, on_scan))
    return bool(model[0] > _PIN_SPAN and model[1] > _PIN_SPAN / 3 and scan[1] > 0.05 * scan[0])


def pose_from_pins(
    sampler: Sampler, pinned: Basis, points: Floats, fitter: NonRigidICP
) -> Similarity:
    """The map from the head frame to the scan, from `points` (n, 3) and the surface round them."""
    to_scan = fit_similarity(pinned.mean, points)
    if (target := glimpse(sampler, to_scan)) is None:
        return to_scan
    anchors = Anchors(pinned, to_scan.inverse().apply(points), np.ones(len(points)))
    return to_scan @ fitter.rough(target, [anchors])[0].pose
