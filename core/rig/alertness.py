"""Eyes that are open and look ahead, though the scan squints. All is in the head frame."""

import numpy as np

from ..arrays import Floats
from ..geometry.similarity import fit_similarity
from ..model.morphable import MorphableModel
from .expressions import eyeballs_of
from .openings import BLINKS
from .skeleton import skeleton_of

_ALERT = 0.88  # of the mean head's opening; narrower eyes look asleep on a character


def lids_opened(model: MorphableModel, vertices: Floats, expression: Floats) -> Floats:
    """The offsets (v, 3) that give a head's lids the mean's outline, and at least its height.

    `expression` (e,) is what the head has of the model's shapes.
    """
    of_eyes = np.array([name.startswith("eye") for name in model.expression_names], bool)
    motion = np.tensordot(expression[of_eyes].astype(np.float32), model.expression[of_eyes], 1)
    opened = vertices - motion * model.regions["skin"][:, None]
    skeleton, eyeballs = skeleton_of(model), eyeballs_of(model, vertices)
    for eye in BLINKS:
        lids = skeleton.openings[eye]
        at = lids.vertices
        wanted = lids.gaps(model.mean[at]) * max(skeleton.openness(eye, vertices), 1)
        opened[at] = lids.limited(opened[at], wanted, wanted)
        if eye in eyeballs:
            opened[at] = eyeballs[eye].cleared(opened[at], vertices[at])
    offsets: Floats = opened - vertices
    return offsets


def gaze_ahead(model: MorphableModel, vertices: Floats) -> Floats:
    """The offsets (v, 3) that turn a head's eyeballs as the mean's are.

    A fit turns them to explain the lids, and a cornea beside its iris misplaces the highlight.
    """
    offsets = np.zeros_like(vertices)
    for eye, eyeball in eyeballs_of(model, vertices).items():
        ball = model.regions[eye]
        spokes = vertices[ball] - eyeball.centre
        offsets[ball] = spokes @ fit_similarity(spokes, model.mean[ball]).rotation.T - spokes
    return offsets


def squint(model: MorphableModel, vertices: Floats) -> float:
    """The share of `lids_opened` that makes the head look awake: 0 for most people."""
    openness = np.mean([skeleton_of(model).openness(eye, vertices) for eye in BLINKS])
    return float((_ALERT - openness) / (1 - openness)) if openness < _ALERT else 0.0
