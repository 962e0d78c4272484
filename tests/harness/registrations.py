"""Registrations made straight from a model, with no scan and no fit."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from headfit.core.arrays import fade
from headfit.core.geometry.similarity import Similarity
from headfit.core.model.landmarks import MULTI_PIE, OUTER_EYE_CORNERS, Landmarks
from headfit.core.registration import Registration
from headfit.core.settings import Settings
from headfit.formats.registration_file import write_registration


def pose(seed, scale=1.0):
    rng = np.random.default_rng(seed)
    turn = Rotation.from_rotvec(rng.normal(size=3)).as_matrix()
    return Similarity(turn, scale, scale * rng.normal(0, 200, 3))


def person(model, seed, take=0):
    """Identity coefficients; each `take` of one person differs a little."""
    count = len(model.identity)
    wobble = np.random.default_rng([seed, take]).normal(size=count)
    return np.random.default_rng(seed + 1000).normal(size=count) + 0.2 * wobble


def exact_head(model, identity=None, *, expression=None, deformation=0, unit=None, **fields):
    """A good fit, with all its exposed surface measured. `fields` replace the Registration's."""
    identity = np.zeros(len(model.identity)) if identity is None else np.asarray(identity, float)
    expression = np.zeros(len(model.expression)) if expression is None else expression
    deformation = np.zeros_like(model.mean) + np.float32(deformation)
    vertices = model.shape(identity, expression) + deformation
    to_scan, points = fields.pop("to_scan", Similarity()), model.landmark_sets[MULTI_PIE]
    spots = points.spots.on(to_scan.apply(vertices))
    head = Registration(
        model_name=model.name,
        model_hash=model.content_hash,
        identity=identity,
        expression=expression,
        vertices=vertices,
        deformation=deformation,
        to_scan=to_scan,
        measured=model.regions["exposed"],
        landmarks=Landmarks(points.names, spots, np.ones(len(spots)), np.zeros(len(spots), bool)),
        pins={},
        settings=Settings(unit=unit),
        surface_error=0.0,
    )
    return replace(head, **fields)


def with_unfollowed(head, part):
    """`head`, with its scan 5 mm over the vertices in `part` (v,)."""
    residuals = np.where(part, 5.0, np.where(head.measured, 0, np.nan))
    return replace(head, measured=head.measured & ~part, residuals=residuals)


def advanced_jaws(model):
    """The motion (v, 3) that takes all of the face below the orbits 6 mm forward."""
    _, up, forward = model.mean.T
    eyes = model.multi_pie.on(model.mean)[OUTER_EYE_CORNERS, 1].mean()
    return np.outer(fade(up, eyes - 35, eyes - 14) * fade(forward, 10, -30), [0, 0, 6.0])


def cohort(model, people, takes=1, **fields):
    """Heads named pPERSON_TAKE, each in a pose of its own."""
    return {
        f"p{one}_{take}": exact_head(
            model, person(model, one, take), to_scan=pose([one, take]), **fields
        )
        for one in range(people)
        for take in range(takes)
    }


def write_results(folder, heads):
    for name, head in heads.items():
        write_registration(folder / f"{name}.fit.npz", head)
    return folder
