"""All that the detector has learnt."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .network import Network

NETWORKS = ("finder", "front", "close", "skin")


@dataclass(frozen=True)
class Calibration:
    """Maps from the networks' raw outputs, fitted on simulated scenes that they have not seen.

    face: a slope for each part of a candidate's evidence, then an offset.
    presence, stylised, visible: a slope and an offset of the log-odds.
    sigma: a factor and an exponent, for millimetres.
    """

    face: tuple[float, ...] = (0.3, 0.4, 0.2, 0.3, -1.0)
    presence: tuple[float, ...] = (1.0, 0.0)
    stylised: tuple[float, ...] = (1.0, 0.0)
    visible: tuple[float, ...] = (1.0, 0.0)
    sigma: tuple[float, ...] = (1.0, 1.0)

    def face_odds(self, evidence: Floats) -> float:
        return float(np.append(evidence, 1) @ self.face)


@dataclass(frozen=True, eq=False, kw_only=True)
class Weights:
    """The four NETWORKS, and the starter's `mean_points` (68, 3), which define the head frame."""

    finder: Network
    front: Network
    close: Network
    skin: Network
    mean_points: Floats
    calibration: Calibration
