"""Putting the starter together."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from headfit.core.arrays import Floats, Ints
from headfit.core.geometry.mesh import area_normals, lengths
from headfit.core.model.arkit import ARKIT_NAMES
from headfit.core.model.assembly import RawModel, assemble
from headfit.core.model.morphable import MorphableModel
from headfit.formats.models.model_file import CoarseBases, refined

from . import eyes, population
from .cage import Cage, cut_cage
from .makehuman import MakeHuman
from .points import multi_pie_spots
from .riders import Rider
from .subdivision import subdivide, subdivide_uvs
from .teeth import row_of_teeth

MODES = 160
_STAND_INS = {
    "eye_left": "helper-l-eye",
    "eye_right": "helper-r-eye",
    "teeth_upper": "helper-upper-teeth",
    "teeth_lower": "helper-lower-teeth",
}
_OFF_FACE_WEIGHT = 0.06
_PRECISION_MM = 1 / 256  # coarser numbers compress better


class Source:
    """The part of the base mesh that matters: the cage's vertices, then the stand-ins'."""

    def __init__(self, assets: MakeHuman) -> None:
        self.cage: Cage = cut_cage(assets)
        helpers = {
            key: np.unique(assets.groups[group][..., 0]) for key, group in _STAND_INS.items()
        }
        used = np.concatenate([self.cage.vertices, *helpers.values()])
        self.stand_ins = {key: np.flatnonzero(np.isin(used, own)) for key, own in helpers.items()}
        self.base = assets.vertices[used]
        self.names = list(assets.target_files)
        self.target = cache(lambda name: assets.target(name)[used])
        self.subdivision, self.quads = subdivide(self.cage.quads, len(self.cage.vertices))
        self.areas, self.face_weights = self._weights()

    def smooth(self, vertices: Floats) -> Floats:
        return self.subdivision @ vertices[: len(self.cage.vertices)]

    def _weights(self) -> tuple[Floats, Floats]:
        """Each vertex's share of the outer skin's area, and of the face's."""
        quads = self.cage.quads[: self.cage.outer_quads]
        sizes = lengths(area_normals(self.base, quads[:, :3]))
        areas = np.bincount(quads.ravel(), np.repeat(sizes, 4) / 4, len(self.base))
        eye_level = self.base[np.r_[self.stand_ins["eye_left"], self.stand_ins["eye_right"]]]
        reach = lengths(self.base - eye_level.mean(axis=0) - [0, -28, 25])
        return areas, areas * np.clip((100 - reach) / 30, 0, 1)


@dataclass(frozen=True, eq=False)
class Starter:
    model: MorphableModel
    coarse: CoarseBases


def build_starter(source: Source) -> Starter:
    mean, modes = (part @ population.POSTURE for part in _identity(source))
    riders = _riders(source, mean)
    skin = source.smooth(mean)
    for side in ("left", "right"):
        skin += eyes.clear_of(riders[f"eye_{side}"], skin)
    shapes = np.array([source.target(name) for name in ARKIT_NAMES]) @ population.POSTURE
    refinement = sparse.block_diag([source.subdivision, *(r.weights for r in riders.values())])
    coarse = CoarseBases(
        _on_controls(source, mean, riders, modes, expressions=False),
        _on_controls(source, mean, riders, shapes, expressions=True),
        sparse.csr_array(refinement, dtype=np.float32),
    )
    raw = _raw_model(source, skin, riders, coarse)
    skin_triangles = raw.triangles[raw.parts["skin"][raw.triangles[:, 0]]]
    spots = multi_pie_spots(source.smooth(source.base), skin_triangles)
    return Starter(assemble(raw, spots, "starter"), coarse)


def _identity(source: Source) -> tuple[Floats, Floats]:
    weights = source.face_weights
    mean, macro = population.macro_population(source.base, source.target, weights)
    for slider, amount in population.MEAN_SLIDERS.items():
        for name in population.both_sides(slider, source.names):
            mean += amount * source.target(name)
    sliders = population.slider_factors(source.names, source.target)
    neck = population.neck_factors(mean, np.average(mean, axis=0, weights=weights))
    factors = np.concatenate([macro, neck, *sliders.values()])
    factors = population.without_pose_and_size(factors, mean, weights)
    # Area alone would neglect lids and lips, whose fine mesh marks where detail matters.
    importance = (weights / np.maximum(source.areas, 1e-9) + _OFF_FACE_WEIGHT) * source.areas**0.5
    return mean, population.principal_modes(factors, importance, MODES)


def _riders(source: Source, mean: Floats) -> dict[str, Rider]:
    riders = {
        f"eye_{side}": eyes.eyeball(side, mean[margin], mean[source.stand_ins[f"eye_{side}"]])
        for side, margin in source.cage.lid_margins.items()
    }
    upper = mean[source.stand_ins["teeth_upper"]]
    incisors = np.array([0, upper[:, 1].min(), upper[:, 2].max() - 0.5])
    return riders | {f"teeth_{row}": row_of_teeth(row, incisors) for row in ("upper", "lower")}


def _on_controls(
    source: Source, mean: Floats, riders: dict[str, Rider], offsets: Floats, *, expressions: bool
) -> Floats:
    """Offsets (k, n, 3) of the source, as offsets of the cage and of the riders' handles."""
    columns = [offsets[:, : len(source.cage.vertices)]]
    for name, rider in riders.items():
        if name.startswith("eye") and not expressions:
            leaders = source.cage.lid_margins[name.removeprefix("eye_")]
            follow = eyes.following_lids(rider, mean[leaders])
        else:
            leaders = source.stand_ins[name]
            follow = rider.following(mean[leaders], turning=True)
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
