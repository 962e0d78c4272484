"""What the detector and a user's pins say together. All positions are in the target's frame."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats
from ..detection.detector import Detections
from ..geometry.mesh import lengths
from ..geometry.similarity import fit_similarity, misfit
from ..geometry.spline import Spline

# Millimetres.
_DISAGREES = 8.0  # between a pin and where the detections would put it
_ELSEWHERE = 25.0  # the same for most pins, past which the detector has read another thing
_NOT_HUMAN = 9.0  # between the pins and the mean face
_GUESSED = 5.0  # the error of a point that only the pins place
_PIN_REACH = 14.0


def guided(detections: Detections, mean: Floats, spots: Floats, pins: Floats) -> Detections:
    """The detections in the light of `pins` (n, 3), whose `spots` lie among the `mean` (68, 3).

    One bad pin changes nothing here: it takes two to overrule the detector on the kind of face.
    """
    if not len(pins):
        return detections
    expected = Spline.through(mean, detections.points - mean, 0.1).apply(spots)
    misses = lengths(pins - expected)
    unlike = len(pins) > 3 and np.ptp(pins, axis=0).any() and misfit(spots, pins) > _NOT_HUMAN
    unseen = detections.presence < 0.5 and misses.mean() > _DISAGREES
    if len(pins) >= 3 and (unseen or np.median(misses) > _ELSEWHERE):
        return replace(_guessed(mean, spots, pins), stylised=float(unlike))
    if unlike and np.count_nonzero(misses > _DISAGREES) > 1:
        detections = replace(detections, stylised=1.0)
    return _corrected(detections, expected, pins) if detections.stylised > 0.5 else detections


def _guessed(mean: Floats, spots: Floats, pins: Floats) -> Detections:
    """Each point displaced as the pins near it are."""
    pose = fit_similarity(spots, pins)
    placed = pose.apply(spots)
    return Detections(
        points=Spline.through(placed, pins - placed, 0.1).apply(pose.apply(mean)),
        sigma=np.full(len(mean), _GUESSED),
        visible=np.ones(len(mean)),
        stylised=0.0,
        presence=0.0,
    )


def _corrected(detections: Detections, expected: Floats, pins: Floats) -> Detections:
    """A pin takes the points round it along, since no shape model holds them on such a face."""
    between, nearness = (
        np.exp(-cdist(points, expected, "sqeuclidean") / (2 * _PIN_REACH**2))
        for points in (expected, detections.points)
    )
    moves = nearness @ np.linalg.solve(between + 0.02 * np.eye(len(pins)), pins - expected)
    sigma = np.hypot(detections.sigma, lengths(moves) / 4)
    return replace(detections, points=detections.points + moves, sigma=sigma)
