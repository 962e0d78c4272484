"""The 52 ARKit shapes. MakeHuman's come from a bone rig, so most are softened and some extended."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from headfit.core.arrays import Floats
from headfit.core.geometry.mesh import lengths, unit_vectors

from .eyes import clear_of
from .population import POSTURE, TONGUE_SHIFT
from .riders import Rider
from .source import Source

_SIGNS = {"left": 1, "right": -1}
_SINKING_MM = 0.4

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Pull:
    """A soft brush stroke on the left side, in the head frame."""

    centre: Vector
    radii: Vector
    offset: Vector

    def on(self, mean: Floats, side: int) -> Floats:
        mirror = np.array([side, 1, 1])
        reach = lengths((mean * mirror - self.centre) / self.radii)
        stroke: Floats = np.exp(-(reach**2))[:, None] * self.offset * mirror
        return stroke


@dataclass(frozen=True)
class Retouch:
    gain: float = 1.0
    blur: float = 4.0
    pulls: tuple[Pull, ...] = ()


RETOUCHES = {
    "browDown": Retouch(0.9, 8),
    "browInnerUp": Retouch(1.1, 8, (Pull((10, 22, 86), (20, 20, 30), (0, 2.2, 0)),)),
    "browOuterUp": Retouch(1.1, 9, (Pull((38, 26, 78), (24, 17, 30), (0.8, 5, 0.5)),)),
    "cheekPuff": Retouch(1, 7, (Pull((14, -68, 88), (26, 24, 30), (0, 1.5, 5.5)),)),
    "cheekSquint": Retouch(0.65, 8),
    "eyeBlink": Retouch(0.65, 0),
    "eyeLookDown": Retouch(0.9, 0),
    "eyeLookIn": Retouch(1.5, 0),
    "eyeLookOut": Retouch(1.5, 0),
    "eyeLookUp": Retouch(1.2, 0),
    "eyeSquint": Retouch(0.8, 3),
    "eyeWide": Retouch(0.8, 0),
    "jawOpen": Retouch(1, 0),
    "mouthClose": Retouch(1, 0),
    "mouthLeft": Retouch(1.4, 6),
    "mouthRight": Retouch(1.4, 6),
    "mouthPress": Retouch(0.5, 5),
    "mouthPucker": Retouch(1.25, 5, (Pull((54, -75, 50), (16, 28, 26), (-1.5, 1, 0)),)),
    "mouthSmile": Retouch(
        0.9,
        8,
        (
            Pull((44, -40, 68), (22, 24, 30), (2.5, 3.5, 3)),
            Pull((17, -44, 86), (13, 13, 16), (1.5, 1.5, -2)),
        ),
    ),
    "mouthUpperUp": Retouch(1.55, 7, (Pull((18, -42, 86), (16, 15, 16), (0.5, 2, 0.5)),)),
    "noseSneer": Retouch(1.3, 5),
    "tongueOut": Retouch(1, 0),
}
# Degrees about x and y, for the left eye.
_GAZES = {
    "eyeLookUp": (-20, 0),
    "eyeLookDown": (25, 0),
    "eyeLookIn": (0, -25),
    "eyeLookOut": (0, 25),
}


class Expressions:
    """Makes shapes for the `mean` (n, 3), whose `eyes` are given by side."""

    def __init__(self, source: Source, mean: Floats, eyes: dict[str, Rider]) -> None:
        self._source, self._mean, self._eyes = source, mean, eyes
        self._blur = source.blur(mean)

    def shape(self, name: str) -> Floats:
        """Offsets (n, 3)."""
        source, mean = self._source, self._mean
        stem = name.removesuffix("Left").removesuffix("Right")
        retouch = RETOUCHES.get(name) or RETOUCHES.get(stem) or Retouch()
        sides = [side for side in _SIGNS if name.removeprefix(stem).lower() in (side, "")]
        offsets: Floats = retouch.gain * source.target(name) @ POSTURE
        if stem.startswith("eye"):  # MakeHuman's blink also drags the roof of the mouth
            offsets[np.setdiff1d(source.skin, source.outer)] = 0
        if retouch.blur:
            offsets = self._blur(offsets, retouch.blur)
        for side, pull in product(sides, retouch.pulls):
            offsets[source.skin] += pull.on(mean[source.skin], _SIGNS[side])
        if stem == "eyeBlink":
            offsets = source.lid_seal(mean, sides[0]).shut(mean + offsets) - mean
        if stem == "tongueOut":
            offsets[source.tongue] -= TONGUE_SHIFT
        for side in self._eyes:
            pitch, yaw = _GAZES.get(stem, (0, 0)) if side in sides else (0, 0)
            self._move_eye(offsets, side, np.radians([pitch, _SIGNS[side] * yaw, 0]))
        return offsets

    def _move_eye(self, offsets: Floats, side: str, turn: Floats) -> None:
        """Turn the eye, and lift lids that would sink into it on the way."""
        source, mean, eye = self._source, self._mean, self._eyes[side]
        stand_in, opening = source.stand_ins[f"eye_{side}"], source.cage.eyes[side]
        spokes = mean - eye.origin
        offsets[stand_in] = Rotation.from_rotvec(turn).apply(spokes[stand_in]) - spokes[stand_in]
        near = source.outer[lengths(spokes[source.outer]) < 26]
        lifts = np.zeros(len(near))
        for share in (0.5, 1):
            moved = Rotation.from_rotvec(-share * turn).apply((spokes + share * offsets)[near])
            sunk = lengths(clear_of(eye, eye.origin + moved, gap=-_SINKING_MM))
            lifts = np.maximum(lifts, sunk / share)
        # A lid rises as a whole, so that it keeps its thickness.
        spread = (lifts * np.exp(-((cdist(mean[near], mean[near]) / 5) ** 2))).max(axis=1)
        offsets[near] += spread[:, None] * unit_vectors((spokes + offsets)[near])
        leaders = cdist(mean[opening.socket], mean[opening.margin]).argmin(axis=1)
        offsets[opening.socket] = offsets[opening.margin[leaders]]
