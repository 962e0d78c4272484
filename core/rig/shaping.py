"""New shapes from registered heads. Everything is in the head frame."""

import numpy as np

from ..arrays import Floats, fade
from ..geometry.mesh import lengths
from ..geometry.similarity import Similarity, fit_similarity
from ..model.landmarks import MULTI_PIE, Landmarks
from ..model.morphable import MorphableModel
from ..registration import Registration
from ..settings import Settings
from .evident import evident_expression
from .expressions import neutral_vertices
from .skeleton import skeleton_of

_RANDOM_LIMIT = 2.5  # standard deviations
_SEAM = 12.0  # mm over which scanned shape gives way to modelled


def reshaped(
    model: MorphableModel, vertices: Floats, expression: Floats, caricature: float, modes: Floats
) -> Floats:
    """A head (v, 3) moved along the ray from the mean, then along the first identity `modes`.

    `caricature` is 0 at the mean and 1 at the head. `expression` (v, 3) is left as it is.
    """
    count = min(len(modes), len(model.identity))
    sliders = np.tensordot(modes[:count].astype(np.float32), model.identity[:count], 1)
    return vertices + (caricature - 1) * (vertices - expression - model.mean) + sliders


def random_head(model: MorphableModel, seed: int, to_scan: Similarity) -> Registration:
    """A person drawn from the model, as a registration in which nothing was measured."""
    drawn = np.random.default_rng(seed).normal(size=len(model.identity))
    identity = drawn.clip(-_RANDOM_LIMIT, _RANDOM_LIMIT)
    vertices, marks = model.shape(identity), model.landmark_sets[MULTI_PIE]
    points = to_scan.apply(marks.spots.on(vertices))
    return Registration(
        model_name=model.name,
        model_hash=model.content_hash,
        identity=identity,
        expression=np.zeros(len(model.expression)),
        vertices=vertices,
        deformation=np.zeros_like(vertices),
        to_scan=to_scan,
        measured=np.zeros(len(vertices), bool),
        landmarks=Landmarks(marks.names, points, np.ones(len(points)), np.ones(len(points), bool)),
        pins={},
        settings=Settings(),
        notes=("A random head of the model, made from no scan.",),
        surface_error=0.0,
    )


def scanned_expression(
    model: MorphableModel, head: Registration, other: Registration, *, from_neutral: bool
) -> Floats:
    """The offsets (v, 3) that give `head` the expression of `other`, a scan of the same person.

    The two are aligned on the skull. What only one of the scans saw moves as the model's
    expressions say, so that differing guesses about the back of the head stay out of the key.
    """
    skeleton = skeleton_of(model)
    start = neutral_vertices(model, head) if from_neutral else head.vertices
    removed = evident_expression(model, head) if from_neutral else 0
    change = other.expression - (head.expression - removed)
    modelled = np.tensordot(change.astype(np.float32), model.expression, 1)
    both = head.measured & other.measured & model.regions["skin"]

    travel = np.sqrt((model.expression**2).sum(axis=(0, 2)))
    on_skull = (both & model.regions["face"]) / (
        travel + np.median(travel[model.regions["face"]]) / 10 + 1e-6
    )
    weights = on_skull**2 + 1e-12
    for _ in range(5):
        aligned = fit_similarity(other.vertices, start + modelled, weights).apply(other.vertices)
        weights = on_skull**2 / (1 + lengths(aligned - start - modelled) ** 2) + 1e-12

    extra: Floats = aligned - start - modelled
    away = skeleton.graph.distances(both, 2 * _SEAM)
    # Eyes and teeth are far along the surface from everything, and so keep the modelled motion.
    extra = skeleton.graph.fill(extra * both[:, None], both | (away == 2 * _SEAM))
    in_reach = np.zeros(len(start), bool)
    in_reach[skeleton.moving] = True
    extra *= fade(skeleton.graph.distances(in_reach, _SEAM), 0.0, _SEAM)[:, None]
    offsets: Floats = (modelled + extra) * skeleton.mobility[:, None]
    return offsets
