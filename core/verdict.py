"""How far a fitted head can be trusted, and why."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Mask
from .detection.regression import Detections
from .doubts import Doubt
from .errors import NO_FACE, NoFaceError
from .fitting.search import Face
from .fitting.solver import State
from .fitting.space import ShapeSpace
from .geometry.mesh import dots, lengths, vertex_normals
from .geometry.points import quick_tree
from .geometry.similarity import Similarity
from .model.landmarks import BROWS, EYE_LEFT, EYE_RIGHT, MOUTH, NOSE
from .registration import Mode
from .scan.target import Target

# Each feature is the skin nearest to these of the 68 points.
_FEATURES = {
    "brows": BROWS,
    "nose": NOSE,
    "right eye": EYE_RIGHT,
    "left eye": EYE_LEFT,
    "mouth": MOUTH,
}
_FEATURE_REACH = 14.0
_ON_SURFACE = 1.2
# Limits between right and wrong fits of simulated scans. Lasers often get no return from brows.
_FACE = 0.23
_SEEN = dict.fromkeys(_FEATURES, 0.68) | {"brows": 0.4}
_DISCORD = 5.0
_EXPLAINED = 0.8
_STRAIN = 1.45


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the scan says about a head. Shares are of area, and lengths in the head frame.

    likeness: the search's score for the face.
    measured: (v,) vertices on scanned surface.
    seen: the share of each feature that is measured.
    explained: how near the model comes to the measured face without free deformation, up to 1.
    strain: the root mean square of the identity and smooth coefficients; 1 is ordinary.
    discord: for each feature, how far its landmarks are from where they were detected.
    """

    likeness: float
    measured: Mask
    surface_error: float
    seen: dict[str, float]
    explained: float
    strain: float
    discord: dict[str, float]

    def check_is_a_face(self) -> None:
        """The model can be forced onto a lump, but only under strain; half a face takes none."""
        if self.likeness - min(self.strain, 1.6) / 4 < _FACE:
            raise NoFaceError(NO_FACE)

    def doubts(self, mode: Mode) -> tuple[Doubt, ...]:
        if mode == "stylised":
            return (Doubt("stylised"),)
        missing = tuple(part for part, share in self.seen.items() if share < _SEEN[part])
        at_odds = tuple(part for part, gap in self.discord.items() if gap > _DISCORD)
        unusual = self.explained < _EXPLAINED or self.strain > _STRAIN
        return (
            *[Doubt("unmeasured", missing)] * bool(missing),
            *[Doubt("discord", at_odds)] * bool(at_odds),
            *[Doubt("unusual_shape")] * unusual,
        )


class Judge:
    def __init__(self, space: ShapeSpace) -> None:
        self._space = space
        model, anatomy = space.model, space.anatomy
        self._outer = np.flatnonzero(model.regions["exposed"])
        self._face_areas = anatomy.areas * model.regions["face"]
        owners = np.repeat(np.arange(len(_FEATURES)), [len(part) for part in _FEATURES.values()])
        marks = quick_tree(anatomy.mean_landmarks[np.concatenate(list(_FEATURES.values()))])
        nearest = marks.query(model.mean, distance_upper_bound=_FEATURE_REACH)[1]
        members = np.r_[owners, -1][nearest] == np.arange(len(_FEATURES))[:, None]
        areas = members * anatomy.areas * model.regions["exposed"] * model.regions["skin"]
        self._feature_shares = areas / np.maximum(areas.sum(axis=1, keepdims=True), 1e-9)

    def weigh(
        self, face: Face, state: State, detections: Detections, fitted: Floats, head: Floats
    ) -> Evidence:
        """`fitted` and `head` are (v, 3), before and after the free deformation."""
        space = self._space
        normals = vertex_normals(head, space.model.triangles)
        gaps = np.full(len(head), np.inf)
        gaps[self._outer] = _gaps(face.target, state.pose, head[self._outer], normals[self._outer])
        measured = np.abs(gaps) < _ON_SURFACE
        areas, gaps = self._face_areas[measured], gaps[measured]
        areas = areas / max(float(areas.sum()), 1e-9)
        before = gaps + dots(head - fitted, normals)[measured]
        detected = state.pose.inverse().apply(detections.points)
        discord = lengths(space.anatomy.landmarks.on(head) - detected)
        return Evidence(
            likeness=face.likeness,
            measured=measured,
            surface_error=float(areas @ np.abs(gaps)),
            seen=dict(zip(_FEATURES, (self._feature_shares @ measured).tolist(), strict=True)),
            explained=float(areas @ (1 / (1 + before**2))),
            strain=float(np.sqrt(np.mean(state.coefficients[: space.expression.start] ** 2))),
            discord={name: float(discord[marks].mean()) for name, marks in _FEATURES.items()},
        )


def _gaps(target: Target, pose: Similarity, vertices: Floats, normals: Floats) -> Floats:
    """How far the scan lies outside each vertex; inf where it has no surface facing that way."""
    points = pose.apply(vertices)
    distances, nearest = target.tree.query(points, eps=0.3, distance_upper_bound=6)
    samples = target[np.minimum(nearest, len(target) - 1)]
    over = distances < 0.8 + 1.5 * np.sqrt(samples.areas)
    over &= dots(samples.normals @ pose.rotation, normals) > 0.1
    return np.where(over, dots(samples.points - points, samples.normals) / pose.scale, np.inf)
