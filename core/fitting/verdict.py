"""How far a fitted head can be trusted, and why."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.mesh import dots, vertex_normals
from ..geometry.points import quick_tree
from ..geometry.similarity import Similarity
from ..registration import Verdict
from ..target import Target
from .space import ShapeSpace

# Each part of the face is the skin nearest to these of the 68 points.
_PARTS = {
    "forehead": np.r_[17:27],
    "nose": np.r_[27:36],
    "right eye": np.r_[36:42],
    "left eye": np.r_[42:48],
    "mouth": np.r_[48:68],
    "right cheek": np.r_[1:6],
    "chin": np.r_[6:11],
    "left cheek": np.r_[11:16],
}
_ON_SURFACE = 1.2


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the scan says about a head. Shares are of area, and lengths in the head frame.

    measured: (v,) vertices on scanned surface.
    seen: the share of each part of the face that is measured.
    explained: the share of the face that the model reaches before any free deformation.
    strain: how far the identity and the smooth modes are from ordinary; 1 is typical.
    """

    measured: Mask
    surface_error: float
    seen: dict[str, float]
    explained: float
    strain: float


class Judge:
    def __init__(self, space: ShapeSpace) -> None:
        self._space = space
        model, anatomy = space.model, space.anatomy
        self._face = np.flatnonzero(model.regions["face"])
        self._outer = np.flatnonzero(model.regions["exposed"])
        marks = np.concatenate(list(_PARTS.values()))
        owners = np.repeat(np.arange(len(_PARTS)), [len(part) for part in _PARTS.values()])
        self._parts = owners[
            quick_tree(anatomy.mean_landmarks[marks]).query(model.mean[self._face])[1]
        ]

    def weigh(
        self, target: Target, pose: Similarity, coefficients: Floats, fitted: Floats, head: Floats
    ) -> Evidence:
        space, face = self._space, self._face
        points = pose.apply(head[self._outer])
        distances, nearest = target.tree.query(points, eps=0.3, distance_upper_bound=6)
        nearest = np.minimum(nearest, len(target) - 1)
        gaps, over = np.zeros(len(head)), np.zeros(len(head), bool)
        normals = np.zeros_like(head)
        normals[self._outer] = target.normals[nearest] @ pose.rotation
        gaps[self._outer] = (
            dots(points - target.points[nearest], target.normals[nearest]) / pose.scale
        )
        over[self._outer] = distances < 0.8 + 1.5 * np.sqrt(target.areas[nearest])
        facing = dots(normals, vertex_normals(head, space.model.triangles))
        measured = over & (np.abs(gaps) < _ON_SURFACE) & (facing > 0.2)
        before = np.abs(gaps - dots(head - fitted, normals))[face]
        areas = space.anatomy.areas[face] * space.anatomy.emphasis[face]
        on_scan = areas * measured[face]
        seen = np.bincount(self._parts, on_scan, len(_PARTS)) / np.maximum(
            np.bincount(self._parts, areas, len(_PARTS)), 1e-9
        )
        total = max(float(on_scan.sum()), 1e-9)
        shape = coefficients[: space.expression.start]
        return Evidence(
            measured=measured,
            surface_error=float(on_scan @ np.abs(gaps[face]) / total),
            seen=dict(zip(_PARTS, seen.tolist(), strict=True)),
            explained=float(on_scan @ (1 / (1 + before**2)) / total),
            strain=float(np.sqrt(np.mean(shape**2))),
        )


def verdict(evidence: Evidence, *, guided: bool, other_faces: bool) -> tuple[Verdict, str]:
    """A head placed by the user's landmarks is never refused, only marked for checking."""
    cover = float(np.mean(list(evidence.seen.values())))
    if not guided and cover * evidence.explained < 0.3:
        return "failed", ""
    if other_faces:
        return (
            "check",
            "The mesh shows more than one face, and one was chosen. Crop or ignore the others.",
        )
    if missing := [part for part, share in evidence.seen.items() if share < 0.5]:
        return (
            "check",
            f"Hidden, missing or poorly matched, so filled in from the model: {', '.join(missing)}. Check the landmarks there.",
        )
    if evidence.explained < 0.7:
        return (
            "check",
            "This face is far from the shapes that the model knows. Check the landmarks.",
        )
    return "good", "The head follows the scan over the whole face."
