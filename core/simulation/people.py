"""Random people and expressions from a morphable model."""

import numpy as np

from ..arrays import Floats
from ..model.fissures import LIDS
from ..model.morphable import MorphableModel
from .shapes import Rng, random_field

# Peak weights of ARKit shapes, named without their side.
EXPRESSIONS: dict[str, dict[str, float]] = {
    "neutral": {},
    "smile": {"mouthSmile": 0.85, "mouthDimple": 0.2, "cheekSquint": 0.5, "eyeSquint": 0.4},
    "laugh": {
        "mouthSmile": 1.0,
        "jawOpen": 0.45,
        "mouthUpperUp": 0.5,
        "mouthLowerDown": 0.2,
        "cheekSquint": 0.7,
    },
    "surprise": {"jawOpen": 0.7, "browInnerUp": 0.9, "browOuterUp": 0.9, "eyeWide": 0.8},
    "blink": {"eyeBlink": 1.0},
    "pucker": {"mouthPucker": 0.9, "mouthFunnel": 0.15},
    "puff": {"cheekPuff": 0.9, "mouthPress": 0.3},
    "frown": {"mouthFrown": 0.7, "browDown": 0.8, "noseSneer": 0.3},
    "talk": {"jawOpen": 0.25, "mouthFunnel": 0.3, "mouthLowerDown": 0.3, "mouthStretch": 0.2},
}
# Correlation width and size, in millimetres, of the shape that the model does not hold.
_EXTRA_SHAPE = ((45, 0.9), (18, 0.5), (8, 0.15))
_FULL_EYE_MM = 3.3  # how far the front of a full eye stands before the margins of its lids
_LID_MARGINS = np.hstack([lids.facing for lids in LIDS.values()])


def expression_weights(model: MorphableModel, name: str, rng: Rng) -> Floats:
    """Coefficients (e,) for one of EXPRESSIONS. A model without ARKit's shapes gets random ones."""
    count = len(model.expression_names)
    if name == "neutral":
        return np.zeros(count)
    if model.signed_expressions:
        return rng.normal(0, 0.8, count)
    stems = [shape.removesuffix("Left").removesuffix("Right") for shape in model.expression_names]
    peaks = np.array([EXPRESSIONS[name].get(stem, 0.0) for stem in stems])
    if not peaks.any():
        peaks = 0.8 * (rng.random(count) * count < 2)
    strength = rng.uniform(0.85 if name == "blink" else 0.55, 1)
    twitches = rng.exponential(0.025, count) * [stem != "tongueOut" for stem in stems]
    weights: Floats = peaks * strength * rng.normal(1, 0.05, count) + twitches
    return np.clip(weights, 0, 1)


def individual(
    model: MorphableModel, identity: Floats, expression: Floats, oddness: float, rng: Rng
) -> Floats:
    """Vertices (v, 3) of a head that strays from the model by about `oddness` mm on each axis.

    The extra shape is a warp of space, so that eyes and teeth stay where they belong.
    """
    head = model.shape(identity, expression)
    for width, size in _EXTRA_SHAPE:
        head += oddness * size * random_field(model.mean, width, rng, 3)
    return head


def with_lowered_lids(model: MorphableModel, expression: Floats, rng: Rng) -> Floats:
    """The coefficients (e,) with both upper lids a little lower, as many people's rest."""
    blinks = np.array([name.startswith("eyeBlink") for name in model.expression_names], bool)
    return np.where(blinks, np.maximum(expression, rng.uniform(0, 0.35)), expression)


def with_fuller_eyes(model: MorphableModel, head: Floats, rng: Rng) -> Floats:
    """The head (v, 3) with its eyes further forward: artists sink them, and scanners fill them."""
    eyes = model.regions["eye_left"] | model.regions["eye_right"]
    if not eyes.any():
        return head
    margins = model.multi_pie[_LID_MARGINS.ravel()]
    bulge = model.mean[eyes, 2].max() - margins.on(model.mean)[:, 2].mean()
    opening = margins.on(head)[:, 1] @ np.repeat([1, -1], 4) / 4
    openness = np.clip(opening / 3 - 0.6, 0, 1)  # an eye must not come through a shut lid
    moved = head.copy()
    moved[eyes, 2] += openness * rng.uniform(0, max(_FULL_EYE_MM - bulge, 0))
    return moved
