"""Things that a character wears or has, as points and triangles in the head frame."""

import numpy as np

from headfit.core.geometry.mesh import triangles_within, vertex_normals
from headfit.core.scan import Scan

from .rigging import landmark


def sheet(points):
    """From a grid of points (rows, columns, 3)."""
    rows, columns, _ = points.shape
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    triangles = np.vstack(
        [first + np.array(each) for each in ((0, 1, columns), (1, columns + 1, columns))]
    )
    return points.reshape(-1, 3), triangles


def disc(centre, outer, inner=0.0):
    """Facing the front. `outer` are its two radii, and `inner` the share of them that is a hole."""
    turn = np.linspace(0, 2 * np.pi, 17)
    ring = np.c_[np.cos(turn), np.sin(turn), 0 * turn] * (*outer, 0)
    return sheet(centre + np.linspace(max(inner, 1e-4), 1, 3)[:, None, None] * ring)


def patch(model, head, chosen, height):
    """The `chosen` skin, lifted off the head."""
    chosen = chosen & model.regions["exposed"] & model.regions["skin"]
    kept, corners = np.unique(triangles_within(model.triangles, chosen), return_inverse=True)
    return (head + height * vertex_normals(head, model.triangles))[kept], corners.reshape(-1, 3)


def eye_middle(model, head, side):
    names = [f"eye_{side}_{lid}_{end}" for lid in ("upper", "lower") for end in ("inner", "outer")]
    return model.spots(tuple(names)).on(head).mean(axis=0)


def outfit(model, head):
    """Pieces by name. Those of the glasses are separate, as artists often leave them."""
    x, y, z = head.T
    root, chin = landmark(model, "nose_root", head), landmark(model, "chin", head)
    brow, pieces = landmark(model, "brow_left_middle", head), {}
    for side, sign in ("left", 1), ("right", -1):
        centre = np.array([*eye_middle(model, head, side)[:2], root[2] + 3])
        pieces[f"lens {side}"] = disc(centre, (24, 16))
        pieces[f"rim {side}"] = disc(centre, (27, 19), 0.88)
        along = np.linspace([sign * 60, centre[1], centre[2]], [sign * 78, centre[1], -10], 12)
        pieces[f"arm {side}"] = sheet(np.stack([along, np.add(along, (0, 3, 0))]))
    pieces["bridge"] = patch(model, head, np.linalg.norm(head - root, axis=1) < 9, 1.5)
    pieces["fringe"] = patch(model, head, (y > brow[1] + 3) & (z > 0) & (np.abs(x) < 40), 1.0)
    temple = head[np.linalg.norm(head - (62, 5, 45), axis=1).argmin()]
    strand = np.linspace(temple + np.array([1, 0, 0]), temple + np.array([12, -70, 5]), 8)
    pieces["side lock"] = sheet(np.stack([strand, np.add(strand, (0, 0, -8))]))
    pieces["shirt"] = patch(model, head, y < chin[1] - 8, 1.5)
    pieces["brow"] = patch(model, head, (np.abs(head - brow) < (18, 5, 15)).all(axis=1), 0.4)
    pieces["beard"] = patch(model, head, np.linalg.norm(head - chin, axis=1) < 22, 2.0)
    return pieces


def joined(pieces):
    """The pieces as one Scan, and a mask of each one's vertices."""
    counts = [len(points) for points, _ in pieces.values()]
    starts, owner = np.cumsum(counts) - counts, np.repeat(list(pieces), counts)
    triangles = [each + start for (_, each), start in zip(pieces.values(), starts, strict=True)]
    scan = Scan(np.vstack([points for points, _ in pieces.values()]), np.vstack(triangles))
    return scan, {name: owner == name for name in pieces}
