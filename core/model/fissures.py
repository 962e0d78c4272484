"""Where lips and lids are, and when they touch. Lengths are millimetres in the head frame."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.points import neighbours, quick_tree
from .landmarks import rows_of

SHUT = 1.0  # a fissure lower than this is shut
TOUCHING = 1.5  # vertices of two surfaces that lie on each other are at most this far apart


@dataclass(frozen=True, eq=False, kw_only=True)
class Fissure:
    """The slit between two lids or two lips.

    upper, lower: the model's regions on either side.
    margins: (2, l) rows of the 68 along the upper and the lower side, from corner to corner.
    commissures: (2,) the rows of its corners on the outer skin. Those of the mouth lie beyond the
        ends of its margins.
    """

    upper: str
    lower: str
    margins: Ints
    commissures: Ints

    @property
    def facing(self) -> Ints:
        """Rows (2, l - 2) of the points that meet in pairs when it shuts."""
        return self.margins[:, 1:-1]

    @property
    def outlines(self) -> Ints:
        """The margins (2, l), from one commissure to the other."""
        first, last = np.tile(self.commissures[:, None], 2)
        return np.column_stack([first, self.facing, last])

    def touching(self, vertices: Floats, regions: Mapping[str, Mask]) -> Ints:
        """Pairs (n, 2) of an upper and a lower vertex that touch on this head (v, 3)."""
        upper, lower = np.flatnonzero(regions[self.upper]), np.flatnonzero(regions[self.lower])
        gaps, nearest = neighbours(quick_tree(vertices[lower]), vertices[upper], 1, reach=TOUCHING)
        return np.column_stack([upper[np.isfinite(gaps[:, 0])], lower[nearest[np.isfinite(gaps)]]])


def _palpebral(side: str) -> Fissure:
    margins = np.array(
        [
            rows_of(
                *(f"eye_{side}_{at}" for at in ("outer", f"{lid}_outer", f"{lid}_inner", "inner"))
            )
            for lid in ("upper", "lower")
        ]
    )
    return Fissure(
        upper=f"lid_upper_{side}",
        lower=f"lid_lower_{side}",
        margins=margins,
        commissures=margins[0, [0, -1]],
    )


def _lip_margin(lip: str) -> Ints:
    along = ("right", f"{lip}_right", f"{lip}_middle", f"{lip}_left", "left")
    return rows_of(*(f"inner_lip_{at}" for at in along))


LIPS = Fissure(
    upper="lip_upper",
    lower="lip_lower",
    margins=np.array([_lip_margin("upper"), _lip_margin("lower")]),
    commissures=rows_of("mouth_right", "mouth_left"),
)
LIDS = {f"eye_{side}": _palpebral(side) for side in ("left", "right")}  # by their eye's region
FISSURES = {**LIDS, "mouth": LIPS}
