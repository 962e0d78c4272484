"""Which part of a fitted expression is one, and which part is how the person is built.

A fit explains a face with whatever shapes it has: hooded lids with a third of a blink, a high brow
with a raised one, and a protruding jaw with `jawForward`.
"""

import numpy as np

from ..arrays import Floats, Mask, fade
from ..geometry.mesh import lengths
from ..model.landmarks import rows_of
from ..model.morphable import MorphableModel
from ..registration import Registration
from .openings import BLINKS
from .skeleton import skeleton_of

# One scan cannot tell these from a jaw that grew so, or from a palsy.
_OF_BUILD = ("jawForward", "jawLeft", "jawRight", "mouthLeft", "mouthRight")
# Weights at which a shape is surely an expression, and up to which fits of neutral faces use it.
_EVIDENT = {
    "jawOpen": (0.2, 0.12),
    "tongueOut": (0.2, 0.1),
    "mouthSmile": (0.3, 0.17),
    "mouthPucker": (0.45, 0.3),
    "mouthFunnel": (0.45, 0.3),
    "cheekPuff": (0.5, 0.3),
}
_OTHERS = (0.9, 0.75)
_BLINK = (0.6, 0.45)
_ONE_SIDE = 0.6  # what one side alone counts, since a swelling or a scar has one side too
_SHUT_LIDS = (0.3, 0.5)  # of the mean head's opening
_LIPS_MOVED = (6.0, 3.0)  # mm


def of_build(model: MorphableModel) -> Mask:
    """The model's expressions (e,) that are never taken for one."""
    return np.array([name in _OF_BUILD for name in model.expression_names], bool)


def evident_expression(model: MorphableModel, head: Registration) -> Floats:
    """The part (e,) of the head's fitted weights that is an expression: zeros on a neutral face.

    Once the face plainly shows one, the lesser shapes that came with it count too.
    """
    # By the lids themselves, which the deformation may have shut where the weights did not.
    openness = skeleton_of(model).openness
    shut = {eye: _sureness(openness(eye, head.vertices), _SHUT_LIDS) for eye in BLINKS}
    if model.signed_expressions:
        return head.expression * max(_lips_moved(model, head), *shut.values())
    weights = dict(zip(model.expression_names, head.expression.tolist(), strict=True))
    shares = np.full(len(weights), _expressiveness(weights))
    for eye, blink in BLINKS.items():
        side = blink.removeprefix("eyeBlink")
        own = np.array([name.startswith("eye") and name.endswith(side) for name in weights], bool)
        closed = max(shut[eye], _sureness(weights.get(blink, 0), _BLINK))
        shares[own] = np.maximum(shares[own], closed)
    evident: Floats = head.expression * shares * ~of_build(model)
    return evident


def _expressiveness(weights: dict[str, float]) -> float:
    """From 0 to 1, by the plainest shape outside the eyes."""
    sides: dict[str, list[float]] = {}
    for name, weight in weights.items():
        if name not in _OF_BUILD and not name.startswith("eye"):
            sides.setdefault(name.removesuffix("Left").removesuffix("Right"), []).append(weight)
    if "jawOpen" in sides:  # with the lips together, it is a long chin
        sides["jawOpen"][0] -= weights.get("mouthClose", 0)
    return max(
        (
            _sureness(
                max(sum(both) / len(both), _ONE_SIDE * max(both)), _EVIDENT.get(stem, _OTHERS)
            )
            for stem, both in sides.items()
        ),
        default=0.0,
    )


def _lips_moved(model: MorphableModel, head: Registration) -> float:
    """For expressions without names: whether they part the lips, or change the mouth's width."""
    rows = rows_of("mouth_right", "mouth_left", "inner_lip_upper_middle", "inner_lip_lower_middle")
    plain, posed = (
        model.multi_pie.on(model.shape(head.identity, expression))[rows]
        for expression in (None, head.expression)
    )
    widening = lengths(posed[0] - posed[1]) - lengths(plain[0] - plain[1])
    parting = (posed - plain)[2, 1] - (posed - plain)[3, 1]
    return _sureness(max(abs(float(widening)), float(parting)), _LIPS_MOVED)


def _sureness(value: float, limits: tuple[float, float]) -> float:
    return float(fade(np.array(value), *limits))
