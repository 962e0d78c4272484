"""Landmarks read off a registered head."""

import numpy as np

from ..arrays import Floats
from ..detection.regression import Detections
from ..model.landmarks import Landmarks, LandmarkSet
from ..registration import Pins, Registration
from ..scan.target import Target

_IN_A_HOLE = 2.0  # mm from the scan


def read_off(
    group: LandmarkSet,
    registration: Registration,
    target: Target,
    sightings: Detections,
    own: Floats,
) -> Landmarks:
    """`own` (68, 3) are the head's points, in the scan. Confidence also falls off the scan."""
    to_target = target.to_scan.inverse()
    points = registration.to_scan.apply(group.spots.on(registration.vertices))
    distances, nearest = target.tree.query(to_target.apply(points))
    off = np.maximum(distances - np.sqrt(target.areas[nearest]), 0)
    confidence = sightings.confidence(to_target.apply(own), to_target.apply(points))
    confidence /= 1 + (off / _IN_A_HOLE) ** 2
    return Landmarks(group.names, points, confidence, off > _IN_A_HOLE)


def with_pins(found: Landmarks, pins: Pins) -> Landmarks:
    """A pinned point is exactly where the user put it."""
    pinned = np.array([name in pins for name in found.names], bool)
    points = [pins.get(name, point) for name, point in zip(found.names, found.points, strict=True)]
    confidence = np.where(pinned, 1, found.confidence)
    return Landmarks(found.names, np.array(points, float), confidence, found.estimated & ~pinned)
