"""The result: a model's head in dense correspondence with one scan."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from .arrays import Floats, Mask
from .geometry.similarity import Similarity
from .model.landmarks import Landmarks
from .settings import Settings

Verdict = Literal["good", "check", "failed"]
Pins = Mapping[str, Floats]  # landmark name to (3,) position in the scan's coordinates


@dataclass(frozen=True, eq=False, kw_only=True)
class Registration:
    """One fitted head. A fit that failed raises NoFaceError instead.

    identity, expression: the model's coefficients.
    vertices: (v, 3) the finished head in the head frame, which `to_scan` takes to the scan.
    deformation: (v, 3) the part of `vertices` that the coefficients do not explain.
    measured: (v,) vertices that lie on scanned surface; the model filled in the rest.
    landmarks: the 68 Multi-PIE points.
    surface_error: mean distance of the measured face from the scan, in millimetres on an
        average-sized head.
    accepted: a user looked at the fit and approved it.
    """

    model_name: str
    model_hash: str
    identity: Floats
    expression: Floats
    vertices: Floats
    deformation: Floats
    to_scan: Similarity
    measured: Mask
    landmarks: Landmarks
    pins: Pins
    settings: Settings
    verdict: Verdict
    message: str
    surface_error: float
    accepted: bool = False

    @property
    def scan_vertices(self) -> Floats:
        """The head (v, 3) in the scan's own coordinates."""
        return self.to_scan.apply(self.vertices)
