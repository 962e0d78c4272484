"""Putting the starter together."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from headfit.core.arrays import Floats, Ints
from headfit.core.model.arkit import ARKIT_NAMES
from headfit.core.model.assembly import RawModel, assemble
from headfit.core.model.morphable import MorphableModel
from headfit.formats.models.model_file import CoarseBases, refined

from . import eyes, population
from .expressions import Expressions
from .points import multi_pie_spots
from .riders import Rider
from .source import Source
from .subdivision import subdivide_uvs
from .teeth import row_of_teeth

MODES = 180
_EYE_CENTRES = np.array([0, 0, 66])
_INCISORS_FROM_LIPS = (0, 2.5, 6.5)
_OFF_FACE_WEIGHT = 0.06
_PRECISION_MM = 1 / 256  # coarser numbers compress better


@dataclass(frozen=True, eq=False)
class Starter:
    model: MorphableModel
    coarse: CoarseBases


def build_starter(source: Source) -> Starter:
    mean, modes = _identity(source)
    riders = _riders(source, mean)
    balls = {side: riders[f"eye_{side}"] for side in source.cage.eyes}
    for side, opening in source.cage.eyes.items():
        mean[source.outer] += eyes.clear_of(balls[side], mean[source.outer])
        mean[opening.socket] = eyes.tucked_into(balls[side], mean[opening.socket])
    mean[source.tongue] = mean[source.tongue] * [0.85, 1, 1] + population.TONGUE_SHIFT
    shapes = np.array(list(map(Expressions(source, mean, balls).shape, ARKIT_NAMES)))
    refinement = sparse.block_diag([source.subdivision, *(r.weights for r in riders.values())])
    coarse = CoarseBases(
        _on_controls(source, mean, riders, modes, expressions=False),
        _on_controls(source, mean, riders, shapes, expressions=True),
        sparse.csr_array(refinement).astype(np.float32),
    )
    raw = _raw_model(source, source.smooth(mean), riders, coarse)
    skin_triangles = raw.triangles[raw.parts["skin"][raw.triangles[:, 0]]]
    spots = multi_pie_spots(source.smooth(source.base), skin_triangles)
    return Starter(assemble(raw, spots, "starter"), coarse)


def _identity(source: Source) -> tuple[Floats, Floats]:
    """The mean, close to the head frame, and the modes."""
    weights = source.face_weights
    mean, macro = population.macro_population(source.base, source.target, weights)
    blur = source.blur(mean)
    soft = cache(lambda name: population.softened(name, source.target(name), blur))
    for slider, amount in population.MEAN_SLIDERS.items():
        for name in population.both_sides(slider, source.names):
            mean += amount * soft(name)
    sliders = population.slider_factors(source.names, soft)
    centre = np.average(mean, axis=0, weights=weights)
    causes = {
        "macro": population.without_pose_and_size(macro, mean, weights),
        **sliders,
    }
    spokes = mean - centre - [0, 5, -65]
    calmer = [population.with_less_sliding(name, own, spokes) for name, own in causes.items()]
    relief = population.relief_factors(mean, source.soft_normals(mean), weights)
    factors = np.concatenate([population.neck_factors(mean, centre), relief, *calmer])
    mean, factors = mean @ population.POSTURE, factors @ population.POSTURE
    mean -= mean[source.eyes].mean(axis=0) - _EYE_CENTRES
    seal = source.lip_seal(mean)
    factors = population.without_pose_and_size(seal.kept_shut(factors), mean, weights)
    # Area alone would neglect lids and lips, whose fine mesh marks where detail matters.
    importance = (weights / np.maximum(source.areas, 1e-9) + _OFF_FACE_WEIGHT) * source.areas**0.5
    return seal.shut(mean), population.principal_modes(factors, importance, MODES)


def _riders(source: Source, mean: Floats) -> dict[str, Rider]:
    riders = {
        f"eye_{side}": eyes.eyeball(
            side, mean[opening.margin], mean[source.stand_ins[f"eye_{side}"]]
        )
        for side, opening in source.cage.eyes.items()
    }
    seam = mean[source.cage.lip_seam]
    incisors = seam[abs(seam[:, 0]) < 1].mean(axis=0) - _INCISORS_FROM_LIPS
    return riders | {f"teeth_{row}": row_of_teeth(row, incisors) for row in ("upper", "lower")}


def _on_controls(
    source: Source, mean: Floats, riders: dict[str, Rider], offsets: Floats, *, expressions: bool
) -> Floats:
    """Offsets (k, n, 3) of the source, as offsets of the cage and of the riders' handles."""
    columns = [offsets[:, : len(source.cage.vertices)]]
    for name, rider in riders.items():
        if name.startswith("eye") and not expressions:
            leaders = source.cage.eyes[name.removeprefix("eye_")].margin
            follow = eyes.following_lids(rider, mean[leaders])
        else:
            leaders = source.stand_ins[name]
            follow = rider.following(mean[leaders])
        columns.append((offsets[:, leaders].reshape(len(offsets), -1) @ follow.T).reshape(-1, 4, 3))
    rounded = np.round(np.concatenate(columns, axis=1) / _PRECISION_MM) * _PRECISION_MM
    return (rounded + 0).astype(np.float16)  # adding zero clears the sign of -0


def _raw_model(
    source: Source, skin: Floats, riders: dict[str, Rider], coarse: CoarseBases
) -> RawModel:
    vertices: list[Floats] = [skin]
    quads: list[Ints] = [source.quads]
    uvs = [subdivide_uvs(source.cage.uvs, source.cage.uv_quads)]
    owners = np.full(len(skin), "tongue", object)
    owners[source.quads[: 4 * source.cage.skin_quads]] = "skin"
    for name, rider in riders.items():
        vertices.append(rider.origin + rider.vertices)
        quads.append(rider.quads + len(owners))
        uvs.append(rider.uvs)
        owners = np.r_[owners, np.full(len(rider.vertices), name, object)]
    corners = np.concatenate(quads).ravel()
    return RawModel(
        source="MakeHuman's base mesh and targets; made by artists, not learned from scans",
        licence="CC0",
        mean=np.round(np.vstack(vertices), 3),
        identity=refined(coarse.identity, coarse.refinement),
        expression=refined(coarse.expression, coarse.refinement),
        expression_names=ARKIT_NAMES,
        polygon_sizes=np.full(len(corners) // 4, 4),
        polygon_corners=corners,
        uvs=np.concatenate(uvs).reshape(-1, 2),
        parts={name: owners == name for name in ("skin", "tongue", *riders)},
    )
