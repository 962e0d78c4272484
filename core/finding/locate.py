"""From the finder's guesses to one checked pose."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import HeadfitError, NoFaceError
from ..fitting.fitter import Fitter
from ..geometry.mesh import dots, lengths
from ..geometry.similarity import Similarity, fit_similarity
from ..sampling import Sampler
from ..target import Target
from .finder import KEY_POINTS, FinderNetwork, Guess, guesses_by_size

NO_FACE = (
    "No human face found. Check that the mesh shows the eyes, nose and mouth; for a stylised "
    "or partial face, give three or more landmarks."
)
PROMISING_ODDS = 1.0
MOST_CHECKS = 14
SURE = 0.64
PLAUSIBLE = 0.5
ODDS_WEIGHT = 0.015


@dataclass(frozen=True, eq=False)
class Candidate:
    """A guess after a quick fit: the pose, and how much of a face lies there, from 0 to about 1."""

    to_scan: Similarity
    score: float


def locate_face(
    sampler: Sampler, network: FinderNetwork, fitter: Fitter
) -> tuple[Similarity, bool]:
    """The map from the head frame to the scan, and whether there is a second face elsewhere."""
    checked: list[Candidate] = []
    doubtful: list[Guess] = []
    for guesses in guesses_by_size(sampler, network):
        checked += [check(sampler, g, fitter) for g in guesses if g.odds > PROMISING_ODDS]
        doubtful += [g for g in guesses if g.odds <= PROMISING_ODDS]
        if any(candidate.score > SURE for candidate in checked):
            break
    else:
        doubtful.sort(key=lambda guess: -guess.odds)
        checked += [check(sampler, guess, fitter) for guess in doubtful[:MOST_CHECKS]]
    best = max(checked, key=lambda candidate: candidate.score, default=None)
    if best is None or best.score < PLAUSIBLE:
        raise NoFaceError(NO_FACE)
    to_head = best.to_scan.inverse()
    others = [c for c in checked if lengths(to_head.apply(c.to_scan.translation)) > 120]
    return best.to_scan, any(candidate.score > SURE for candidate in others)


def check(sampler: Sampler, guess: Guess, fitter: Fitter) -> Candidate:
    key_points = fitter.space.anatomy.mean_landmarks[KEY_POINTS]
    to_scan = fit_similarity(key_points, guess.key_points)

    def spacing(points: Floats) -> Floats:
        spokes = points - key_points.mean(axis=0)
        return np.where(dots(spokes, spokes) < 115**2, np.float32(3), np.float32(np.inf))

    samples = sampler.around(to_scan, spacing)
    if len(samples) < 100:
        return Candidate(to_scan, 0)
    target = Target(samples.points, samples.normals, samples.areas, to_scan)
    state, cover = fitter.rough(target)
    drift = max(abs(np.log(state.pose.scale)) - 0.15, 0)
    return Candidate(
        to_scan @ state.pose, float(cover - drift + ODDS_WEIGHT * np.clip(guess.odds, -3, 8))
    )


def pose_from_pins(on_model: Floats, on_scan: Floats) -> Similarity:
    """The map from the head frame to the scan, from three or more pairs of points (n, 3)."""
    for points in (on_model, on_scan):
        spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if not spreads[1] > 0.08 * spreads[0]:
            raise HeadfitError(
                "The given landmarks lie on one line, which leaves the pose open. "
                "Add one off that line, such as an eye corner or the chin."
            )
    return fit_similarity(on_model, on_scan)
