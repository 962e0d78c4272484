"""Where, away from the face, the scan shows skin rather than hair, a hat or a collar."""

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats, Mask, ramp
from ..geometry.mesh import dots, unit_vectors, vertex_normals
from ..geometry.points import neighbours, quick_tree
from ..scan.target import Target
from .solver import State
from .space import ShapeSpace

_NEIGHBOURHOOD = 16.0
_EAR_ZONE = 34.0
# Each pair runs from skin to what occludes it.
_PARALLEL_SKIN = (0.975, 0.945)  # the mean cosine between the normals of head and scan
_PARALLEL_EAR = (0.74, 0.64)
_GAP = (4.0, 7.0)  # mm
_BALD = (0.7, 0.5)  # the share of the scalp that looks like skin
_CLEAR_EAR = (0.55, 0.35)  # the share of an ear that has the scan near it
_NEAR_EAR = 10.0


class Occlusion:
    """Skin runs close and parallel to a fitted head over a wide patch. What covers it does not.

    Each skin mask is (v,), from 0 where a vertex is occluded to 1 where the scan shows its skin.
    prior_mask: the mask before any fit, which leaves out the scalp and the ears.
    """

    def __init__(self, space: ShapeSpace) -> None:
        self._space = space
        model, anatomy = space.model, space.anatomy
        probes = self._probes = anatomy.probes[anatomy.from_features[anatomy.probes] > 35]
        places = model.mean[probes]
        self._ears, self._scalp = model.regions["ears"][probes], model.regions["scalp"][probes]
        widths = np.float32(_NEIGHBOURHOOD) * (1 + 2 * self._ears.astype(np.float32))
        closeness = np.exp(-np.minimum(cdist(places, places, "sqeuclidean") / widths**2, 30))
        self._near = closeness * (self._ears[:, None] == self._ears)
        self._of_vertices = neighbours(quick_tree(places), model.mean, 3, eps=0.5)[1]
        self._not_scalp = ~model.regions["scalp"]
        by_ears = anatomy.from_ears < _EAR_ZONE
        inland = ramp(anatomy.from_ears, _EAR_ZONE, _EAR_ZONE - 12)
        self._on_face = ramp(anatomy.from_face, 0, 6) * inland * self._not_scalp
        self._ear_zones = [by_ears & (side * model.mean[:, 0] > 0) for side in (-1, 1)]
        self.prior_mask = (self._not_scalp & ~by_ears).astype(np.float32)

    def first_mask(self, target: Target, state: State) -> Floats:
        """After a fit to the face alone: adds each ear that no long hair hangs over."""
        over, gaps, _ = self._look(target, state)
        return self._not_scalp * self._clear_ears(over, gaps)

    def skin_mask(self, target: Target, state: State) -> Floats:
        """After a fit to all that `first_mask` allows."""
        over, gaps, facing = self._look(target, state)
        counts = self._near @ over + 1e-3
        mean_facing, mean_gaps = (self._near @ (over * x) / counts for x in (facing, gaps))
        smooth = ramp(mean_facing, *_PARALLEL_SKIN) * ramp(mean_gaps, *_GAP)
        skin = np.where(self._ears, ramp(mean_facing, *_PARALLEL_EAR), smooth)
        # One smooth patch of hair looks like skin, so the scalp counts only as a whole.
        scalp = self._scalp & over
        skin[self._scalp] *= ramp(skin[scalp].sum() / (scalp.sum() + 5), *_BALD)
        off_face: Floats = skin[self._of_vertices].mean(axis=1) * self._clear_ears(over, gaps)
        return np.maximum(off_face, self._on_face)

    def _look(self, target: Target, state: State) -> tuple[Mask, Floats, Floats]:
        """For each probe: whether the scan lies over it, how far away, and how parallel."""
        vertices, pose = self._space.vertices(state.coefficients), state.pose
        normals = vertex_normals(vertices, self._space.model.triangles)[self._probes]
        places = pose.apply(vertices[self._probes])
        distances, nearest = neighbours(target.tree, places, 4, eps=0.5)
        scan_normals = unit_vectors(target.normals[nearest].sum(axis=1))
        gaps = np.abs(dots(target.points[nearest[:, 0]] - places, scan_normals))
        return distances[:, 0] < gaps + 2.5, gaps, dots(scan_normals @ pose.rotation, normals)

    def _clear_ears(self, over: Mask, gaps: Floats) -> Floats:
        clear = np.ones(len(self._on_face))
        for zone in self._ear_zones:
            ear = zone[self._probes] & self._ears & over
            clear[zone] = ramp((np.sum(gaps[ear] < _NEAR_EAR) + 3) / (ear.sum() + 3), *_CLEAR_EAR)
        return clear
