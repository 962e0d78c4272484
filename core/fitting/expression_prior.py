"""What is likely of ARKit blend shapes: which move together, and which exclude each other."""

import numpy as np

from ..arrays import Floats

_OWN = 0.1  # deviation of one side alone
_PAIRED = 0.3  # of both sides together
_SHARED = 0.3  # of the shapes of one emotion together
_EXCLUSION = 0.7
_EMOTIONS = (
    ("mouthSmile", "cheekSquint", "eyeSquint"),
    ("mouthSmile", "mouthUpperUp", "cheekSquint", "jawOpen"),
    ("jawOpen", "browInnerUp", "browOuterUp", "eyeWide"),
)
_OPPOSITES = (
    ("jawLeft", "jawRight"),
    ("mouthLeft", "mouthRight"),
    ("eyeLookUp", "eyeLookDown"),
    ("eyeBlink", "eyeWide"),
    ("browDown", "browInnerUp"),
    ("browDown", "browOuterUp"),
    ("mouthSmile", "mouthFrown"),
)
# These look much like ordinary differences between people, so alone they need more evidence.
_LIKE_IDENTITY = (
    "browDown",
    "browInnerUp",
    "browOuterUp",
    "cheekSquint",
    "eyeSquint",
    "noseSneer",
    "mouthDimple",
    "jawForward",
)
_HELD_BACK = 0.3
_ONE_SIDED = ("jawLeft", "jawRight", "mouthLeft", "mouthRight")


def blend_shape_precision(names: tuple[str, ...]) -> Floats:
    """The (e, e) inverse covariance of the weights. Unknown names move on their own."""
    stems = np.array(
        [n if n in _ONE_SIDED else n.removesuffix("Left").removesuffix("Right") for n in names], str
    )
    scales = np.where(np.isin(stems, _LIKE_IDENTITY), _HELD_BACK, 1) ** 2
    covariance = scales * (_OWN**2 * np.eye(len(names)) + _PAIRED**2 * (stems[:, None] == stems))
    for emotion in _EMOTIONS:
        members = np.isin(stems, emotion)
        covariance += _SHARED**2 * np.outer(members, members)
    precision: Floats = np.linalg.inv(covariance)
    # Opposite shapes that cancel would otherwise combine into a free change of identity.
    for opposites in _OPPOSITES:
        members = np.isin(stems, opposites)
        precision += (
            np.outer(members, members) * (_EXCLUSION / _PAIRED / max(members.sum(), 1)) ** 2
        )
    return precision
