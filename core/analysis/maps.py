"""Signed distances over a head: to another head, to its scan, and to its own mirror image."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..arrays import Floats, Mask
from ..errors import HeadfitError
from ..geometry.closest import ClosestPoints
from ..geometry.mesh import dots, lengths, triangles_touching, vertex_normals
from ..geometry.similarity import Similarity, fit_similarity
from ..geometry.surface_points import SurfacePoints
from ..model.morphable import MorphableModel
from ..registration import Registration
from ..scan import Scan
from ..scan.distance import offsets_from
from .heads import check_model, lies_on, real_scale, region_mask, size_label

_REACH = 25.0  # mm: scan surface further from the head than this is not mapped
_SMALLEST_HOLE = 6.0  # mm, in a point cloud
_MESH_SLACK = 0.3  # mm by which the nearest spot of a mesh may lie to the side
_MIRROR = np.array([-1.0, 1.0, 1.0])
_ALIGNMENT_ROUNDS = 8
_ENOUGH = 20  # vertices to align on


@dataclass(frozen=True, eq=False)
class DistanceMap:
    """`values` (v,) in mm: positive where the head stands out, NaN where nothing was scanned.

    `face` (v,) is what the mean and the legend go by, as hair and neck would swamp them.
    """

    values: Floats
    face: Mask
    real_size: bool

    def __post_init__(self) -> None:
        if np.isnan(self.values[self.face]).all():
            raise HeadfitError(
                "No part of the face lies near the scan. Choose the scan it was registered to."
            )

    @property
    def unit(self) -> str:
        return size_label(self.real_size)

    @property
    def mean(self) -> float:
        """The mean absolute distance over the face."""
        return float(np.nanmean(np.abs(self.values[self.face])))

    @property
    def limit(self) -> float:
        """A round distance that covers 95% of the face, for the ends of its legend."""
        reach = max(float(np.nanquantile(np.abs(self.values[self.face]), 0.95)), 0.1)
        steps = np.array([1, 2, 3, 5, 10]) * 10 ** np.floor(np.log10(reach))
        return float(steps[steps >= reach - 1e-9][0])


def head_to_head(
    head: Registration, other: Registration, model: MorphableModel, *, region: str = "head"
) -> DistanceMap:
    """How far `head` stands out from `other`, along its normals, once their faces are aligned.

    A difference in size shows only if both units are known; otherwise it is aligned away.
    """
    check_model("the first head", head, model)
    check_model("the second head", other, model)
    scales = real_scale(head), real_scale(other)
    real_size = bool(np.isfinite(scales).all())
    own, theirs = scales if real_size else (1.0, 1.0)
    shared = head.measured & other.measured & region_mask(model, region)
    values = _relief(own * head.vertices, theirs * other.vertices, shared, model, not real_size)
    return DistanceMap(values, model.regions["face"], real_size)


def asymmetry(head: Registration, model: MorphableModel, *, region: str = "head") -> DistanceMap:
    """How far each spot stands out from the same spot on the other side of the head."""
    check_model("the head", head, model)
    opposite = _opposite_spots(model)
    shared = head.measured & lies_on(opposite, head.measured) & region_mask(model, region)
    mirrored = opposite.on(head.vertices) * _MIRROR
    return _sized(_relief(head.vertices, mirrored, shared, model, False), head, model)


def head_to_scan(
    head: Registration, scan: Scan, model: MorphableModel, *, region: str = "head"
) -> DistanceMap:
    """How far `head` stands out from the nearest surface of `scan`, where there is any."""
    check_model("the head", head, model)
    shown = region_mask(model, region)
    vertices = head.vertices[shown].astype(float)
    normals = vertex_normals(head.vertices, model.triangles)[shown]
    offsets = offsets_from(
        replace(scan, points=head.to_scan.inverse().apply(scan.points)), vertices, _REACH
    )
    heights = dots(offsets.vectors, normals)
    spacing = float(np.median(offsets.spans))
    # The nearest spot of a hole's rim lies to the side, not above or below.
    aside = lengths(offsets.vectors - heights[:, None] * normals)
    facing = aside <= (spacing or _MESH_SLACK) + np.abs(heights)
    facing &= offsets.spans <= max(3 * spacing, _SMALLEST_HOLE)
    values = np.full(len(shown), np.nan)
    values[shown] = np.where(facing & (np.abs(heights) < _REACH), heights, np.nan)
    return _sized(values, head, model)


def _sized(values: Floats, head: Registration, model: MorphableModel) -> DistanceMap:
    known = head.settings.unit is not None
    return DistanceMap(values * real_scale(head) if known else values, model.regions["face"], known)


def _relief(
    vertices: Floats, other: Floats, shared: Mask, model: MorphableModel, scaling: bool
) -> Floats:
    face = shared & model.regions["face"]
    if np.count_nonzero(face) < _ENOUGH:
        raise HeadfitError(
            "The two sides of the comparison have no scanned part of the face in common. "
            "Use scans that show more of the face."
        )
    aligned = _alignment(other[face], vertices[face], model.vertex_areas[face], scaling).apply(
        other
    )
    heights = dots(vertices - aligned, vertex_normals(vertices, model.triangles))
    return np.where(shared, heights, np.nan)


def _alignment(source: Floats, target: Floats, areas: Floats, scaling: bool) -> Similarity:
    """Favours the parts that agree; least squares would smear a local change over the face."""
    weights = areas
    for _ in range(_ALIGNMENT_ROUNDS):
        alignment = fit_similarity(source, target, weights, scaling=scaling)
        gaps = lengths(alignment.apply(source) - target)
        weights = areas / (gaps**2 + (np.median(gaps) / 2) ** 2 + 1e-6)
    return alignment


@lru_cache(maxsize=1)
def _opposite_spots(model: MorphableModel) -> SurfacePoints:
    """Each vertex's twin on the mean head, which need not be exactly symmetric."""
    mean, face = model.mean.astype(float), model.regions["face"]
    exposed = triangles_touching(model.triangles, model.regions["exposed"])
    surface, mirrored = ClosestPoints(mean, exposed), mean * _MIRROR
    for _ in range(2):
        reached = surface.query(mirrored[face])[0].on(mean)
        mirrored = fit_similarity(mirrored[face], reached, scaling=False).apply(mirrored)
    return surface.query(mirrored)[0]
