"""ARKit's 52 blend shapes, and a model from an artist's mesh whose keys are named after them."""

import re
from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, Ints
from .assembly import RawModel

_PAIRED = (
    "browDown browOuterUp cheekSquint eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp "
    "eyeSquint eyeWide mouthDimple mouthFrown mouthLowerDown mouthPress mouthSmile mouthStretch "
    "mouthUpperUp noseSneer"
)
_SINGLE = (
    "browInnerUp cheekPuff jawForward jawLeft jawOpen jawRight mouthClose mouthFunnel mouthLeft "
    "mouthPucker mouthRight mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper tongueOut"
)
ARKIT_NAMES = tuple(
    sorted(
        [stem + side for stem in _PAIRED.split() for side in ("Left", "Right")] + _SINGLE.split()
    )
)
_DEVIATIONS_AT_FULL = 2


def from_shape_keys(
    label: str,
    basis: Floats,
    keys: Mapping[str, Floats],
    polygons: tuple[Ints, Ints],
    uvs: Floats | None,
) -> RawModel:
    """`keys` are offsets (v, 3). Those named as in ARKit are expressions; the rest, identity."""
    expressions = {found: key for name, key in keys.items() if (found := arkit_name(name))}
    identity = [key for name, key in keys.items() if not arkit_name(name) and key.any()]
    return RawModel(
        source=f"The mesh {label} and its shape keys",
        licence="That of the mesh",
        mean=basis,
        identity=np.reshape(identity, (len(identity), *basis.shape)) / _DEVIATIONS_AT_FULL,
        expression=np.reshape(list(expressions.values()), (len(expressions), *basis.shape)),
        expression_names=tuple(expressions),
        polygon_sizes=polygons[0],
        polygon_corners=polygons[1],
        uvs=uvs,
    )


def arkit_name(name: str) -> str | None:
    """ARKit's spelling of a name such as `eyeBlink_L`, `Jaw Open` or `blendShape1.jawOpen`."""
    spelled = re.sub(r"[._ -]l$", "left", re.sub(r"[._ -]r$", "right", name.strip().lower()))
    letters = re.sub(r"[_ -]", "", re.sub(r"^.*[.:](?=[a-z])", "", spelled))
    return next((known for known in ARKIT_NAMES if known.lower() == letters), None)
