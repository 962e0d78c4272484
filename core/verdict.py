"""How far a fitted head can be trusted, and why."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats, Mask
from .errors import NO_FACE
from .fitting.anchors import Anchors
from .fitting.solver import State
from .fitting.space import ShapeSpace
from .geometry.mesh import dots, lengths, vertex_normals
from .geometry.points import quick_tree
from .geometry.similarity import Similarity
from .registration import Verdict
from .scan.target import Target

# Each feature is the skin nearest to these of the 68 points.
_FEATURES = {
    "brows": np.r_[17:27],
    "nose": np.r_[27:36],
    "right eye": np.r_[36:42],
    "left eye": np.r_[42:48],
    "mouth": np.r_[48:68],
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

    measured: (v,) vertices on scanned surface.
    seen: the share of each feature that is measured.
    explained: how near the model comes to the measured face without free deformation, up to 1.
    strain: the root mean square of the identity and smooth coefficients; 1 is ordinary.
    discord: for each feature, how far its landmarks are from where they were sighted.
    """

    measured: Mask
    surface_error: float
    seen: dict[str, float]
    explained: float
    strain: float
    discord: dict[str, float]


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
        self, target: Target, state: State, sighted: Anchors, fitted: Floats, head: Floats
    ) -> Evidence:
        """`fitted` and `head` are (v, 3), before and after the free deformation."""
        space = self._space
        normals = vertex_normals(head, space.model.triangles)
        gaps = np.full(len(head), np.inf)
        gaps[self._outer] = _gaps(target, state.pose, head[self._outer], normals[self._outer])
        measured = np.abs(gaps) < _ON_SURFACE
        areas, gaps = self._face_areas[measured], gaps[measured]
        areas = areas / max(float(areas.sum()), 1e-9)
        before = gaps + dots(head - fitted, normals)[measured]
        sightings = state.pose.inverse().apply(sighted.points)
        discord = lengths(space.anatomy.landmarks.on(head) - sightings)
        return Evidence(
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


def verdict(
    evidence: Evidence, target: Target, *, guided: bool, stylised: bool
) -> tuple[Verdict, str]:
    """A head placed by the user's landmarks is never refused, only marked for checking."""
    # The model can be forced onto a lump, but only under strain; half a face takes none.
    if not guided and target.likeness - min(evidence.strain, 1.6) / 4 < _FACE:
        return "failed", NO_FACE
    if stylised:
        return "check", "The given points do not have human proportions, so the fit is a loose one."
    if target.doubt:
        return "check", target.doubt
    if missing := [part for part, share in evidence.seen.items() if share < _SEEN[part]]:
        parts = ", ".join(missing)
        return "check", f"Hidden, missing or poorly matched, so filled in from the model: {parts}."
    if doubtful := [part for part, gap in evidence.discord.items() if gap > _DISCORD]:
        return "check", f"The surface and the landmarks disagree at: {', '.join(doubtful)}."
    if evidence.explained < _EXPLAINED or evidence.strain > _STRAIN:
        return "check", "This face is far from the shapes that the model knows."
    return "good", "The head follows the scan at the brows, eyes, nose and mouth."
