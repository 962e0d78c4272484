"""Sixty points in the regions of Guan et al.: 8 brow, 17 cheek, 35 eyes, nose and mouth."""

import numpy as np

from ..geometry.surface_points import SurfacePoints
from .landmarks import MULTI_PIE_NAMES, LandmarkSet
from .neutral_head import NeutralHead

_BROWS = [18, 19, 20, 21, 22, 23, 24, 25]
# Each cheek point lies, seen from the front, part of the way between two of the 68.
_RIGHT_CHEEK = [
    (36, 2, 0.45), (40, 3, 0.3), (39, 48, 0.33), (31, 1, 0.45),
    (31, 2, 0.72), (48, 2, 0.35), (48, 4, 0.5), (59, 6, 0.6),
]  # fmt: skip
_MIRRORED = {1: 15, 2: 14, 3: 13, 4: 12, 6: 10, 31: 35, 36: 45, 39: 42, 40: 47, 48: 54, 59: 55}
_WINGS = ("al_right", "al_left", "ac_right", "ac_left")
_FEATURES = [*range(36, 48), 27, 28, 29, 30, 31, 33, 35, *range(48, 60)]


def paper_set(head: NeutralHead, anthropometric: LandmarkSet) -> LandmarkSet:
    left_cheek = [(_MIRRORED[start], _MIRRORED[end], share) for start, end, share in _RIGHT_CHEEK]
    cheeks = [
        (1 - share) * head.points[start] + share * head.points[end]
        for start, end, share in (*_RIGHT_CHEEK, (57, 8, 0.65), *left_cheek)
    ]
    groups = [
        head.spots[np.array(_BROWS)],
        head.from_front(np.array(cheeks)),
        head.spots[np.array(_FEATURES)],
        anthropometric.spots[np.array([anthropometric.names.index(name) for name in _WINGS])],
    ]
    names = [
        *(MULTI_PIE_NAMES[index] for index in _BROWS),
        *(f"cheek_right_{number}" for number in range(1, 9)),
        "chin",
        *(f"cheek_left_{number}" for number in range(1, 9)),
        *(MULTI_PIE_NAMES[index] for index in _FEATURES),
        *_WINGS,
    ]
    spots = SurfacePoints(
        np.vstack([group.corners for group in groups]),
        np.vstack([group.weights for group in groups]),
    )
    return LandmarkSet(tuple(f"p60_{name}" for name in names), spots)
