"""Non-rigid ICP for faces that no human model spans: a spline of space takes the model's place.

The detected points give the features their size and shape. The skin then draws the rest of the
head to it, from stiff to supple. Hair and clothes can only press the head inwards.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, ramp
from ..detection.detector import Detections
from ..geometry.mesh import dots, lengths, unit_vectors
from ..geometry.points import spread_out
from ..geometry.similarity import fit_similarity
from ..geometry.spline import Spline
from ..geometry.surface_points import SurfacePoints
from ..model.fissures import LIDS
from ..model.landmarks import EYE_LEFT, EYE_RIGHT, INNER, MOUTH, row_of
from ..scan.target import Target
from .correspondences import closest_compatible, conforming, inlier_shares
from .outlines import along_lids, to_the_whites, with_seams_closed
from .space import ShapeSpace


@dataclass(frozen=True, kw_only=True)
class Stiffness:
    """tolerance: the residual in mm that halves a match's share. deviation: a match's, in mm."""

    tolerance: float
    deviation: float


_SCHEDULE = (
    Stiffness(tolerance=40, deviation=10),
    Stiffness(tolerance=30, deviation=6),
    Stiffness(tolerance=20, deviation=3),
    Stiffness(tolerance=12, deviation=2),
    Stiffness(tolerance=6, deviation=1),
    Stiffness(tolerance=4, deviation=0.7),
)
_PROBES, _EYE_PROBES = 330, 5
_SKULL = 20.0  # mm by which a hidden skull may differ from a human one
# Variances in mm2, across the face and in depth.
_MARGIN, _RING, _PINNED = (0.1, 1.0), (0.5, 400.0), (0.01, 0.01)
# A detected point counts for more than its own precision, since nothing else places it. Brows
# and nostrils count for less, or they would crease the skin where they crowd an eye or each other.
_FIRMNESS, _OUTLINE_FIRMNESS = 6.0, 8.0
_OUTLINED = np.r_[EYE_LEFT, EYE_RIGHT, MOUTH, row_of("nose_tip")]


class SplineICP:
    def __init__(self, space: ShapeSpace) -> None:
        self._model, anatomy = space.model, space.anatomy
        mean, regions = space.model.mean, space.model.regions
        clear = regions["skin"] & (anatomy.from_features > 4) & (anatomy.from_ears > 4)
        probes = [anatomy.probes[clear[anatomy.probes]][:_PROBES]]
        for eye in LIDS:
            showing = np.flatnonzero(regions[eye] & regions["exposed"])
            probes.append(showing[spread_out(mean[showing], _EYE_PROBES)])
        self._probes = np.concatenate(probes)
        self._on_face = regions["face"][self._probes]
        self._off_face = ramp(anatomy.from_face[self._probes], 80, 20)
        normals = anatomy.normals[self._probes]
        across = unit_vectors(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
        self._stencil = np.stack([0 * across, across, np.cross(normals, across)])

    def fit(
        self,
        target: Target,
        skin: Floats,
        start: Floats,
        detections: Detections,
        pins: tuple[SurfacePoints, Floats],
    ) -> Floats:
        """The head `start` (v, 3) in the target's shape. `skin` (n,) is each sample's mask."""
        anchors, moves, variances = self._anchors(start, detections, pins)
        spline, probes = Spline.through(anchors, moves, *variances), start[self._probes]
        on_skin = target.only(skin > 0.5)
        for level in _SCHEDULE:
            wanted, doubt = self._wanted(spline, probes, on_skin, target, level)
            spline = Spline.through(
                np.vstack([anchors, probes]),
                np.vstack([moves, wanted - probes]),
                *np.hstack([variances, [doubt, doubt]]),
            )
        return spline.apply(start).astype(np.float32)

    def _anchors(
        self, start: Floats, detections: Detections, pins: tuple[SurfacePoints, Floats]
    ) -> tuple[Floats, Floats, Floats]:
        """Points of the head (n, 3), their moves, and variances (2, n) across and in depth.

        The outer ring round each eye keeps a large eye's stretch from spreading to the skin.
        """
        own = self._model.multi_pie.on(start)
        points = with_seams_closed(detections.points, own)
        margins, rings = along_lids(to_the_whites(own))
        anchors = np.vstack([own, margins, rings, pins[0].on(start)])
        variances = detections.sigma**2
        variances[INNER] /= _FIRMNESS
        variances[_OUTLINED] /= _OUTLINE_FIRMNESS
        others = np.repeat([_MARGIN, _RING, _PINNED], [len(margins), len(rings), len(pins[1])], 0)
        moves = np.vstack([points, *along_lids(points), pins[1]]) - anchors
        return anchors, moves, np.hstack([[variances, variances], others.T])

    def _wanted(
        self, spline: Spline, probes: Floats, on_skin: Target, everything: Target, level: Stiffness
    ) -> tuple[Floats, Floats]:
        """Where each probe (n, 3) should go next, and the variance (n,) of that."""
        places, normals = self._surface(spline, probes)
        heights, weights = _matches(on_skin, places, normals, level.tolerance)
        pressed, pressure = _matches(everything, places, normals, level.tolerance)
        presses = (pressed < 0) & (pressure > weights)
        heights, weights = np.where(presses, [pressed, pressure], [heights, weights])
        matched = places + heights[:, None] * normals
        # Under hair, the skull is a human one as large as the skin that shows.
        usual = fit_similarity(probes, matched, weights + 1e-3 * self._on_face).apply(probes)
        precisions = np.array([weights / level.deviation**2, self._off_face / _SKULL**2]) + 1e-6
        total = precisions.sum(axis=0)
        return np.einsum("kn,knd->nd", precisions / total, [matched, usual]), 1 / total

    def _surface(self, spline: Spline, probes: Floats) -> tuple[Floats, Floats]:
        """Where the probes (n, 3) now are, and their normals."""
        stencils = spline.apply((probes + self._stencil).reshape(-1, 3))
        places, across, up = stencils.reshape(3, -1, 3)
        return places, unit_vectors(np.cross(across - places, up - places))


def _matches(
    samples: Target, places: Floats, normals: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """How far along its normal each place is from the samples, and that match's robust weight."""
    nearest = closest_compatible(samples.tree, samples.normals, places, normals, 3 * tolerance, 8)
    spokes = samples.points[nearest] - places
    heights = dots(spokes, normals)
    aside = lengths(spokes - heights[:, None] * normals)  # past an edge, or over a hole
    weights = conforming(dots(samples.normals[nearest], normals) + 0.1) * (nearest >= 0)
    weights *= inlier_shares(aside, 3 + 0.5 * np.abs(heights)) ** 2
    return heights, weights * inlier_shares(heights, tolerance) ** 2
