"""Sixty points in the regions of Guan et al.: 8 brow, 17 cheek, 35 eyes, nose and mouth."""

import numpy as np

from ..geometry.surface_points import SurfacePoints
from .fissures import LIPS
from .landmarks import (
    BROWS,
    EYE_LEFT,
    EYE_RIGHT,
    MOUTH,
    MULTI_PIE_NAMES,
    NOSE,
    LandmarkSet,
    other_side,
    rows_of,
)
from .neutral_head import NeutralHead

_BROWS = BROWS[1:-1]
# Each cheek point lies, seen from the front, part of the way between two of the 68.
_RIGHT_CHEEK = (
    ("eye_right_outer", "jaw_right_3", 0.45),
    ("eye_right_lower_inner", "jaw_right_4", 0.3),
    ("eye_right_inner", "mouth_right", 0.33),
    ("nose_base_right", "jaw_right_2", 0.45),
    ("nose_base_right", "jaw_right_3", 0.72),
    ("mouth_right", "jaw_right_3", 0.35),
    ("mouth_right", "jaw_right_5", 0.5),
    ("lip_lower_right", "jaw_right_7", 0.6),
)
_CHIN = ("lip_lower_middle", "chin", 0.65)
_WINGS = ("al_right", "al_left", "ac_right", "ac_left")
_FEATURES = np.r_[
    EYE_RIGHT,
    EYE_LEFT,
    np.setdiff1d(NOSE, rows_of("nose_base_mid_right", "nose_base_mid_left")),
    np.setdiff1d(MOUTH, LIPS.margins),
]


def paper_set(head: NeutralHead, anthropometric: LandmarkSet) -> LandmarkSet:
    left_cheek = [(other_side(start), other_side(end), share) for start, end, share in _RIGHT_CHEEK]
    cheeks = [
        (1 - share) * head.at(start) + share * head.at(end)
        for start, end, share in (*_RIGHT_CHEEK, _CHIN, *left_cheek)
    ]
    groups = [
        head.spots[_BROWS],
        head.from_front(np.array(cheeks)),
        head.spots[_FEATURES],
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
