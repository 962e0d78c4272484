"""A user's own points: marked on one registered head, and so on every other."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Mask
from ..errors import HeadfitError
from ..geometry.closest import ClosestPoints
from ..geometry.mesh import triangles_touching
from ..geometry.surface_points import SurfacePoints
from ..model.landmarks import LandmarkSet
from ..model.morphable import MorphableModel
from ..registration import Registration

MAX_GAP_MM = 6.0
_HIDDEN_HANDICAP_MM = 1.5


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """Unnamed points get their number."""
    filled = tuple(name or f"point_{row + 1}" for row, name in enumerate(names))
    if repeated := [
        name for name, count in Counter(map(str.casefold, filled)).items() if count > 1
    ]:
        raise HeadfitError(f"Two points are named {repeated[0]!r}. Give each its own name.")
    return filled


def mark_points(
    model: MorphableModel, registration: Registration, names: Sequence[str], points: Floats
) -> LandmarkSet:
    """Tie `points` (n, 3), in the scan's coordinates, to the nearest spots of the head.

    Outer skin is preferred, so that a point on a lip or lid does not ride on what lies behind it.
    """
    labels = distinct_names(names)
    _refuse(labels, ~np.isfinite(points.sum(axis=1)), "have no position on the head")
    on_head, vertices = registration.to_scan.inverse().apply(points), registration.vertices
    outer = triangles_touching(model.triangles, model.regions["exposed"])
    shown, _, shown_gaps = ClosestPoints(vertices, outer).query(on_head)
    nearest, _, gaps = ClosestPoints(vertices, model.triangles).query(on_head)
    _refuse(labels, gaps > MAX_GAP_MM, f"are over {MAX_GAP_MM:g} mm from the head")
    hidden = (gaps + _HIDDEN_HANDICAP_MM < shown_gaps)[:, None]
    corners = np.where(hidden, nearest.corners, shown.corners)
    return LandmarkSet(
        labels, SurfacePoints(corners, np.where(hidden, nearest.weights, shown.weights))
    )


def listed(names: Sequence[str], chosen: Mask) -> str:
    """The first few of the `chosen` names, for a message; empty if there are none."""
    rows = np.flatnonzero(chosen)
    more = f" and {len(rows) - 5} more" if len(rows) > 5 else ""
    return ", ".join(names[row] for row in rows[:5]) + more


def _refuse(names: Sequence[str], faulty: Mask, problem: str) -> None:
    if faulty.any():
        raise HeadfitError(
            f"Some points {problem}: {listed(names, faulty)}. Place them on the skin of the scan "
            "that this head was fitted to, or leave them out."
        )
