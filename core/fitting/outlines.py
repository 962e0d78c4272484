"""The lids and lips of a stylised face, from its detected points (68, 3) in the head frame."""

import numpy as np

from ..arrays import Floats, ramp
from ..geometry.mesh import lengths, unit_vectors
from ..model.conventions import CANTHUS_PAST_EYEBALL
from ..model.fissures import FISSURES, LIDS, LIPS, Fissure
from ..model.morphable import MorphableModel

_STATIONS = np.array([0.05, 0.17, 0.5, 0.83, 0.95])  # along a lid, whose own points are at thirds
_ROUND, _ALMOND = 0.7, 0.35  # an eye's height over its width
_AJAR = 2.0  # mm; a painted line is as thick, so narrower gaps count as shut
_CARUNCLE = 2.5  # mm
_LID = 5.0  # mm
_WIDEST = 25.0  # mm that the jaw opens a mouth; a wider one is stretched


def heights(points: Floats, fissure: Fissure) -> Floats:
    """The gap (..., l) between each facing pair of `points` (..., 68, 3)."""
    upper, lower = fissure.facing
    gaps: Floats = points[..., upper, 1] - points[..., lower, 1]
    return gaps


def opening_expression(model: MorphableModel, points: Floats) -> Floats:
    """The expression (e,) that opens the mouth and shuts the eyes where the points do.

    A deformation of space cannot part lips that touch, nor draw a lid over its eyeball.
    """
    mean, shapes = model.multi_pie.on(model.mean), model.multi_pie.on(model.expression)
    weights = np.zeros(len(shapes))
    for fissure in FISSURES.values():
        gap, usual = (float(heights(each, fissure).mean()) for each in (points, mean))
        if (gap > _AJAR) == (fissure is LIPS) and len(shapes):
            change = min(gap, _WIDEST) - usual if fissure is LIPS else -usual
            effects = heights(shapes, fissure).mean(axis=1)
            if not model.signed_expressions:
                effects *= np.arange(len(effects)) == (effects * change).argmax()
            weights += change * effects / max(float(effects @ effects), 1.0)
    return weights


def with_mouth_shut(points: Floats) -> Floats:
    points, (upper, lower) = points.copy(), LIPS.facing
    points[upper] = points[lower] = (points[upper] + points[lower]) / 2
    return points


def with_seams_closed(points: Floats, own: Floats) -> Floats:
    """`points` with margins that nearly meet, or cross, as far apart as a head's `own` are."""
    points = points.copy()
    for fissure in FISSURES.values():
        if heights(points, fissure).mean() <= _AJAR:
            upper, lower = fissure.facing
            middle, half = (points[upper] + points[lower]) / 2, (own[upper] - own[lower]) / 2
            points[upper], points[lower] = middle + half, middle - half
    return points


def to_the_whites(points: Floats) -> Floats:
    """A model's points, with its eye corners where its eyeballs stop showing.

    A cartoon's white fills its whole eye, with no caruncle or fold at the corners.
    """
    points = points.copy()
    for lids in LIDS.values():
        outer, inner = lids.commissures
        inwards = unit_vectors(points[inner] - points[outer])
        points[outer] += CANTHUS_PAST_EYEBALL * inwards
        points[inner] -= _CARUNCLE * inwards
    return points


def along_lids(points: Floats) -> Floats:
    """More points on each lid: on a cubic for an almond eye, on an ellipse for a round one.

    They come in two rings (2, m, 3): on the margins, and a lid's width further out.
    """
    cubic = np.vander(_STATIONS, 4) @ np.linalg.inv(np.vander(np.linspace(0, 1, 4)))
    to_ellipse = np.sqrt(2 / 9 / (_STATIONS * (1 - _STATIONS)))[:, None]
    stations = []
    for lids in LIDS.values():
        first, last = points[lids.commissures]
        aspect = heights(points, lids).mean() / max(float(lengths(last - first)), 1e-6)
        roundness = ramp(aspect, _ROUND, _ALMOND)
        chord = first + _STATIONS[:, None] * (last - first)
        for margin, side in zip(lids.margins, (1, -1), strict=True):
            bulge = cubic @ points[margin] - chord
            bulge[:, 1:2] *= 1 + roundness * (to_ellipse - 1)
            sideways = np.outer(2 * _STATIONS - 1, unit_vectors(last - first))
            outwards = sideways + np.outer(
                side * 2 * np.sqrt(_STATIONS * (1 - _STATIONS)), [0, 1, 0]
            )
            stations.append([chord + bulge, chord + bulge + _LID * outwards])
    return np.hstack(stations)
