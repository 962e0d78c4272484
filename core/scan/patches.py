"""Triangles that carry values at their corners: cutting them to a ball, and spreading points."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.closest import even_weights
from ..geometry.mesh import dots, lengths

_LONGEST_EDGE = 0.7  # of the ball's radius
_MOST_HALVINGS = 60
_MOST_PIECES = 200_000


@dataclass(frozen=True, eq=False)
class Patches:
    """Triangles of a scan, or pieces of them.

    rows: (k,), the scan's triangle that each lies on.
    values: (k, 3, d) at the corners: the position, then whatever else varies linearly.
    """

    rows: Ints
    values: Floats

    def __getitem__(self, chosen: Mask) -> "Patches":
        return Patches(self.rows[chosen], self.values.compress(chosen, axis=0))

    def areas(self) -> Floats:
        first, second, third = self.values[..., :3].transpose(1, 0, 2)
        return lengths(np.cross(second - first, third - first)) / 2

    def spread(self, counts: Ints) -> tuple[Ints, Floats]:
        """`counts` even spots on each patch: their rows (n,) and values (n, d)."""
        turns = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        weights = even_weights(counts.max(initial=0)).astype(np.float32).take(turns, axis=0)
        values = np.einsum("nc,ncd->nd", weights, np.repeat(self.values, counts, axis=0))
        return np.repeat(self.rows, counts), values

    def cut_to(self, centre: Floats, radius: float) -> "Patches":
        """Pieces that cover what is inside a ball, and reach only a little beyond it."""
        done, rest = [], self
        for _ in range(_MOST_HALVINGS):
            corners = rest.values[..., :3]
            edges = corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]]
            squares = dots(edges, edges)
            longest = np.sqrt(np.maximum(np.maximum(squares[:, 0], squares[:, 1]), squares[:, 2]))
            middles = (corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3
            near = lengths(middles - centre) < radius + longest * (2 / 3)
            large = near & (longest > _LONGEST_EDGE * radius)
            done.append(rest[near & ~large])
            rest = rest[large]
            if not 0 < len(rest.rows) < _MOST_PIECES:
                break
            rest = rest._halved(squares[large].argmax(axis=1))
        done.append(rest)
        return Patches(
            np.concatenate([part.rows for part in done]),
            np.concatenate([part.values for part in done]),
        )

    def _halved(self, apexes: Ints) -> "Patches":
        """Each one split from a corner to the middle of the opposite edge."""
        each = np.arange(len(apexes))
        apex, left, right = (self.values[each, (apexes + turn) % 3] for turn in range(3))
        halves = [np.stack([apex, side, (left + right) / 2], axis=1) for side in (left, right)]
        return Patches(np.tile(self.rows, 2), np.concatenate(halves))
