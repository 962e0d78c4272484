"""A model's regions, found from the geometry of its mean head and its 68 points."""

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.mesh import dots, lengths
from .fissures import LIDS, LIPS
from .landmarks import BROWS, row_of, rows_of
from .morphable import LOOSE_PARTS, REGIONS
from .neutral_head import NeutralHead
from .parts import find_parts

_UPPER_LID_MM, _LOWER_LID_MM = 9.0, 6.0
_UPPER_VERMILION = np.arange(row_of("mouth_right"), row_of("mouth_left") + 1)
_LOWER_VERMILION = np.r_[
    row_of("mouth_right"), row_of("lip_lower_right") : row_of("mouth_left") - 1 : -1
]


def find_regions(head: NeutralHead) -> dict[str, Mask]:
    """A mask (v,) for each of REGIONS."""
    regions = {**_loose_parts(head), **head.parts, "skin": head.skin}
    outer = _outer_skin(head)
    regions["exposed"] = outer | head.visible & (regions["eye_left"] | regions["eye_right"])
    ears = head.parts["ears"] if "ears" in head.parts else _ear(head, 1) | _ear(head, -1)
    regions["ears"] = ears = ears & head.skin
    regions |= _lips(head, outer) | _lids(head)
    regions["nose"] = _nose(head)
    lining = regions["mouth_lining"]
    regions |= {name: mask & ~ears & ~lining for name, mask in _zones(head, outer, ears).items()}
    return {name: regions[name] for name in REGIONS}


def _loose_parts(head: NeutralHead) -> dict[str, Mask]:
    """Eyes, teeth and tongue, unless the source names them."""
    if "skin" in head.parts:
        return {name: np.zeros(len(head.vertices), bool) for name in LOOSE_PARTS}
    heights, nearest = np.zeros(len(head.vertices)), head.nearest(head.vertices[~head.skin])
    spokes = head.vertices[~head.skin] - nearest.on(head.vertices)
    heights[~head.skin] = np.copysign(lengths(spokes), dots(spokes, nearest.on(head.normals)))
    found = find_parts(head.vertices, head.graph.pieces, heights, head.points)
    return {name: part & ~head.skin for name, part in found.as_regions().items()}


def _outer_skin(head: NeutralHead) -> Mask:
    """Visible skin, without the specks that a chance line of sight adds."""
    labels = head.graph.pieces_of(head.visible & head.skin)
    outer: Mask = head.visible & head.skin & (np.bincount(labels)[labels] > 30)
    return outer


def _ear(head: NeutralHead, side: int) -> Mask:
    """What stands clear of a smooth skull, fitted to the skin in a ring round the ear."""
    x, y, z = (head.vertices * [side, 1, 1]).T
    flank = head.skin & (x > 45)
    likely: Mask = flank & (abs(y + 15) < 35) & (abs(z + 12) < 28)
    if not likely.any():
        return likely
    rim = likely & (x > x[likely].max() - 8)
    up = (y - (y[rim].max() - 26)) / 40
    forward = (z - (z[rim].min() + 13) + 8 * up) / 27
    reach = np.hypot(up, forward)
    ring = flank & (reach > 1) & (reach < 1.4)
    terms = np.column_stack([up**i * forward**j for i in range(4) for j in range(4 - i)])
    if ring.sum() < 2 * terms.shape[1]:
        return np.zeros_like(likely)
    height = x - terms @ np.linalg.lstsq(terms[ring], x[ring], rcond=None)[0]
    clear = (
        flank & (reach < 1.1) & ((height > 2) | (head.normals[:, 0] * side < 0.6) & (reach < 0.9))
    )
    ear = head.graph.joined_to(np.flatnonzero(rim & clear), clear)
    ear |= flank & (reach < 0.5) & (height < -2) & ear.any()
    ear &= forward < 0.72
    for _ in range(2):
        ear[head.graph.edges[ear[head.graph.edges].any(axis=1)]] = True
    return head.skin & ~head.graph.joined_to(
        head.vertex_at(rows_of("chin", "nose_root", "nose_tip")), head.skin & ~ear
    )


def _lips(head: NeutralHead, outer: Mask) -> dict[str, Mask]:
    """The red of each lip, as far in as the lips touch, and the lining beyond."""
    x, y, z = head.vertices.T
    points = head.points
    from_upper, from_lower = map(head.distances_from, LIPS.outlines)
    from_seam = np.minimum(from_upper, from_lower)
    top, bottom = _height(points[_UPPER_VERMILION], x), _height(points[_LOWER_VERMILION], x)
    right, left = points[LIPS.commissures, 0]
    between = (x > right - 0.5) & (x < left + 0.5)
    red = outer & between & (y < top + 0.5) & (y > bottom - 0.5) & (from_seam < 20)
    hidden = head.skin & ~outer & (y < head.at("nose_tip")[1]) & (z > -30)
    inside = head.graph.joined_to(np.flatnonzero(hidden & (from_seam < 5)), hidden)
    red |= inside & (from_seam < 4)
    is_upper = from_upper <= from_lower
    across = head.distances_from(rows_of("inner_lip_upper_middle"))
    if across[head.vertex_at(rows_of("inner_lip_lower_middle"))] < 8:  # the mouth cannot open
        is_upper = y > _height(points[LIPS.outlines[0]], x)
    return {
        "lip_upper": red & is_upper,
        "lip_lower": red & ~is_upper,
        "mouth_lining": inside & ~red,
    }


def _lids(head: NeutralHead) -> dict[str, Mask]:
    x, y, _ = head.vertices.T
    lids = {}
    for fissure in LIDS.values():
        upper, lower = map(head.distances_from, fissure.outlines)
        near = head.skin & (np.minimum(upper / _UPPER_LID_MM, lower / _LOWER_LID_MM) < 1)
        # Past the corners both margins are equally near.
        above = y > _height(head.points[fissure.commissures], x)
        is_upper = np.where(np.isclose(upper, lower, 0, 1), above, upper < lower)
        lids[fissure.upper] = near & is_upper
        lids[fissure.lower] = near & ~is_upper & (lower < _LOWER_LID_MM)
    return lids


def _nose(head: NeutralHead) -> Mask:
    x, y, z = head.vertices.T
    root, tip, base = head.points[rows_of("nose_root", "nose_tip", "nose_base_middle")]
    half_width = np.interp(y, [base[1] - 1, base[1] + 4, tip[1], root[1]], [10, 20, 20, 8])
    within = (abs(x - root[0]) < half_width) & (y > base[1] - 0.5) & (y < root[1] + 3)
    return head.graph.joined_to(
        head.vertex_at(rows_of("nose_tip")), head.skin & within & (z > root[2] - 25)
    )


def _zones(head: NeutralHead, outer: Mask, ears: Mask) -> dict[str, Mask]:
    """Face, scalp and neck, bounded by lines drawn on the side view."""
    x, y, z = head.vertices.T
    brow, chin = head.points[BROWS, 1].max(), head.at("chin")
    ear = head.vertices[ears] if ears.any() else np.array([[0, 0, 5.0], [0, -55, -25.0]])
    lobe, ear_top, ear_front = ear[:, 1].min(), ear[:, 1].max(), ear[:, 2].max()
    jaw = np.interp(
        z,
        [ear_front - 70, ear_front - 12, ear_front + 8, chin[2] - 35],
        [lobe - 5, lobe - 3, chin[1] + 20, chin[1] - 10],
    )
    hairline = np.interp(
        z,
        [ear_front - 60, ear_front - 40, ear_front - 30, ear_front + 14, 42, 50, 75],
        [lobe - 5, lobe + 15, ear_top, ear_top - 8, brow - 4, brow + 30, brow + 42],
    )
    forehead = brow + 27 - 25 * (x / 70) ** 4
    return {
        "face": outer & (y >= jaw) & (y < np.minimum(forehead, hairline)) & (z > ear_front + 12),
        "scalp": outer & (y >= hairline),
        "neck": head.skin & (y < jaw),
    }


def _height(curve: Floats, x: Floats) -> Floats:
    order: Ints = curve[:, 0].argsort()
    heights: Floats = np.interp(x, curve[order, 0], curve[order, 1])
    return heights
