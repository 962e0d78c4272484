"""The gaps between lids and between lips, measured and adjusted on any mesh of a face.

Everything is in the head frame. A gap is the height of the slit as seen from the front, column by
column, so it needs no matching vertices on the two margins. It is negative where they overlap.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints, Mask, fade
from ..geometry.graph import EdgeGraph
from ..geometry.mesh import lengths
from ..model.fissures import LIDS

_COLUMNS = np.linspace(0, 1, 21)
_SMOOTHING = np.array([1, 3, 4, 3, 1]) / 12
_RIM_STEPS = np.linspace(0, 1, 12)[:, None, None]
_SHEAR_BLEND = 2.0  # mm across
_SHEARED = (3.0, 8.0)  # mm from the rim: wholly, and not at all
_SIDE_BLEND = 2.0  # mm along the surface, over which upper turns into lower


@dataclass(frozen=True, kw_only=True)
class Feature:
    """How an eye or the mouth is adjusted.

    margin: skin this close to a rim may be what bounds the gap (mm).
    reach: how far an adjustment spreads along the skin (mm).
    upper_share: how much of an adjustment the upper side makes.
    """

    margin: float
    reach: float
    upper_share: float


FEATURES = {
    **dict.fromkeys(LIDS, Feature(margin=4.0, reach=14.0, upper_share=0.85)),
    "mouth": Feature(margin=5.0, reach=22.0, upper_share=0.4),
}
BLINKS = {"eye_left": "eyeBlinkLeft", "eye_right": "eyeBlinkRight"}


@dataclass(frozen=True, eq=False)
class Opening:
    """The skin round one feature of one mesh. Methods take positions of `vertices` only.

    side: (n,) from 1 on the upper lid or lip to -1 on the lower.
    off_rim: (n,) distance from the margins' landmarks.
    lift: (n,) how far each vertex rises when the gap widens by one.
    upper, lower: (e, 2) edges along the margins. joins: edges that lead from one to the other.
    """

    vertices: Ints
    side: Floats
    off_rim: Floats
    lift: Floats
    upper: Ints
    lower: Ints
    joins: Ints

    def gaps(self, points: Floats) -> Floats:
        """The gap in each column; NaN at the corners and wherever the mesh has no slit."""
        columns = self._columns(points)
        top, bottom = self._margins(points, columns)
        joined = np.isfinite(_crossings(points[self.joins], columns, np.inf)).any(axis=0)
        return np.where(np.isfinite(top - bottom) & ~joined, top - bottom, np.nan)

    def margins(self, points: Floats) -> tuple[Floats, Floats]:
        """The heights of the upper and the lower margin in each column; infinite if it has none."""
        return self._margins(points, self._columns(points))

    def _margins(self, points: Floats, columns: Floats) -> tuple[Floats, Floats]:
        top = _crossings(points[self.upper], columns, np.inf).min(axis=0, initial=np.inf)
        bottom = _crossings(points[self.lower], columns, -np.inf).max(axis=0, initial=-np.inf)
        return top, bottom

    def widened(self, points: Floats, extra: Floats) -> Floats:
        """`points` with each column's gap wider by `extra`, in which NaN means no wish."""
        wishes = np.convolve(np.nan_to_num(extra), _SMOOTHING, "same")
        moved = points.copy()
        moved[:, 1] += self.lift * np.interp(points[:, 0], self._columns(points), wishes, 0, 0)
        return moved

    def shared(self, upper_share: float) -> "Opening":
        """The same, with the upper side making that much of each adjustment."""
        upper, lower = self.lift.max(initial=1e-6), -self.lift.min(initial=-1e-6)
        factors = np.where(self.lift > 0, upper_share / upper, (1 - upper_share) / lower)
        return replace(self, lift=self.lift * factors)

    def across(self, points: Floats, values: Floats) -> Floats:
        """The columns' `values`, some of them NaN, smoothed and spread over `points`."""
        known = np.isfinite(values)
        columns = self._columns(points)
        filled = np.pad(np.interp(columns, columns[known], values[known]), 2, "edge")
        spread: Floats = np.interp(points[:, 0], columns, np.convolve(filled, _SMOOTHING, "valid"))
        return spread

    def sheared(self, points: Floats, offsets: Floats) -> Floats:
        """`offsets` with the margins moving alike in each column, right into the corners."""
        margins = np.unique(np.concatenate([self.upper, self.lower, self.joins]))
        if not len(margins):
            return offsets
        columns, across = self._columns(points), points[:, 0]
        squares = ((columns[:, None] - across[margins]) / _SHEAR_BLEND) ** 2
        weights = np.exp(squares.min(axis=1, keepdims=True) - squares)
        usual = weights @ offsets[margins] / weights.sum(axis=1, keepdims=True)
        share, alike = fade(self.off_rim, *_SHEARED), offsets.copy()
        for axis in range(2):
            alike[:, axis] += share * (np.interp(across, columns, usual[:, axis]) - alike[:, axis])
        return alike

    def limited(
        self, points: Floats, least: Floats | float = -np.inf, most: Floats | float = np.inf
    ) -> Floats:
        """`points` with every gap brought within the limits."""
        for _ in range(4):
            gaps = self.gaps(points)
            extra = np.nan_to_num(np.clip(gaps, least, most) - gaps)
            if np.abs(extra).max() < 0.05:
                break
            points = self.widened(points, extra)
        return points

    def _columns(self, points: Floats) -> Floats:
        across = points[np.concatenate([self.upper, self.lower, self.joins]), 0]
        columns: Floats = across.min() + _COLUMNS * np.ptp(across) if across.size else _COLUMNS
        return columns


def _crossings(edges: Floats, columns: Floats, missing: float) -> Floats:
    """The height (e, c) at which each edge (e, 2, 3) passes each column."""
    columns = columns.astype(edges.dtype)
    start, step = edges[:, 0, :, None], (edges[:, 1] - edges[:, 0])[:, :, None]
    along = (columns - start[:, 0]) / np.where(step[:, 0] == 0, 1e-9, step[:, 0])
    return np.where((along >= 0) & (along <= 1), start[:, 1] + along * step[:, 1], missing)


def rim_points(rims: Floats) -> Floats:
    """Points (n, 3) closely spaced along the two lines of landmarks (2, l, 3)."""
    starts, ends = rims[:, :-1].reshape(-1, 3), rims[:, 1:].reshape(-1, 3)
    points: Floats = (starts + _RIM_STEPS * (ends - starts)).reshape(-1, 3)
    return points


def find_opening(
    graph: EdgeGraph, feature: Feature, rims: Floats, upper: Mask, lower: Mask
) -> Opening:
    """The opening along `rims` (2, l, 3), given some vertices known to be above and below it.

    The rest take their side from the way along the surface, so touching lips stay apart.
    """
    limit = 2 * feature.reach
    from_upper, from_lower = graph.distances(upper, limit), graph.distances(lower, limit)
    side = np.clip((from_lower - from_upper) / _SIDE_BLEND, -1, 1)
    linked = np.flatnonzero(np.minimum(from_upper, from_lower) < limit)
    off_rim = np.full(len(side), np.inf)
    off_rim[linked] = cKDTree(rim_points(rims)).query(graph.vertices[linked])[0]

    vertices = np.flatnonzero(off_rim < feature.reach)
    edges = graph.edges[(off_rim[graph.edges] < feature.reach).all(axis=1)]
    spans = lengths(graph.vertices[edges[:, 0]] - graph.vertices[edges[:, 1]])
    edges = edges[off_rim[edges].mean(axis=1) < np.maximum(feature.margin, spans / 2)]
    above = (side[edges] > 0).sum(axis=1)
    edges = np.searchsorted(vertices, edges)

    side, off_rim = side[vertices], off_rim[vertices]
    share = np.where(side > 0, feature.upper_share, 1 - feature.upper_share)
    lift = side * share * fade(off_rim, feature.margin / 2, feature.reach)
    upper_edges, lower_edges, joins = (edges[above == ends] for ends in (2, 0, 1))
    return Opening(vertices, side, off_rim, lift, upper_edges, lower_edges, joins)
