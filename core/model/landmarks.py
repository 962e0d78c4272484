"""Named points, on a model and on a scan. Left and right are the subject's."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.surface_points import SurfacePoints

MULTI_PIE = "multipie68"
PAPER = "paper60"
ANTHROPOMETRIC = "anthropometric"


def _named(prefix: str, parts: str) -> list[str]:
    return [f"{prefix}_{part}" for part in parts.split()]


MULTI_PIE_NAMES = (
    *_named("jaw_right", "1 2 3 4 5 6 7 8"),
    "chin",
    *_named("jaw_left", "8 7 6 5 4 3 2 1"),
    *_named("brow_right", "outer mid_outer middle mid_inner inner"),
    *_named("brow_left", "inner mid_inner middle mid_outer outer"),
    *_named("nose", "root bridge_upper bridge_lower tip"),
    *_named("nose_base", "right mid_right middle mid_left left"),
    *_named("eye_right", "outer upper_outer upper_inner inner lower_inner lower_outer"),
    *_named("eye_left", "inner upper_inner upper_outer outer lower_outer lower_inner"),
    "mouth_right",
    *_named("lip_upper", "right peak_right middle peak_left left"),
    "mouth_left",
    *_named("lip_lower", "left mid_left middle mid_right right"),
    *_named("inner_lip", "right upper_right upper_middle upper_left"),
    *_named("inner_lip", "left lower_left lower_middle lower_right"),
)


def row_of(name: str) -> int:
    """Where a point stands among the 68."""
    return MULTI_PIE_NAMES.index(name)


def rows_of(*names: str) -> Ints:
    return np.array([row_of(name) for name in names])


def _rows_starting(*prefixes: str) -> Ints:
    return np.flatnonzero([name.startswith(prefixes) for name in MULTI_PIE_NAMES])


def other_side(name: str) -> str:
    """The name of the matching point across the face. A midline point is its own."""
    sides = {"left": "right", "right": "left"}
    return "_".join(sides.get(word, word) for word in name.split("_"))


BROWS = _rows_starting("brow")
NOSE = _rows_starting("nose")
EYE_RIGHT = _rows_starting("eye_right")
EYE_LEFT = _rows_starting("eye_left")
MOUTH = _rows_starting("mouth", "lip", "inner_lip")
INNER = slice(row_of("brow_right_outer"), len(MULTI_PIE_NAMES))  # all but the jaw line
OUTER_EYE_CORNERS = rows_of("eye_right_outer", "eye_left_outer")


@dataclass(frozen=True, eq=False)
class LandmarkSet:
    """Named spots on a model's surface, and so on every head registered with it."""

    names: tuple[str, ...]
    spots: SurfacePoints


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Named `points` (n, 3) in a scan's own coordinates.

    `confidence` (n,) runs from 0 to 1. `estimated` (n,) marks points away from measured surface.
    """

    names: tuple[str, ...]
    points: Floats
    confidence: Floats
    estimated: Mask
