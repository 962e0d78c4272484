"""Lips and eyelids that meet are held together, so that they neither cross nor gape."""

import numpy as np

from ..geometry.points import neighbours, quick_tree, spread_out
from ..geometry.surface_points import SurfacePoints
from ..scan.target import Target
from .solver import Correspondences, State
from .space import Basis, ShapeSpace

_UPPER = np.array([61, 62, 63, 37, 38, 43, 44])
_LOWER = np.array([67, 66, 65, 41, 40, 47, 46])
_LIP_PAIRS = 18
_SHUT = 0.2  # mm
_TOUCHING, _AJAR = 1.8, 5.0
_BEHIND_LIPS = -1.0
_LIDS_MEET = 1.0
_FIRMNESS = 5.0


class Seams:
    def __init__(self, space: ShapeSpace) -> None:
        model, landmarks = space.model, space.anatomy.landmarks
        upper, lower = (np.flatnonzero(model.regions[lip]) for lip in ("lip_upper", "lip_lower"))
        gaps, facing = neighbours(quick_tree(model.mean[lower]), model.mean[upper], 1)
        touching = np.flatnonzero(gaps < 1.5)
        touching = touching[spread_out(model.mean[upper[touching]] * [1, 0, 0], _LIP_PAIRS)]
        above, below = (
            space.at_spots(landmarks[marks] + SurfacePoints.at_vertices(vertices))
            for marks, vertices in ((_UPPER, upper[touching]), (_LOWER, lower[facing[touching, 0]]))
        )
        self._above = above
        self._openings = Basis(
            above.mean - below.mean,
            above.identity - below.identity,
            above.smooth - below.smooth,
            above.expression - below.expression,
            above.columns,
        )
        self._lips = np.r_[_UPPER > 60, np.ones(len(touching), bool)]
        self._shut = np.clip(self._openings.mean[:, 1], 0, _SHUT)

    def mouth_is_shut(self, target: Target, state: State) -> bool:
        """Whether the lips are near each other, and the scan shows no way in between them."""
        openings = self._openings.positions(state.coefficients)[:3]
        if not _TOUCHING < (opening := np.median(openings[:, 1])) < _AJAR:
            return bool(opening <= _TOUCHING)
        middles = self._above.positions(state.coefficients)[:3] - openings / 2
        near = target.tree.query(state.pose.apply(middles), min(300, len(target)))[1]
        spokes = state.pose.inverse().apply(target.points[near]) - middles[:, None]
        in_line = (np.abs(spokes[..., 0]) < 3) & (np.abs(spokes[..., 1]) < 0.8)
        depths = spokes[in_line, 2]
        return len(depths) > 2 and bool(np.quantile(depths, 0.2) > _BEHIND_LIPS)

    def pulls(self, state: State, *, mouth_shut: bool) -> Correspondences:
        openings = self._openings.positions(state.coefficients)[:, 1] - self._shut
        meeting = np.flatnonzero(
            np.where(self._lips, mouth_shut | (openings < _SHUT), openings < _LIDS_MEET)
        )
        upwards = np.tile([0.0, 1, 0], (len(meeting), 1))
        weights = np.full(len(meeting), _FIRMNESS)
        return Correspondences(self._openings, meeting, None, upwards, -openings[meeting], weights)
