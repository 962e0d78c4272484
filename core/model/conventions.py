"""A model's three landmark sets, with the points where people put them on real scans.

Each source has its own idea of the 68 points. Those that stray most from published points of real
scans are placed by one rule for every model. Applying a rule twice changes nothing.
"""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.raster import Window, rasterise
from ..geometry.surface_points import SurfacePoints
from .anthropometry import anthropometric_set
from .fissures import LIDS
from .landmarks import (
    ANTHROPOMETRIC,
    BROWS,
    MULTI_PIE,
    MULTI_PIE_NAMES,
    OUTER_EYE_CORNERS,
    PAPER,
    LandmarkSet,
    rows_of,
)
from .neutral_head import NeutralHead
from .paper_points import paper_set

CANTHUS_PAST_EYEBALL = 1.2  # mm; the lids meet beyond the last of the white
# The upper edge of a brow above the outer eye corners, from its outer end to its inner one, in mm.
_BROW_HEIGHTS = np.array([12.5, 21.5, 24.5, 23.0, 19.5])
_SAME_AS_FARKAS = {"nose_tip": "prn", "nose_base_middle": "sn", "lip_upper_middle": "ls"}


def landmark_sets(head: NeutralHead, regions: Mapping[str, Mask]) -> dict[str, LandmarkSet]:
    """From a head that has its source's 68 points."""
    brows = head.points[BROWS]
    brows[:, 1] = (
        head.points[OUTER_EYE_CORNERS, 1].mean() + np.r_[_BROW_HEIGHTS, _BROW_HEIGHTS[::-1]]
    )
    rows, places = [BROWS], [brows]
    for eye, lids in LIDS.items():
        if (canthus := _outer_canthus(head, regions[eye], lids.commissures[0])) is not None:
            rows.append(lids.commissures[:1])
            places.append(canthus[None])
    head = _with(head, np.concatenate(rows), head.from_front(np.vstack(places)))
    farkas = anthropometric_set(head, regions)
    shared = np.array([farkas.names.index(name) for name in _SAME_AS_FARKAS.values()])
    head = _with(head, rows_of(*_SAME_AS_FARKAS), farkas.spots[shared])
    return {
        MULTI_PIE: LandmarkSet(MULTI_PIE_NAMES, head.spots),
        PAPER: paper_set(head, farkas),
        ANTHROPOMETRIC: farkas,
    }


def _with(head: NeutralHead, rows: Ints, spots: SurfacePoints) -> NeutralHead:
    corners, weights = head.spots.corners.copy(), head.spots.weights.astype(float)
    corners[rows], weights[rows] = spots.corners, spots.weights
    return head.with_spots(SurfacePoints(corners, weights))


def _outer_canthus(head: NeutralHead, eyeball: Mask, row: int) -> Floats | None:
    """Where it lies in the front view; None if no eyeball shows beside the source's corner."""
    corner = head.points[row]
    window = Window.square(np.rint(corner), 12, 120)
    hits = rasterise(head.vertices, head.triangles, window).hits
    white = window.points(hits.pixels, hits.depth)[eyeball[head.triangles[hits.triangles, 0]]]
    if not len(white):
        return None
    outwards = np.sign(corner[0])
    end = (outwards * white[:, 0]).max()
    return np.array([outwards * (end + CANTHUS_PAST_EYEBALL), corner[1], corner[2]])
