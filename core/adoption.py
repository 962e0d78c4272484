"""Completing a model that has no landmarks, by registering the starter to its mean."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from .arrays import Floats, Ints
from .errors import HeadfitError, NoFaceError
from .geometry.closest import ClosestPoints
from .geometry.mesh import dots, lengths, vertex_normals
from .geometry.similarity import Similarity
from .geometry.surface_points import SurfacePoints
from .model.assembly import EYES_FROM_ORIGIN, RawModel, assemble
from .model.landmarks import OUTER_EYE_CORNERS
from .model.morphable import MorphableModel
from .model.neutral_head import NeutralHead
from .pipeline import Registrar
from .registration import Registration
from .scan import Scan

_SQUARE_WITHIN = 0.1  # radians
_MOST_DOUBLED = 60


def adopt(raw: RawModel, name: str, starter: Registrar, *, in_millimetres: bool) -> MorphableModel:
    """`raw` may have any pose. Unless it is `in_millimetres`, it is scaled to an average head.

    If it has no identity shapes, it takes over the starter's.
    """
    fit = _register(raw, starter)
    to_head = fit.to_scan.inverse()
    squared = to_head.rotation.round()
    if abs(squared - to_head.rotation).max() < _SQUARE_WITHIN:
        to_head = replace(to_head, rotation=squared)  # keeps a symmetric model symmetric
    if in_millimetres:
        to_head = replace(to_head, scale=1.0)
    head = to_head.apply(fit.scan_vertices)
    spots = starter.model.multi_pie
    shift = Similarity(
        translation=EYES_FROM_ORIGIN - spots.on(head)[OUTER_EYE_CORNERS].mean(axis=0)
    )
    raw, head = raw.moved(shift @ to_head), shift.apply(head)
    nearest, _, gaps = ClosestPoints(head, starter.model.triangles).query(raw.mean)
    ears = (starter.model.regions["ears"][nearest.corners].mean(axis=1) > 0.5) & (gaps < 30)
    raw = replace(raw, parts={"ears": ears, **raw.parts})
    if not len(raw.identity):
        raw = replace(raw, identity=nearest.on(starter.model.identity))
    normals = spots.on(vertex_normals(head, starter.model.triangles))
    raw = _wound_outwards(raw, spots.on(head), normals)
    return assemble(raw, _on_skin(raw, spots.on(head), normals), name)


def _register(raw: RawModel, starter: Registrar) -> Registration:
    try:
        return starter.register(Scan(raw.mean, raw.triangles))
    except NoFaceError as error:
        raise HeadfitError(
            "No face was found on the model's neutral shape, so its landmarks cannot be "
            "placed. Use a model of a human head."
        ) from error


def _wound_outwards(raw: RawModel, points: Floats, normals: Floats) -> RawModel:
    nearest = ClosestPoints(raw.mean, raw.triangles).query(points)[0]
    if dots(nearest.on(vertex_normals(raw.mean, raw.triangles)), normals).sum() > 0:
        return raw
    return replace(
        raw,
        polygon_sizes=raw.polygon_sizes[::-1],
        polygon_corners=raw.polygon_corners[::-1],
        uvs=None if raw.uvs is None else raw.uvs[::-1],
    )


def _check_welded(vertices: Floats, skin: Ints) -> None:
    """Fitting would tear a split seam open. A few doubled vertices are lips that touch."""
    used = vertices[np.unique(skin)]
    near = used[lengths(used) < 150]
    doubled = np.count_nonzero(cKDTree(vertices).query(near, [2])[0] < 1e-4)
    if doubled > _MOST_DOUBLED:
        raise HeadfitError(
            f"The head's skin is split along seams ({doubled:,} doubled vertices). "
            "Join it with Mesh > Clean Up > Merge by Distance."
        )


def _on_skin(raw: RawModel, points: Floats, normals: Floats) -> SurfacePoints:
    """The skin's spots nearest to the 68 `points`, on the right side of shut lips."""
    anywhere = ClosestPoints(raw.mean, raw.triangles).query(points)[0]
    skin = NeutralHead(raw.mean, raw.triangles, anywhere, raw.parts).skin_triangles
    _check_welded(raw.mean, skin)
    closest = ClosestPoints(raw.mean, skin)
    own_normals = vertex_normals(raw.mean, skin)
    tries = [closest.query(points - depth * normals, candidates=24)[0] for depth in (0, 0.7, 1.5)]
    costs = [lengths(t.on(raw.mean) - points) - 2 * dots(t.on(own_normals), normals) for t in tries]
    best = np.argmin(costs, axis=0), np.arange(len(points))
    return SurfacePoints(
        np.array([spots.corners for spots in tries])[best],
        np.array([spots.weights for spots in tries])[best],
    )
