"""Landmarks read off a registered head."""

import numpy as np

from ..geometry.mesh import lengths
from ..landmarks.points import Landmarks, LandmarkSet
from ..registration import Pins, Registration
from ..target import Target

_IN_A_HOLE = 2.0  # mm from the scan
_FAR_FROM_MODEL = 6.0


def read_off(group: LandmarkSet, registration: Registration, target: Target) -> Landmarks:
    """A point's confidence falls as it leaves the scan, and as the head leaves its model there."""
    points = registration.to_scan.apply(group.spots.on(registration.vertices))
    distances, nearest = target.tree.query(target.to_scan.inverse().apply(points))
    off = np.maximum(distances - np.sqrt(target.areas[nearest]), 0)
    strain = lengths(group.spots.on(registration.deformation))
    confidence = 1 / (1 + (off / _IN_A_HOLE) ** 2 + (strain / _FAR_FROM_MODEL) ** 2)
    return Landmarks(group.names, points, confidence, off > _IN_A_HOLE)


def with_pins(found: Landmarks, pins: Pins) -> Landmarks:
    """A pinned point is exactly where the user put it."""
    pinned = np.array([name in pins for name in found.names], bool)
    points = [pins.get(name, point) for name, point in zip(found.names, found.points, strict=True)]
    confidence = np.where(pinned, 1, found.confidence)
    return Landmarks(found.names, np.array(points, float), confidence, found.estimated & ~pinned)
