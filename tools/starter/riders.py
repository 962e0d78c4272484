"""Rigid parts that follow four handles each: an origin and the tips of three axes."""

from dataclasses import dataclass

import numpy as np

from headfit.core.arrays import Floats, Ints

_ARM_MM = 20.0
_HANDLES = _ARM_MM * np.vstack([np.zeros(3), np.eye(3)])


@dataclass(frozen=True, eq=False)
class Rider:
    """`vertices` (n, 3) about `origin`, `quads` (q, 4) and their `uvs` (q, 4, 2)."""

    origin: Floats
    vertices: Floats
    quads: Ints
    uvs: Floats

    @property
    def weights(self) -> Floats:
        """(n, 4): each vertex as a mix of the handles."""
        shares = self.vertices / _ARM_MM
        return np.column_stack([1 - shares.sum(axis=1), shares])

    def following(self, stand_in: Floats) -> Floats:
        """(12, 3m): the handles' offsets under the affine map that moves `stand_in` (m, 3)."""
        return np.kron(
            _lifted(_HANDLES) @ np.linalg.pinv(_lifted(stand_in - self.origin)), np.eye(3)
        )


def shifts_and_growth(points: Floats) -> Floats:
    """(3n, 4): how `points` (n, 3) move for a shift along each axis, and for scaling."""
    return np.column_stack([np.tile(np.eye(3), (len(points), 1)), points.ravel()])


def handle_motions() -> Floats:
    return shifts_and_growth(_HANDLES)


def grid_quads(rows: int, columns: int) -> Ints:
    """The quads of a grid of points stored row by row; rows run up and columns to the right."""
    index = np.arange(rows * columns).reshape(rows, columns)
    corners = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack(corners, axis=-1).reshape(-1, 4)


def _lifted(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])
