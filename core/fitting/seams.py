"""Lips and eyelids that meet are held together, so that they neither cross nor gape."""

import numpy as np

from .solver import Pulls, State
from .space import Basis, ShapeSpace

_UPPER = np.array([61, 62, 63, 37, 38, 43, 44])
_LOWER = np.array([67, 66, 65, 41, 40, 47, 46])
_LIPS = _UPPER > 60
MEETING = 1.0  # mm
_FIRMNESS = 20.0


class Seams:
    def __init__(self, space: ShapeSpace) -> None:
        upper, lower = (space.at_spots(space.anatomy.landmarks[side]) for side in (_UPPER, _LOWER))
        self._openings = Basis(
            upper.mean - lower.mean,
            upper.identity - lower.identity,
            upper.smooth - lower.smooth,
            upper.expression - lower.expression,
            upper.columns,
        )
        self._shut = np.where(_LIPS, np.minimum(self._openings.mean[:, 1], 0.3), 0.3)

    def pulls(self, state: State) -> Pulls:
        openings = self._openings.positions(state.coefficients)[:, 1] - self._shut
        meeting = np.flatnonzero(openings < MEETING)
        upwards = np.tile([0.0, 1, 0], (len(meeting), 1))
        weights = np.full(len(meeting), _FIRMNESS)
        return Pulls(self._openings, meeting, None, upwards, -openings[meeting], weights)
