"""Round eyeballs with a corneal bulge, and lids that lie on them."""

import numpy as np
from scipy.optimize import least_squares

from headfit.core.arrays import Floats, Ints
from headfit.core.geometry.mesh import lengths, unit_vectors

from .cage import UV_BOXES, fit_in_box
from .riders import Rider, grid_quads, handle_motions, shifts_and_growth

_RADIUS = 13.5
_CORNEA_HEIGHT, _CORNEA_ANGLE = 1.3, np.radians(29)
_MARGIN_DEPTH = 1.4  # the base mesh's lids reach this far into the eye
_CAP = 6  # quads along each side of the patch over a pole
_RING_DEGREES = (19, 24, 29, 35, 43, 52, 63, 76, 90, 106, 123, 140)


def eyeball(side: str, margin: Floats, stand_in: Floats) -> Rider:
    """An eye looking along +Z, behind the `margin` (m, 3) of its lids."""
    guess = stand_in.mean(axis=0)

    def misfit(centre: Floats) -> Floats:
        gaps = lengths(margin - centre) - _RADIUS + _MARGIN_DEPTH
        return np.concatenate([gaps, 0.5 * (centre - guess)[:2]])

    plan, quads = _disc()
    polar = np.radians(np.hypot(*plan.T))
    directions = np.column_stack([unit_vectors(plan) * np.sin(polar)[:, None], np.cos(polar)])
    directions, closed, back_uvs = _close_back(directions, quads)
    front_uvs = (unit_vectors(plan) * np.sqrt(polar * (polar + 3) / 4)[:, None] ** 1.3)[quads]
    uvs = np.concatenate(
        [fit_in_box(front_uvs, (0, 0, 1, 1)), fit_in_box(back_uvs, (0, 0, 0.13, 0.13))]
    )
    vertices = directions * _radii(directions)[:, None]
    uvs = fit_in_box(uvs, UV_BOXES[f"eye_{side}"])
    return Rider(least_squares(misfit, guess).x, vertices, closed, uvs)


def following_lids(eye: Rider, margin: Floats) -> Floats:
    """(12, 3m): the offsets of the eye's handles that keep it touching the `margin` (m, 3)."""
    spokes = margin - eye.origin
    normals = unit_vectors(spokes)
    # Gaps across the surface count fully, and sliding along it a little.
    blocks = normals[:, :, None] * normals[:, None] * 0.8 + 0.2 * np.eye(3)
    weigh = np.einsum("mn,mij->minj", np.eye(len(margin)), blocks).reshape(spokes.size, -1)
    follow: Floats = handle_motions() @ np.linalg.pinv(weigh @ shifts_and_growth(spokes)) @ weigh
    return follow


def clear_of(eye: Rider, skin: Floats, gap: float = 0.05) -> Floats:
    """Offsets (n, 3) that lift whatever `skin` (n, 3) is inside the eye onto its surface."""
    spokes = skin - eye.origin
    directions = unit_vectors(spokes)
    return directions * np.maximum(_radii(directions) + gap - lengths(spokes), 0)[:, None]


def tucked_into(eye: Rider, socket: Floats) -> Floats:
    """The `socket` (n, 3), sunk under the eye's surface so that no gap opens beside the lids."""
    spokes = socket - eye.origin
    return eye.origin + unit_vectors(spokes) * np.minimum(lengths(spokes), _RADIUS - 1)[:, None]


def _radii(directions: Floats) -> Floats:
    off_axis = np.arccos(np.clip(directions[:, 2], -1, 1)) / _CORNEA_ANGLE
    radii: Floats = _RADIUS + _CORNEA_HEIGHT * np.maximum(1 - off_axis**2, 0) ** 1.3
    return radii


def _cap() -> tuple[Floats, Ints]:
    """A square grid rounded into the unit disc, and its rim's points counter-clockwise."""
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, _CAP + 1)] * 2))
    points = np.column_stack([x * np.sqrt(1 - y**2 / 2), y * np.sqrt(1 - x**2 / 2)])
    rim = np.flatnonzero(np.maximum(abs(x), abs(y)) == 1)
    return points, rim[np.arctan2(y[rim], x[rim]).argsort()]


def _disc() -> tuple[Floats, Ints]:
    """The eye from the front, as degrees from its axis: a patch, then rings round it."""
    cap, rim = _cap()
    plan = np.vstack([14 * cap, *(degrees * cap[rim] for degrees in _RING_DEGREES)])
    rings = np.vstack([rim, np.arange(len(cap), len(plan)).reshape(-1, len(rim))])
    wrapped = np.column_stack([rings, rings[:, 0]])
    around = wrapped.ravel()[grid_quads(*wrapped.shape)][:, ::-1]
    return plan, np.vstack([grid_quads(_CAP + 1, _CAP + 1), around])


def _close_back(directions: Floats, quads: Ints) -> tuple[Floats, Ints, Floats]:
    cap, rim = _cap()
    inner = np.setdiff1d(np.arange(len(cap)), rim)
    numbers = np.empty(len(cap), int)
    numbers[rim] = len(directions) - len(rim) + np.arange(len(rim))
    numbers[inner] = len(directions) + np.arange(len(inner))
    flat = cap[inner] * np.sin(np.radians(_RING_DEGREES[-1]))
    back = np.column_stack([flat, -np.sqrt(1 - (flat**2).sum(axis=1))])
    patch = grid_quads(_CAP + 1, _CAP + 1)[:, ::-1]
    return np.vstack([directions, back]), np.vstack([quads, numbers[patch]]), cap[patch] * [-1, 1]
