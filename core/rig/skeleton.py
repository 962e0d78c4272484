"""What rigging needs to know about a model, worked out once."""

from functools import cached_property, lru_cache

import numpy as np

from ..arrays import Floats, Ints, fade
from ..geometry.graph import EdgeGraph
from ..geometry.mesh import lengths
from ..model.fissures import FISSURES
from ..model.morphable import MorphableModel
from .openings import FEATURES, Opening, find_opening

_THROAT = (40.0, 65.0)  # mm below the chin by which expressions die out: the least and the most
_COLLAR = 10.0  # mm at the foot of the model's neck that stay still
_STILL = 0.02  # mm
_PART_SAMPLES = 200
_INCISORS = 7.0  # mm from the midline, and from the front of the arch


class Skeleton:
    def __init__(self, model: MorphableModel) -> None:
        self.model = model
        self.graph = EdgeGraph(model.mean, model.triangles)

    def landmark(self, name: str, vertices: Floats) -> Floats:
        point: Floats = self.model.spots((name,)).on(vertices)[0]
        return point

    @cached_property
    def openings(self) -> dict[str, Opening]:
        regions, landmarks = self.model.regions, self.model.multi_pie.on(self.model.mean)
        return {
            name: find_opening(
                self.graph,
                FEATURES[name],
                landmarks[fissure.margins],
                regions[fissure.upper] & regions["skin"],
                regions[fissure.lower] & regions["skin"],
            )
            for name, fissure in FISSURES.items()
        }

    def openness(self, eye: str, vertices: Floats) -> float:
        """The widest gap between a head's lids, as a share of the mean head's."""
        lids = self.openings[eye]
        own, usual = (
            float(np.nan_to_num(lids.gaps(each[lids.vertices])).max())
            for each in (vertices, self.model.mean)
        )
        return own / usual if usual > 0 else 1.0

    @cached_property
    def designed_gaps(self) -> dict[str, Floats]:
        """For each feature, its gaps (e, columns) in the model's own expressions."""
        mean, expression = self.model.mean, self.model.expression
        return {
            name: np.array([opening.gaps(posed) for posed in mean[at] + expression[:, at]])
            for name, opening in self.openings.items()
            for at in [opening.vertices]
        }

    @cached_property
    def mobility(self) -> Floats:
        return self.mobility_at(self.model.mean, self.model.mean)

    def mobility_at(self, points: Floats, head: Floats) -> Floats:
        """1 for `points` (n, 3) on the head, falling to exactly 0 down its neck."""
        chin = self.landmark("chin", head)[1]
        neck = self.landmark("chin", self.model.mean)[1] - self.model.mean[:, 1].min()
        end = float(np.clip(neck - _COLLAR, *_THROAT))
        return fade(chin - points[:, 1], 0.0, end).astype(np.float32)

    @cached_property
    def moving(self) -> Ints:
        """The vertices that any expression moves."""
        travel = np.abs(self.model.expression).max(axis=(0, 2), initial=0) * self.mobility
        return np.flatnonzero(travel > _STILL)

    @cached_property
    def incisors(self) -> tuple[Ints, Ints]:
        """The vertices of the upper and of the lower front teeth, if the model has any."""
        across, _, depth = self.model.mean.T
        rows = (self.model.regions[f"teeth_{jaw}"] for jaw in ("upper", "lower"))
        middles = [row & (np.abs(across) < _INCISORS) for row in rows]
        upper, lower = (
            np.flatnonzero(row & (depth > depth[row].max(initial=-np.inf) - _INCISORS))
            for row in middles
        )
        return upper, lower

    def markers(self, part: str) -> Ints:
        """Some vertices that move as one of RIGID_PARTS does, even if the model lacks it."""
        vertices = np.flatnonzero(self.model.regions[part])
        if not len(vertices):
            bone = self.landmark("chin" if part == "teeth_lower" else "nose_root", self.model.mean)
            vertices = np.argsort(lengths(self.model.mean - bone))[:30]
        return vertices[:: len(vertices) // _PART_SAMPLES + 1]


@lru_cache(maxsize=2)
def skeleton_of(model: MorphableModel) -> Skeleton:
    return Skeleton(model)
