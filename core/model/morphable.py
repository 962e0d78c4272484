"""The one model type that every source converts into."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import HeadfitError
from ..geometry.mesh import area_normals, fan_triangles, lengths, triangles_within
from ..geometry.surface_points import SurfacePoints
from .landmarks import MULTI_PIE, LandmarkSet

RIGID_PARTS = ("eye_left", "eye_right", "teeth_upper", "teeth_lower")
LOOSE_PARTS = (*RIGID_PARTS, "tongue")
# Every model has all of these; a part that it lacks is an empty mask. Sides are the subject's.
REGIONS = (
    "skin",  # the connected surface, with the linings of mouth, sockets and nostrils
    "exposed",  # what a scanner can see of the neutral head, with the fronts of the eyes
    "face",  # exposed skin from mid-forehead to under the chin, short of the ears
    "scalp",  # where hair grows
    "neck",
    "ears",
    "nose",
    "lip_upper",
    "lip_lower",
    "lid_upper_left",
    "lid_lower_left",
    "lid_upper_right",
    "lid_lower_right",
    "mouth_lining",
    *LOOSE_PARTS,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class MorphableModel:
    """A linear head model in the head frame: millimetres, +Y up, +Z forward, +X the subject's left.

    The origin is about 70 mm behind the midpoint of the outer eye corners.

    content_hash: tells models apart; it covers the mean, both bases and the polygons.
    mean: (v, 3) float32. identity: (k, v, 3) float32, in standard deviations.
    expression: (e, v, 3) float32. Blend shapes from 0 to 1, under ARKit's names where those
        apply, or standard deviations if `signed_expressions`.
    polygon_sizes, polygon_corners: (p,) and (c,), wound so that normals point outwards.
    uvs: (c, 2), one for each corner, or None.
    regions: a (v,) mask for each of REGIONS.
    """

    name: str
    content_hash: str
    source: str
    licence: str
    mean: Floats
    identity: Floats
    expression: Floats
    expression_names: tuple[str, ...]
    signed_expressions: bool
    polygon_sizes: Ints
    polygon_corners: Ints
    uvs: Floats | None
    regions: Mapping[str, Mask]
    landmark_sets: Mapping[str, LandmarkSet]

    @cached_property
    def triangles(self) -> Ints:
        return fan_triangles(self.polygon_sizes, self.polygon_corners)

    @property
    def multi_pie(self) -> SurfacePoints:
        """Where the 68 points sit."""
        return self.landmark_sets[MULTI_PIE].spots

    def triangles_in(self, region: Mask) -> Ints:
        return triangles_within(self.triangles, region)

    @cached_property
    def vertex_areas(self) -> Floats:
        """The surface (v,) that each vertex of the mean head stands for."""
        doubled = lengths(area_normals(self.mean.astype(float), self.triangles))
        return np.bincount(self.triangles.ravel(), doubled.repeat(3), len(self.mean)) / 6

    def shape(self, identity: Floats, expression: Floats | None = None) -> Floats:
        """The vertices (v, 3) for coefficients (k,) and (e,)."""
        vertices = self.mean + np.tensordot(identity.astype(np.float32), self.identity, 1)
        if expression is not None:
            vertices += np.tensordot(expression.astype(np.float32), self.expression, 1)
        return vertices

    def spots(self, names: tuple[str, ...]) -> SurfacePoints:
        """Where the named landmarks sit, whichever set each is from."""
        known = {
            name: (group.spots.corners[row], group.spots.weights[row])
            for group in self.landmark_sets.values()
            for row, name in enumerate(group.names)
        }
        if unknown := [name for name in names if name not in known]:
            raise HeadfitError(
                f"The model {self.name!r} has no landmark named {', '.join(map(repr, unknown))}. "
                "Use the names that Headfit writes in its own landmark files."
            )
        corners = np.array([known[name][0] for name in names], int).reshape(-1, 3)
        return SurfacePoints(corners, np.array([known[name][1] for name in names]).reshape(-1, 3))
