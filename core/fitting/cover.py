"""Where, away from the face, the scan shows skin rather than hair, a hat or a collar."""

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import dots, unit_vectors, vertex_normals
from ..geometry.points import quick_tree
from ..target import Target
from .solver import State
from .space import ShapeSpace

_NEIGHBOURHOOD = 16.0
# The mean cosine between the normals of head and scan, from covered to bare.
_PARALLEL_SKIN = (0.945, 0.975)
_PARALLEL_EAR = (0.64, 0.74)
_OVER_SCALP = (7.0, 4.0)  # mm
_BALD = (0.5, 0.7)  # the share of the scalp that looks bare


class Cover:
    """Skin runs close and parallel to a fitted head over a wide patch. What covers it does not."""

    def __init__(self, space: ShapeSpace) -> None:
        self._space = space
        model, anatomy = space.model, space.anatomy
        self._probes = anatomy.probes[anatomy.from_features[anatomy.probes] > 35]
        places = model.mean[self._probes]
        self._ears = model.regions["ears"][self._probes]
        self._scalp = model.regions["scalp"][self._probes]
        spokes = places[:, None] - places
        widths = _NEIGHBOURHOOD * np.where(self._ears, 3, 1)
        alike = self._ears[:, None] == self._ears
        self._near = alike * np.exp(-np.minimum(dots(spokes, spokes) / widths**2, 30))
        self._of_vertices = quick_tree(places).query(model.mean, [1, 2, 3], eps=0.5)[1]
        self._on_face = np.clip(1 - anatomy.from_face / 6, 0, 1) * ~model.regions["scalp"]

    def bare(self, target: Target, state: State, vertices: Floats) -> Floats:
        """For each of the head's `vertices` (v, 3): from 0 where covered to 1 where bare."""
        pose = state.pose
        normals = vertex_normals(vertices, self._space.model.triangles)[self._probes]
        places = pose.apply(vertices[self._probes])
        distances, nearest = target.tree.query(places, 4, eps=0.5)
        scan_normals = unit_vectors(target.normals[nearest].sum(axis=1))
        gaps = dots(target.points[nearest[:, 0]] - places, scan_normals)
        over = distances[:, 0] < np.abs(gaps) + 2.5
        facing = dots(scan_normals @ pose.rotation, normals)
        counts, facing, gaps = (self._near @ (over * x) for x in (1, facing, np.abs(gaps)))
        facing, gaps = facing / (counts + 1e-3), gaps / (counts + 1e-3)
        skin = _between(facing, _PARALLEL_SKIN) * _between(gaps, _OVER_SCALP)
        bare = np.where(self._ears, _between(facing, _PARALLEL_EAR), skin)
        # One smooth patch of hair looks like skin, so the scalp counts only as a whole.
        scalp = self._scalp & over
        bare[self._scalp] *= _between(bare[scalp].sum() / (scalp.sum() + 5), _BALD)
        return np.maximum(bare[self._of_vertices].mean(axis=1), self._on_face)


def _between(values: Floats, ends: tuple[float, float]) -> Floats:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)
