"""From the bare arrays of any source to a complete model."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import HeadfitError
from ..geometry.mesh import fan_triangles
from ..geometry.similarity import Similarity
from ..geometry.surface_points import SurfacePoints
from .landmarks import (
    MULTI_PIE,
    OUTER_EYE_CORNERS,
)
from .morphable import MorphableModel

MAX_VERTICES = 250_000
MAX_MODES = 1_000
MAX_OFFSETS = 80_000_000  # vertices times shapes
EYES_FROM_ORIGIN = np.array([0, 0, 70.0])


@dataclass(frozen=True, eq=False, kw_only=True)
class RawModel:
    """A model as its source gives it. The fields are those of MorphableModel, in any frame.

    `parts` holds the regions that the source knows: ears, or skin, eyes, teeth and tongue.
    """

    source: str
    licence: str
    mean: Floats
    identity: Floats
    expression: Floats
    expression_names: tuple[str, ...]
    signed_expressions: bool = False
    polygon_sizes: Ints
    polygon_corners: Ints
    uvs: Floats | None = None
    parts: Mapping[str, Mask] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_size(len(self.mean), len(self.identity) + len(self.expression))
        try:
            _check_arrays(self)
        except ValueError as error:
            raise HeadfitError(f"The model cannot be used: {error}. Export it again.") from error

    @property
    def triangles(self) -> Ints:
        return fan_triangles(self.polygon_sizes, self.polygon_corners)

    def moved(self, move: Similarity) -> "RawModel":
        linear = (move.scale * move.rotation.T).astype(np.float32)
        identity, expression = self.identity @ linear, self.expression @ linear
        return replace(self, mean=move.apply(self.mean), identity=identity, expression=expression)


def check_size(vertices: int, shapes: int) -> None:
    if vertices > MAX_VERTICES or shapes > MAX_MODES or vertices * shapes > MAX_OFFSETS:
        raise HeadfitError(
            f"The model is over the limit of {MAX_VERTICES:,} vertices, {MAX_MODES:,} shapes, or "
            f"{MAX_OFFSETS:,} vertices in all shapes together. Reduce it first."
        )


def assemble(raw: RawModel, multi_pie: SurfacePoints, name: str) -> MorphableModel:
    """Complete an upright model in millimetres, facing +Z, given its 68 points."""
    from .conventions import landmark_sets
    from .neutral_head import NeutralHead
    from .regions import find_regions

    origin = multi_pie.on(raw.mean)[OUTER_EYE_CORNERS].mean(axis=0) - EYES_FROM_ORIGIN
    mean = (raw.mean - origin.round(2)).astype(np.float32)
    head = NeutralHead(mean.astype(float), raw.triangles, multi_pie, raw.parts)
    regions = find_regions(head)
    identity, expression = (np.asarray(b, np.float32, "C") for b in (raw.identity, raw.expression))
    sizes, corners = raw.polygon_sizes.astype(np.int32), raw.polygon_corners.astype(np.int32)
    return MorphableModel(
        name=name,
        content_hash=content_hash(mean, identity, expression, sizes, corners),
        source=raw.source,
        licence=raw.licence,
        mean=mean,
        identity=identity,
        expression=expression,
        expression_names=raw.expression_names,
        signed_expressions=raw.signed_expressions,
        polygon_sizes=sizes,
        polygon_corners=corners,
        uvs=None if raw.uvs is None else raw.uvs.astype(np.float32),
        regions=regions,
        landmark_sets=landmark_sets(head, regions),
    )


def with_current_landmarks(model: MorphableModel) -> MorphableModel:
    """A model of an earlier release, with its points placed as they now are."""
    from .conventions import landmark_sets
    from .neutral_head import NeutralHead

    head = NeutralHead(model.mean.astype(float), model.triangles, model.multi_pie, model.regions)
    return replace(model, landmark_sets=landmark_sets(head, model.regions))


def content_hash(mean: Floats, identity: Floats, expression: Floats, *polygons: Ints) -> str:
    """Computed once and stored with the model, so that it cannot vary by platform."""
    digest = hashlib.sha256()
    numbers = [np.ascontiguousarray(array, "<f4") for array in (mean, identity, expression)]
    for array in (*numbers, *(np.ascontiguousarray(array, "<i4") for array in polygons)):
        digest.update(str(array.shape).encode())
        digest.update(array.ravel().data)
    return digest.hexdigest()


def check_model(model: MorphableModel) -> None:
    """Raise ValueError unless the model's arrays agree with one another."""
    _check_arrays(model)
    for group in model.landmark_sets.values():
        corners, weights = group.spots.corners, group.spots.weights
        fits = corners.shape == weights.shape == (len(group.names), 3)
        if not (fits and _indexes(corners, len(model.mean)) and np.isfinite(weights).all()):
            raise ValueError("its landmarks do not match its vertices")
    if MULTI_PIE not in model.landmark_sets:
        raise ValueError("it has no landmarks")


def _check_arrays(model: RawModel | MorphableModel) -> None:
    mean, sizes, corners = model.mean, model.polygon_sizes, model.polygon_corners
    if mean.shape[1:] != (3,) or not mean.shape == model.identity.shape[1:]:
        raise ValueError("its identity shapes do not match its vertices")
    if model.expression.shape != (len(model.expression_names), *mean.shape):
        raise ValueError("its expressions do not match its vertices")
    if not all(np.isfinite(array).all() for array in (mean, model.identity, model.expression)):
        raise ValueError("it has NaN or infinite coordinates")
    if not (_indexes(sizes, corners.size + 1) and _indexes(corners, len(mean))):
        raise ValueError("it has no faces, or they refer to vertices that do not exist")
    if sizes.ndim != 1 or sizes.min() < 3 or corners.shape != (sizes.sum(),):
        raise ValueError("its faces are malformed")
    masks = model.parts if isinstance(model, RawModel) else model.regions
    if any(mask.shape != (len(mean),) for mask in masks.values()):
        raise ValueError("its regions do not match its vertices")
    if model.uvs is not None and model.uvs.shape != (len(corners), 2):
        raise ValueError("its UVs do not match its faces")


def _indexes(values: Ints, count: int) -> bool:
    whole = values.dtype.kind in "iu" and values.size > 0
    return bool(whole and values.min() >= 0 and values.max() < count)
