"""Training a model's landmark models on simulated scans of its own people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..geometry.similarity import Similarity, fit_similarity
from ..model.morphable import MorphableModel
from ..sampling import Sampler, Samples
from ..simulation.shapes import Rng, random_field
from ..simulation.simulator import Recipe, Simulator
from ..target import prepare_target
from .localiser import Example, Localiser
from .names import MULTI_PIE_NAMES
from .range_map import interpolated, range_map, unrolled
from .regression import Regressor
from .relief import FACE_EXTENT, Relief

SCANS = 200
_PAPER_SCANS = 400
_VARIANTS = 4  # of each scan, for the regressor
_ANCHORS = [8, 30, 36, 45, 48, 54]
_TWINS = [
    MULTI_PIE_NAMES.index(
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
    )
    for name in MULTI_PIE_NAMES
]


@dataclass(frozen=True, eq=False)
class LandmarkModels:
    """What is learned for one morphable model: the paper's localisers by set, and the regressor."""

    localisers: Mapping[str, Localiser]
    regressor: Regressor


def train_landmark_models(
    model: MorphableModel, progress: Callable[[float], None] = lambda _: None, scans: int = SCANS
) -> LandmarkModels:
    """Deterministic. `progress` is given the share done, and may raise to stop the work."""
    simulator, rng = Simulator(model), np.random.default_rng(0)
    anchors = model.spots(MULTI_PIE_NAMES).on(model.mean)[_ANCHORS]
    examples: dict[str, list[Example]] = {name: [] for name in model.landmark_sets}
    variants = []
    for seed in range(scans):
        progress(0.9 * seed / scans)
        props = None if seed % 4 == 0 else ()
        made = simulator.scan(seed, Recipe(props=props, spread=1.1, varied_eyes=True, posed=False))
        frame = _as_found(made.landmarks, anchors, 1.5, rng)
        target = prepare_target(Sampler(made.scan), frame.inverse())
        if seed < _PAPER_SCANS:
            surface = range_map(target)
            for name, group in model.landmark_sets.items():
                points = frame.apply(group.spots.on(made.vertices))
                examples[name].append(Example.of(surface, points))
        face = target[(target.points[:, 2] > 15) & (np.abs(target.points[:, 1] + 30) < 110)]
        variants += [
            _variant(face, frame.apply(made.landmarks), anchors, rng, mirrored=turn % 2 == 1)
            for turn in range(_VARIANTS)
        ]
    reliefs, truths = zip(*variants, strict=True)
    localisers = {
        name: Localiser.learn(group.names, examples[name])
        for name, group in model.landmark_sets.items()
    }
    return LandmarkModels(localisers, Regressor.learn(reliefs, np.array(truths)))


def _as_found(landmarks: Floats, anchors: Floats, error: float, rng: Rng) -> Similarity:
    """The map to a head frame that is off by about `error` mm, as the face finder's is."""
    guessed = anchors + rng.normal(0, error, anchors.shape) + rng.normal(0, error / 2, 3)
    return fit_similarity(landmarks[_ANCHORS], guessed)


def _variant(
    face: Samples, landmarks: Floats, anchors: Floats, rng: Rng, *, mirrored: bool
) -> tuple[Relief, Floats]:
    """The relief and true places of a warped, lumpier copy: real faces stray from every model."""
    count = len(landmarks)
    points, normals = np.vstack([landmarks, face.points]).astype(np.float32), face.normals
    points += 1.8 * random_field(points, 25, rng, 3) + 0.75 * random_field(points, 10, rng, 3)
    if mirrored:
        flip = np.array([-1, 1, 1], np.float32)
        points, normals = points * flip, normals * flip
        points[:count] = points[_TWINS]
    points = _as_found(points, anchors, 3, rng).apply(points).astype(np.float32)
    surface = range_map(Samples(points[count:], normals, face.areas), FACE_EXTENT)
    lumps = ndimage.gaussian_filter(rng.standard_normal(surface.radius.shape, np.float32), 4)
    lumps *= rng.uniform(0, 1.2) / lumps.std()
    places = unrolled(points[:count])
    places[:, 2] += interpolated(lumps, places[:, :2] - surface.corner)
    return Relief.of(replace(surface, radius=surface.radius + lumps)), places
