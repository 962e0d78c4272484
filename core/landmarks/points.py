"""Named points, on a model and on a scan."""

from dataclasses import dataclass

from ..arrays import Floats, Mask
from ..geometry.surface_points import SurfacePoints


@dataclass(frozen=True, eq=False)
class LandmarkSet:
    """Named spots on a model's surface, and so on every head registered with it."""

    names: tuple[str, ...]
    spots: SurfacePoints


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Named `points` (n, 3) in a scan's own coordinates.

    `confidence` (n,) runs from 0 to 1. `estimated` (n,) marks points where the scan has no surface.
    """

    names: tuple[str, ...]
    points: Floats
    confidence: Floats
    estimated: Mask
