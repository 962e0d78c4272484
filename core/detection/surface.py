"""What the detector needs of a scan. A `Sampler` is one, and so is a simulated scene."""

from typing import Protocol

from ..arrays import Floats
from ..geometry.similarity import Similarity


class Surface(Protocol):
    """Gives even points (n, 3), with colours (n, 3) or None, in local coordinates."""

    to_scan: Similarity
    area: float

    @property
    def is_cloud(self) -> bool: ...

    def splats(self, count: int) -> tuple[Floats, Floats | None]: ...

    def splats_within(
        self, centre: Floats, radius: float, spacing: float
    ) -> tuple[Floats, Floats | None]: ...
