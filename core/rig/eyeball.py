"""Eyeballs as things that lids slide over."""

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats
from ..geometry.mesh import dots, lengths, unit_vectors
from ..geometry.points import sphere_centre

_LID_THICKNESS = 2.0  # mm
_THINNING = 0.8  # a stretched lid keeps this share of its height above the eye


class Eyeball:
    """The outermost shell of an eye's vertices (n, 3), which need not be a true sphere."""

    def __init__(self, points: Floats, centre: Floats | None = None) -> None:
        self.centre = sphere_centre(points) if centre is None else centre
        self._radii = lengths(points - self.centre)
        self._tree = cKDTree(unit_vectors(points - self.centre))

    def heights(self, points: Floats) -> Floats:
        """How far (n,) each point is above the surface."""
        spokes = points - self.centre
        angles, near = self._tree.query(unit_vectors(spokes), range(1, min(self._tree.n, 12) + 1))
        radii = self._radii[near]
        # The exponential lets a cornea outvote the iris behind it.
        weights = np.exp(radii - radii.max(axis=1, keepdims=True)) / (angles**2 + 0.01)
        heights: Floats = lengths(spokes) - dots(weights, radii) / weights.sum(axis=1)
        return heights

    def cleared(self, points: Floats, rest: Floats) -> Floats:
        """Skin `points`, lifted wherever moving from `rest` has sunk them towards the eye."""
        before = self.heights(rest)
        wanted = np.minimum(before, _THINNING * np.minimum(before, _LID_THICKNESS))
        sunk = np.maximum(wanted - self.heights(points), 0)
        return points + sunk[:, None] * unit_vectors(points - self.centre)
