"""Smoothing offsets along the cage's surface, and keeping lips or lids together."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from headfit.core.arrays import Floats, Ints, Mask
from headfit.core.geometry.mesh import lengths

_GAP_MM = 0.05
_REACH_MM = 4.0


class Blur:
    """Diffusion over `quads` (q, 4). Vertices in no quad stay as they are; the `held` nearly."""

    def __init__(self, vertices: Floats, quads: Ints, held: Ints) -> None:
        corners = vertices[quads]
        areas = lengths(np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])) / 2
        following = np.roll(quads, -1, axis=1)
        widths = areas[:, None] / 2 / lengths(vertices[following] - corners) ** 2
        size = (len(vertices),) * 2
        links = sparse.coo_array((widths.ravel(), (quads.ravel(), following.ravel())), size).tocsr()
        self._laplacian: Any = sparse.csgraph.laplacian(links + links.T)
        self._masses = np.full(len(vertices), 1e-6)
        np.add.at(self._masses, quads, areas[:, None] / 4)
        self._masses[held] += 30
        self._solvers: dict[float, Any] = {}

    def __call__(self, values: Floats, width: float) -> Floats:
        """`values` (n, d) spread over about `width` mm."""
        if width not in self._solvers:
            system: Any = sparse.diags_array(self._masses) + width**2 / 4 * self._laplacian
            self._solvers[width] = splu(system.tocsc())
        for _ in range(2):
            values = self._solvers[width].solve(self._masses[:, None] * values)
        return values


class Seal:
    """Moves two lips or lids up or down, smoothly, until they touch all along.

    `smooth_seam` (s, n) gives the loop where they meet, after subdivision; `lower` (s,) splits it.
    """

    def __init__(self, mean: Floats, quads: Ints, lower: Mask, smooth_seam: Floats) -> None:
        x = smooth_seam @ mean[:, 0]
        stations = x.min() + np.linspace(0.035, 0.965, 15) * np.ptp(x)

        def heights(lip: Mask) -> Floats:
            order = np.flatnonzero(lip)[x[lip].argsort()]
            mixes = np.array([np.interp(stations, x[order], row) for row in np.eye(len(order))])
            rows: Floats = mixes.T @ smooth_seam[order]
            return rows

        self._gaps = heights(~lower) - heights(lower)
        pushes = Blur(mean, quads, np.empty(0, int))(self._gaps.T, _REACH_MM)
        response = self._gaps @ pushes
        self._closing = pushes @ np.linalg.inv(response + 0.01 * np.diag(response.diagonal()))

    def shut(self, mean: Floats) -> Floats:
        return self._with_gap(mean, _GAP_MM)

    def kept_shut(self, offsets: Floats) -> Floats:
        """Offsets (..., n, 3) that neither open the seam nor cross it."""
        return self._with_gap(offsets, 0)

    def _with_gap(self, values: Floats, gap: float) -> Floats:
        result = values.copy()
        result[..., 1] += (gap - values[..., 1] @ self._gaps.T) @ self._closing.T
        return result
