"""Moving another mesh with a registered head: its expressions, and its whole shape."""

import numpy as np

from ..arrays import Floats, Mask, fade
from ..geometry.mesh import dots
from ..geometry.surface_points import SurfacePoints
from ..model.fissures import SHUT
from .binding import Binding
from .expressions import ShapeKeys, ever_moved, settle
from .openings import FEATURES
from .skeleton import skeleton_of

_NECK = (0.0, 70.0)  # mm below the chin, between which a wrapped mesh returns to its own shape


def carry_expressions(binding: Binding, keys: ShapeKeys) -> ShapeKeys:
    """The head's `keys`, for the bound mesh. Offsets are in the head frame."""
    motions = np.zeros((len(keys.names), len(binding.head), 3), np.float32)
    motions[:, keys.vertices] = keys.offsets
    moving = np.zeros(len(binding.head), bool)
    moving[keys.vertices] = True
    body = skeleton_of(binding.model).mobility_at(binding.rest, binding.head) == 0
    held = binding.beyond | body | ~moving[binding.spots.corners].any(axis=1)

    moved = binding.skin_motion(motions, held)
    settle(binding.model, moved, binding.rest, binding.openings, binding.eyeballs)
    binding.add_other_parts(moved, motions, scaling=False)
    moved[:, body & ~binding.parts.mouth] = 0
    used = np.flatnonzero(ever_moved(moved)[binding.nodes])
    return ShapeKeys(keys.names, binding.vertices[used], moved[:, binding.nodes[used]])


def wrap(binding: Binding, measured: Mask, other: Floats) -> ShapeKeys:
    """One key that gives the bound mesh the shape of `other` (v, 3), a head of the same model.

    `measured` (v,) marks where the mesh's own head lies on it. There the mesh lands exactly on
    the other head; elsewhere it keeps its distance. The body, and the seam to it, stay.
    """
    motions = (other - binding.head)[None].astype(np.float32)
    drop = skeleton_of(binding.model).landmark("chin", binding.head)[1] - binding.rest[:, 1]
    on_head = fade(drop, *_NECK) * ~binding.beyond

    exact = binding.spots.on(measured[:, None].astype(float))[:, 0]
    for name, opening in binding.openings.items():
        margin = FEATURES[name].margin
        exact[opening.vertices] *= fade(opening.off_rim, margin, margin / 3)
    landing = _on_smooth_surface(binding.spots, other, binding.normals)
    misses = landing - binding.rest - binding.spots.on(motions[0])
    moved = binding.skin_motion(motions, on_head == 0, misses * exact[:, None])
    moved[0] *= on_head[:, None]

    for name, opening in binding.openings.items():
        theirs = skeleton_of(binding.model).openings[name]
        shut = np.nan_to_num(theirs.gaps(other[theirs.vertices])).max() < SHUT
        start = binding.rest[opening.vertices]
        least = np.fmin(opening.gaps(start), 0) - SHUT
        posed = opening.limited(start + moved[0, opening.vertices], least, 0.0 if shut else np.inf)
        moved[0, opening.vertices] = posed - start
    binding.add_other_parts(moved, motions, scaling=True)
    return ShapeKeys(("wrap",), binding.vertices, moved[:, binding.nodes])


def _on_smooth_surface(spots: SurfacePoints, vertices: Floats, normals: Floats) -> Floats:
    """The spots, lifted off their flat triangles (Phong tessellation), so that no facets show."""
    flat, normals = spots.on(vertices), normals[spots.corners]
    sag = dots(vertices[spots.corners] - flat[:, None], normals)
    lifted: Floats = flat + 0.5 * np.einsum("nc,ncd->nd", spots.weights * sag, normals)
    return lifted
