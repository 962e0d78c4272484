"""A model's regions, found from the geometry of its mean head and its 68 points."""

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.mesh import lengths
from .morphable import REGIONS
from .neutral_head import NeutralHead

# Upper lid, then lower lid, each from corner to corner.
_LIDS = {
    "right": ([36, 37, 38, 39], [39, 40, 41, 36]),
    "left": ([42, 43, 44, 45], [45, 46, 47, 42]),
}
_UPPER_LID_MM, _LOWER_LID_MM = 9.0, 6.0
_LOOSE_PARTS = ("eye_left", "eye_right", "teeth_upper", "teeth_lower", "tongue")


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
    parts = {name: np.zeros(len(head.vertices), bool) for name in _LOOSE_PARTS}
    if "skin" not in head.parts:
        order = head.pieces.argsort()
        for piece in np.split(order, np.flatnonzero(np.diff(head.pieces[order])) + 1):
            if not head.skin[piece[0]] and (name := _part_of(head.vertices[piece], head.points)):
                parts[name][piece] = True
    return parts


def _part_of(piece: Floats, landmarks: Floats) -> str | None:
    """What a loose piece is, by its place and shape. Lashes and hair are none of them."""
    low, high = piece.min(axis=0), piece.max(axis=0)
    centre, size = (low + high) / 2, high - low
    is_round = 8 < size[1] <= size.max() < 40 and size[0] < 1.4 * size[1]
    for side, first in (("right", 36), ("left", 42)):
        if is_round and lengths(centre - landmarks[first : first + 6].mean(axis=0)) < 20:
            return f"eye_{side}"
    bite = landmarks[[62, 66]].mean(axis=0)
    if lengths(centre - bite) > 65 or high[2] > bite[2] or centre[1] > landmarks[33, 1] + 5:
        return None
    # A row of teeth is an arch, with nothing in its middle when seen from above.
    is_solid = size[0] > 20 and lengths((piece - centre) * [1, 0, 1]).min() < 0.1 * size[0]
    if is_solid and centre[1] < bite[1] + 5:
        return "tongue"
    return "teeth_upper" if centre[1] > bite[1] - 2 else "teeth_lower"


def _outer_skin(head: NeutralHead) -> Mask:
    """Visible skin, without the specks that a chance line of sight adds."""
    labels = head.pieces_of(head.visible & head.skin)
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
    ear = head.joined_to(np.flatnonzero(rim & clear), clear)
    ear |= flank & (reach < 0.5) & (height < -2) & ear.any()
    ear &= forward < 0.72
    for _ in range(2):
        ear[head.edges[ear[head.edges].any(axis=1)]] = True
    return head.skin & ~head.joined_to(head.vertex_at([8, 27, 30]), head.skin & ~ear)


def _lips(head: NeutralHead, outer: Mask) -> dict[str, Mask]:
    """The red of each lip, as far in as the lips touch, and the lining beyond."""
    x, y, z = head.vertices.T
    points = head.points
    from_upper = head.path_lengths(head.path([48, 61, 62, 63, 54]))
    from_lower = head.path_lengths(head.path([48, 67, 66, 65, 54]))
    from_seam = np.minimum(from_upper, from_lower)
    top, bottom = _height(points[48:55], x), _height(points[[48, 59, 58, 57, 56, 55, 54]], x)
    between = (x > points[48, 0] - 0.5) & (x < points[54, 0] + 0.5)
    red = outer & between & (y < top + 0.5) & (y > bottom - 0.5) & (from_seam < 20)
    hidden = head.skin & ~outer & (y < points[30, 1]) & (z > -30)
    inside = head.joined_to(np.flatnonzero(hidden & (from_seam < 5)), hidden)
    red |= inside & (from_seam < 4)
    is_upper = from_upper <= from_lower
    if head.path_lengths(head.vertex_at([62]))[head.vertex_at([66])] < 8:  # the mouth cannot open
        is_upper = y > _height(points[[48, 61, 62, 63, 54]], x)
    return {
        "lip_upper": red & is_upper,
        "lip_lower": red & ~is_upper,
        "mouth_lining": inside & ~red,
    }


def _lids(head: NeutralHead) -> dict[str, Mask]:
    x, y, _ = head.vertices.T
    lids = {}
    for side, margins in _LIDS.items():
        upper, lower = (head.path_lengths(head.path(margin)) for margin in margins)
        near = head.skin & (np.minimum(upper / _UPPER_LID_MM, lower / _LOWER_LID_MM) < 1)
        # Past the corners both margins are equally near.
        above = y > _height(head.points[margins[0][::3]], x)
        is_upper = np.where(np.isclose(upper, lower, 0, 1), above, upper < lower)
        lids[f"lid_upper_{side}"] = near & is_upper
        lids[f"lid_lower_{side}"] = near & ~is_upper & (lower < _LOWER_LID_MM)
    return lids


def _nose(head: NeutralHead) -> Mask:
    x, y, z = head.vertices.T
    root, tip, base = head.points[[27, 30, 33]]
    half_width = np.interp(y, [base[1] - 1, base[1] + 4, tip[1], root[1]], [10, 20, 20, 8])
    within = (abs(x - root[0]) < half_width) & (y > base[1] - 0.5) & (y < root[1] + 3)
    return head.joined_to(head.vertex_at([30]), head.skin & within & (z > root[2] - 25))


def _zones(head: NeutralHead, outer: Mask, ears: Mask) -> dict[str, Mask]:
    """Face, scalp and neck, bounded by lines drawn on the side view."""
    x, y, z = head.vertices.T
    brow, chin = head.points[17:27, 1].max(), head.points[8]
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
