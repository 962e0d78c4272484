"""Landmarks as evidence in the fit: those that a user pinned, and those detected on the scan."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats
from ..geometry.mesh import lengths
from ..geometry.similarity import fit_similarity
from ..model.landmarks import INNER
from .correspondences import inlier_shares
from .solver import Correspondences, State
from .space import Basis

_PIN_WEIGHT = 30.0
_UNDER_NOSE = -52.0
_GUESSED = 0.5
_DOUBT = 4.0  # times the tolerance: the residual that halves a detection's weight


@dataclass(frozen=True, eq=False)
class Anchors:
    """Spots of the head that should lie on `points` (n, 3), in the target's frame.

    precisions: (n,) in 1/mm2 for detections, which may be wrong; None for pins, which are not.
    """

    basis: Basis
    points: Floats
    precisions: Floats | None = None

    def above_the_mouth(self) -> "Anchors":
        """Without the detections that the jaw moves. Pins all stay."""
        if self.precisions is None:
            return self
        return replace(self, precisions=self.precisions * (self.basis.mean[:, 1] > _UNDER_NOSE))

    def carried_to(self, landmarks: Basis) -> "Anchors":
        """Guesses for the 68 points, each displaced as the pins near it are."""
        pose = fit_similarity(self.basis.mean, self.points)
        # The biharmonic spline, whose kernel in three dimensions is the distance itself.
        between, reach = (
            cdist(spots, self.basis.mean) for spots in (self.basis.mean, landmarks.mean)
        )
        moves = reach @ np.linalg.lstsq(between, self.points - pose.apply(self.basis.mean), None)[0]
        precisions = np.zeros(len(moves))
        precisions[INNER] = _GUESSED
        return Anchors(landmarks, pose.apply(landmarks.mean) + moves, precisions)

    def correspondences(self, state: State, weight: float, tolerance: float) -> Correspondences:
        positions = self.basis.positions(state.coefficients)
        residuals = state.pose.inverse().apply(self.points) - positions
        if self.precisions is None:
            weights = np.full(len(residuals), _PIN_WEIGHT)
        else:
            weights = (
                weight * self.precisions * inlier_shares(lengths(residuals), _DOUBT * tolerance)
            )
        spots, axes = np.divmod(np.arange(residuals.size), 3)
        along = np.eye(3)[axes]
        return Correspondences(
            self.basis, spots, positions[spots], along, residuals.ravel(), weights[spots]
        )
