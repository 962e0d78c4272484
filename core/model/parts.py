"""Which connected pieces of a model or a character are skin, eyes, teeth, tongue and trim.

Pieces are told by their size and place in the head frame, never by their names.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask, fade
from ..geometry.mesh import lengths
from ..geometry.points import sphere_centre
from .fissures import LIDS
from .landmarks import row_of

_SKIN_SPAN = 70.0  # mm of the head that a piece of skin covers at least
_BITE_BELOW_LIPS = 2.0  # mm
_BITE_SLOPE = 0.08  # it rises towards the molars


@dataclass(frozen=True, eq=False)
class Parts:
    """Masks (n,) of a mesh's vertices. What is in none of them is trim: lashes, brows, hair.

    eye_centres: what each eye that was found turns about.
    jaw_share: for `mouth` vertices, 1 if they belong to the lower jaw and 0 if to the upper.
    """

    skin: Mask
    eyes: dict[str, Mask]
    eye_centres: dict[str, Floats]
    mouth: Mask
    jaw_share: Floats
    tongue: Mask

    def as_regions(self) -> dict[str, Mask]:
        """A mask for each of a model's LOOSE_PARTS."""
        teeth, lower = self.mouth & ~self.tongue, self.jaw_share > 0.5
        return {
            **{eye: self.eyes.get(eye, np.zeros_like(teeth)) for eye in LIDS},
            "teeth_upper": teeth & ~lower,
            "teeth_lower": teeth & lower,
            "tongue": self.tongue,
        }

    @property
    def trim(self) -> Mask:
        rest: Mask = ~np.any([self.skin, self.mouth, *self.eyes.values()], axis=0)
        return rest


class _Pieces:
    """Bounding boxes (p, 3) and other summaries of a mesh's pieces."""

    def __init__(self, points: Floats, labels: Ints) -> None:
        self.points, self.labels = points, labels
        self._order = np.argsort(labels, kind="stable")
        self._starts = np.flatnonzero(np.diff(labels[self._order], prepend=-1))
        self.low, self.high = self.least(points), self.most(points)
        self.size, self.middle = self.high - self.low, (self.high + self.low) / 2

    def least(self, values: Floats) -> Floats:
        return np.minimum.reduceat(values[self._order], self._starts)

    def most(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values[self._order], self._starts)

    def span(self, chosen: Mask) -> Floats:
        """The size (p, 3) of the chosen vertices' box; zero if there are none."""
        top = self.most(np.where(chosen[:, None], self.points, -np.inf))
        return np.maximum(top - self.least(np.where(chosen[:, None], self.points, np.inf)), 0)

    def mean(self, values: Floats) -> Floats:
        return np.bincount(self.labels, values) / np.bincount(self.labels)


def find_parts(points: Floats, labels: Ints, heights: Floats, landmarks: Floats) -> Parts:
    """Sort a mesh's pieces, given each point's signed height (n,) over the head's skin.

    `labels` (n,) numbers the pieces, and `landmarks` (68, 3) are the head's.
    """
    pieces = _Pieces(points, labels)
    eyes = {
        name: found
        for name, lids in LIDS.items()
        if (found := _eye_pieces(pieces, landmarks[lids.margins.ravel()])[labels]).any()
    }
    lips = (
        landmarks[row_of("inner_lip_upper_middle")] + landmarks[row_of("inner_lip_lower_middle")]
    ) / 2
    # Just behind the lips, the nearest skin is their own margin, whose normal tells nothing.
    behind_lips = (np.abs(pieces.middle - lips)[:, :2] < [20, 12]).all(axis=1) & (
        pieces.high[:, 2] < lips[2] - 3
    )
    depths = np.where(behind_lips[labels], np.abs(heights), np.maximum(-heights, 0))
    in_mouth = (
        (np.abs(pieces.middle - (lips - [0, 0, 50])) < [35, 35, 50]).all(axis=1)
        & (pieces.size < [95, 95, 140]).all(axis=1)
        & (pieces.mean(depths) > 3)
    )
    jaw_share = _jaw_shares(pieces, in_mouth, lips)
    skin = (lengths(pieces.span(np.abs(heights) < 2)) > _SKIN_SPAN) & ~in_mouth
    tongue = _tongue_pieces(pieces, in_mouth & (pieces.least(jaw_share) == 1), lips)
    centres = {name: _eye_centre(points[eye]) for name, eye in eyes.items()}
    return Parts(skin[labels], eyes, centres, in_mouth[labels], jaw_share, tongue[labels])


def _eye_pieces(pieces: _Pieces, rim: Floats) -> Mask:
    """Round pieces behind the lids: the ball, and any separate iris or cornea."""
    width, height = pieces.size[:, 0], pieces.size[:, 1]
    found: Mask = (
        (lengths(pieces.middle[:, :2] - rim[:, :2].mean(axis=0)) < 7)
        & (np.minimum(width, height) > 0.75 * np.maximum(width, height))
        & (width < 50)
        & (np.abs(pieces.high[:, 2] - rim[:, 2].max()) < 10)
        & (pieces.middle[:, 2] < rim[:, 2].max() + 1)
        & (pieces.least(lengths((pieces.points - pieces.middle[pieces.labels])[:, :2])) < width / 4)
    )
    return found


def _eye_centre(points: Floats) -> Floats:
    """The centre of the white, since irises are often flat or sunken."""
    low, high = points.min(axis=0), points.max(axis=0)
    middle, radius = (low + high) / 2, (high[0] - low[0]) / 2
    centre = sphere_centre(points[lengths((points - middle)[:, :2]) > radius / 2])
    if 7 < high[2] - centre[2] < 25:
        return centre
    return np.array([middle[0], middle[1], high[2] - 12])


def _jaw_shares(pieces: _Pieces, in_mouth: Mask, lips: Floats) -> Floats:
    """Whole pieces go with one jaw, by where their front is. A piece across the bite stretches."""
    points, labels = pieces.points, pieces.labels
    rise = points[:, 1] - lips[1] + _BITE_BELOW_LIPS - _BITE_SLOPE * (lips[2] - points[:, 2])
    front = points[:, 2] >= (pieces.high - np.maximum(pieces.size / 5, 8))[labels, 2]
    top = pieces.most(np.where(front, rise, -np.inf))
    bottom = pieces.least(np.where(front, rise, np.inf))
    level, bite = (top + bottom) / 2, 0.0
    for _ in range(5):
        upper, lower = level[in_mouth & (level > bite)], level[in_mouth & (level <= bite)]
        if len(upper) and len(lower):
            bite = float(np.clip((np.median(upper) + np.median(lower)) / 2, -6, 6))
    across = (top > bite + 10) & (bottom < bite - 10)
    return np.where(across[labels], fade(rise - bite, -2.0, 2.0), (level <= bite)[labels])


def _tongue_pieces(pieces: _Pieces, lower: Mask, lips: Floats) -> Mask:
    """A solid piece in the middle of the lower jaw. Gums are hollow there."""
    from_middle = lengths((pieces.points - pieces.middle[pieces.labels])[:, [0, 2]])
    found: Mask = (
        lower
        & (np.abs(pieces.middle[:, 0] - lips[0]) < 6)
        & (pieces.size[:, [0, 2]] > 15).all(axis=1)
        & (pieces.least(from_middle) < pieces.size[:, 0] / 5)
        & (pieces.high[:, 2] < pieces.high[lower, 2].max(initial=-np.inf) - 1)
    )
    return found
