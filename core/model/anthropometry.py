"""Farkas's points, each found on a mean head by its anatomical definition."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.mesh import lengths
from .fissures import LIDS
from .landmarks import LandmarkSet, rows_of
from .neutral_head import MIDLINE, NeutralHead

SIDES = {"right": -1, "left": 1}
_NASION_ABOVE_SELLION = 3.0  # mm; the suture that defines the nasion does not show on the skin
_STOMION_FROM_SEAM = np.array([0, 0.8, 3.0])  # mm; no scanner sees to the bottom of the seam
_LIP_MIDDLES = rows_of(
    "lip_upper_middle", "lip_lower_middle", "inner_lip_upper_middle", "inner_lip_lower_middle"
)
_OFF_PLANE = 1e-3  # so that the midline cuts edges rather than running along them


def anthropometric_set(head: NeutralHead, regions: Mapping[str, Mask]) -> LandmarkSet:
    outer = regions["exposed"] & head.skin
    midline = _midline_points(head, outer)
    sides = {side: _side_points(head, outer, regions["ears"], midline, side) for side in SIDES}
    points = midline | {
        f"{name}_{side}": sides[side][name] for name in sides["left"] for side in sides
    }
    return LandmarkSet(tuple(points), head.nearest(np.array(list(points.values()))))


def _profile(head: NeutralHead, outer: Mask) -> Floats:
    """Points (n, 3), a fraction of an edge apart, where the midplane cuts the visible face."""
    offsets = head.vertices[:, 0] - head.points[MIDLINE, 0].mean() - _OFF_PLANE
    edges = head.graph.edges
    ends = edges[outer[edges].all(axis=1) & (offsets[edges].prod(axis=1) < 0)]
    first, second = head.vertices[ends.T]
    share = offsets[ends[:, 0]] / (offsets[ends[:, 0]] - offsets[ends[:, 1]])
    cuts: Floats = first + share[:, None] * (second - first)
    return np.vstack([cuts[cuts[:, 2] > 40], head.points[MIDLINE], head.points[_LIP_MIDDLES]])


def _midline_points(head: NeutralHead, outer: Mask) -> dict[str, Floats]:
    profile, bridge = _profile(head, outer), head.at("nose_bridge_upper")
    chin, root, _, base = head.points[MIDLINE]
    upper_lip, lower_lip, above_seam, below_seam = head.points[_LIP_MIDDLES]

    def furthest(top: float, bottom: float, up: float, forward: float) -> Floats:
        """The part of the profile between two heights that lies furthest in a direction."""
        gaps = np.maximum(profile[:, 1] - top, bottom - profile[:, 1])
        span = profile[gaps <= max(gaps.min(), 0)]
        reach = span @ [0, up, forward] / max(np.hypot(up, forward), 1e-9)
        return _peak(span, reach / 0.1)

    def bulge(top: Floats, bottom: Floats, sign: int) -> Floats:
        """The point that stands furthest before (1) or behind (-1) the chord of two others."""
        _, rise, run = top - bottom
        return furthest(top[1], bottom[1], -sign * run, sign * rise)

    prn = furthest(bridge[1], base[1], 0, 1)
    se = furthest(root[1] + 12, bridge[1], 0, -1)
    g = bulge(profile[abs(profile[:, 1] - se[1] - 30).argmin()], se, 1)
    seam = furthest(above_seam[1] + 1, below_seam[1] - 1, 0, -1)
    ls = upper_lip
    for _ in range(6):  # each is defined by the other
        sn = bulge(prn, ls, -1)
        ls = bulge((sn + ls) / 2, ls + (seam - ls) * [1, 0.6, 0.4], 1)
    gn = furthest(chin[1] + 10, chin[1] - 10, -1, 0.45)
    pg = bulge(
        profile[abs(profile[:, 1] - lower_lip[1] + 10).argmin()], gn + np.array([0, 0, 8]), 1
    )
    sl = bulge(lower_lip, pg, -1)
    return {
        "g": g,
        "n": se + np.array([0, _NASION_ABOVE_SELLION, 0]),
        "se": se,
        "prn": prn,
        "sn": sn,
        "ls": ls,
        "sto": profile[lengths(profile - seam - _STOMION_FROM_SEAM).argmin()],
        "li": bulge(lower_lip + (seam - lower_lip) * [1, 0.4, 0], sl, 1),
        "sl": sl,
        "pg": pg,
        "gn": gn,
    }


def _side_points(
    head: NeutralHead, outer: Mask, ears: Mask, midline: Mapping[str, Floats], side: str
) -> dict[str, Floats]:
    """One side's points. Ex and ch, the commissures, are taken from the 68."""
    sign, lids = SIDES[side], LIDS[f"eye_{side}"]
    outer_corner, inner_corner = head.points[lids.commissures]
    upper, lower = lids.margins

    def extreme(
        seed: Floats, within: float, scale: float, hollow: int = 1, outwards: float = 0
    ) -> Floats:
        """The deepest pit (1) or sharpest ridge (-1), at a scale, near a point.

        In a groove, a preference for `outwards` finds the end.
        """
        near = _least(np.where(outer, lengths(head.vertices - seed), np.inf), within)
        depth = hollow * head.hollowness(near, scale) / scale
        depth += outwards * sign * head.vertices[near, 0]
        return _peak(head.vertices[near], depth / 0.02)

    al = _alare(head, outer, midline["sn"], sign)
    ac = extreme(al - [0, 2, 4], 4, 2.5)
    tragion = _tragion(head, outer, ears, sign)
    cheek = head.vertices * [sign, 1, 1]
    arch = outer & ~ears & (abs(cheek[:, 1] + 12) < 7) & (cheek[:, 2] > tragion[2] + 22)
    jaw = head.at(f"jaw_{side}_5")
    return {
        "ex": outer_corner,
        "en": extreme(inner_corner, 3, 1.5, outwards=-0.07),
        "ps": _summit(head.points[upper], 1),
        "pi": _summit(head.points[lower], -1),
        "al": al,
        "ac": ac,
        "sbal": extreme((ac + midline["sn"]) / 2 - [0, 1.5, 0], 2, 2.5),
        "cph": extreme(head.at(f"lip_upper_peak_{side}"), 2.5, 2.5, -1),
        "ch": head.at(f"mouth_{side}"),
        "zy": head.vertices[np.where(arch, cheek[:, 0], -np.inf).argmax()],
        "go": extreme(np.array([0.9 * jaw[0], jaw[1] - 3, tragion[2] + 18]), 10, 10, -1),
        "t": tragion,
    }


def _peak(points: Floats, heights: Floats) -> Floats:
    """The highest point. Averaging keeps a broad summit from snapping to one vertex."""
    peak: Floats = np.average(points, axis=0, weights=np.exp(heights - heights.max()))
    return peak


def _least(values: Floats, limit: float) -> Ints:
    """Where `values` are under `limit`, or failing that the least of them."""
    return np.flatnonzero(values <= max(limit, values.min()))


def _summit(lid: Floats, sign: int) -> Floats:
    """The highest (1) or lowest (-1) point of the cubic through four points of a lid's margin."""
    curve = np.vander(np.linspace(0.8, 2.2, 29), 4) @ np.linalg.solve(
        np.vander(np.arange(4.0)), lid
    )
    summit: Floats = curve[(sign * curve[:, 1]).argmax()]
    return summit


def _alare(head: NeutralHead, outer: Mask, subnasale: Floats, sign: int) -> Floats:
    """The widest point of the wing: the outermost skin that faces sideways as no cheek does."""
    x, y, z = ((head.vertices - subnasale) * [sign, 1, 1]).T
    wing = outer & (x > 8) & (x < 26) & (y > 0) & (y < 16) & (z > -16)
    sideways = np.where(wing, sign * head.normals[:, 0], -1)
    alare: Floats = head.vertices[np.where(sideways >= sideways.max() - 0.08, x, -np.inf).argmax()]
    return alare


def _tragion(head: NeutralHead, outer: Mask, ears: Mask, sign: int) -> Floats:
    """The notch above the tragus, which stands before the ear's deepest hollow."""
    ear = np.flatnonzero(ears & outer & (sign * head.vertices[:, 0] > 0))
    if not len(ear):
        behind_jaw_line: Floats = head.at("jaw_left_2" if sign > 0 else "jaw_right_2") - [0, 0, 20]
        return behind_jaw_line
    concha = _peak(head.vertices[ear], head.hollowness(ear, 8) / 0.3)
    offsets = (head.vertices - concha) * [sign, 1, 1]
    misses = np.hypot(offsets[:, 1] - 3, (offsets[:, 2] - 4) / 3)
    near = _least(np.where(outer & (offsets[:, 0] > -5), misses, np.inf), 2)
    # The rim of the hollow is where the skin turns most sharply.
    return _peak(head.vertices[near], -head.hollowness(near, 3) / 0.1)
