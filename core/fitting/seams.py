"""Lips and eyelids that meet are held together, so that they neither cross nor gape."""

import numpy as np

from ..geometry.points import spread_out
from ..geometry.surface_points import SurfacePoints
from ..model.fissures import LIDS, LIPS, SHUT, TOUCHING
from ..scan.target import Target
from .solver import Correspondences, State
from .space import Basis, ShapeSpace

_LIP_PAIRS = 18
_RESTING = 0.2  # mm between margins that are held together
_AJAR = 5.0  # mm; lips further apart are open, whatever lies between them
_BEHIND_LIPS = -1.0
_WEIGHT = 5.0


class Seams:
    """Pairs of spots across each fissure: first the lips' landmarks, then the lids', then more."""

    def __init__(self, space: ShapeSpace) -> None:
        model = space.model
        rows = np.hstack([LIPS.facing, *(lids.facing for lids in LIDS.values())])
        pairs = LIPS.touching(model.mean, model.regions)
        pairs = pairs[spread_out(model.mean[pairs[:, 0]] * [1, 0, 0], _LIP_PAIRS)]
        above, below = (
            space.at_spots(model.multi_pie[marks] + SurfacePoints.at_vertices(vertices))
            for marks, vertices in zip(rows, pairs.T, strict=True)
        )
        self._above = above
        self._openings = Basis(
            above.mean - below.mean,
            above.identity - below.identity,
            above.smooth - below.smooth,
            above.expression - below.expression,
            above.columns,
        )
        self._lips = np.r_[np.isin(rows[0], LIPS.margins), np.ones(len(pairs), bool)]
        self._resting = np.clip(self._openings.mean[:, 1], 0, _RESTING)

    def mouth_is_shut(self, target: Target, state: State) -> bool:
        """Whether the lips are near each other, and the scan shows no way in between them."""
        middle = slice(LIPS.facing.shape[1])
        openings = self._openings.positions(state.coefficients)[middle]
        if not TOUCHING < (opening := np.median(openings[:, 1])) < _AJAR:
            return bool(opening <= TOUCHING)
        middles = self._above.positions(state.coefficients)[middle] - openings / 2
        near = target.tree.query(state.pose.apply(middles), min(300, len(target)))[1]
        spokes = state.pose.inverse().apply(target.points[near]) - middles[:, None]
        in_line = (np.abs(spokes[..., 0]) < 3) & (np.abs(spokes[..., 1]) < 0.8)
        depths = spokes[in_line, 2]
        return len(depths) > 2 and bool(np.quantile(depths, 0.2) > _BEHIND_LIPS)

    def correspondences(self, state: State, *, mouth_shut: bool) -> Correspondences:
        openings = self._openings.positions(state.coefficients)[:, 1] - self._resting
        meeting = np.flatnonzero(
            np.where(self._lips, mouth_shut | (openings < _RESTING), openings < SHUT)
        )
        upwards = np.tile([0.0, 1, 0], (len(meeting), 1))
        weights = np.full(len(meeting), _WEIGHT)
        return Correspondences(self._openings, meeting, None, upwards, -openings[meeting], weights)
