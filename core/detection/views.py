"""The head frame of any face, and the cameras that each network looks through."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.mesh import unit_vectors
from ..geometry.similarity import Similarity
from .pictures import Picture, splat

FACE_CENTRE = np.array([0.0, -28, 86])  # of the mean head's inner points
HEAD_CENTRE = np.array([0.0, -15, 5])
FINDER_STEP, FINDER_PIXELS = 7.0, 56
FRONT_STEP, FRONT_PIXELS = 2.0, 96
CLOSE_PIXELS = 64
SKIN_STEP, SKIN_PIXELS = 3.8, 80
SKIN_DEPTH = 10.0  # pixels before the head's centre, from which the skin network measures depth

# Each of the 68 points' opposite number.
MIRRORED = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40,
    54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1,
]  # fmt: skip
# How much each point counts towards the frame: the jaw line is vague, and the lower lip moves.
_STEADINESS = np.repeat([0, 0.4, 1, 1.5, 0.8, 0.1, 0.4, 0.1], [17, 10, 9, 12, 7, 5, 5, 3])
_LEFT_EYE = np.r_[42:48, 22:27]
_MOUTH = np.r_[48:68, 31:36]
CLOSE_POINTS = len(_LEFT_EYE) + len(_MOUTH)


@dataclass(frozen=True, eq=False)
class Camera:
    """Looks at `centre` against the last of its `axes` (3, 3): right, up and towards itself.

    step: the width of a pixel. reach: how many pixels before and behind the centre it sees.
    """

    centre: Floats
    axes: Floats
    step: float
    pixels: int
    reach: tuple[float, float] = (np.inf, np.inf)

    def project(self, points: Floats) -> Floats:
        """To pixel units. Each coordinate of the result is contiguous, which speeds drawing."""
        matrix = self.axes / self.step
        places: Floats = matrix.astype(points.dtype) @ points.reshape(-1, 3).T
        places -= (matrix @ self.centre).astype(points.dtype)[:, None]
        return places.T.reshape(points.shape)

    def lift(self, places: Floats) -> Floats:
        points: Floats = self.centre + self.step * places @ self.axes
        return points

    def picture(self, points: Floats, values: Floats | None) -> Picture:
        places = self.project(points)
        places[(places[:, 2] > self.reach[0]) | (places[:, 2] < -self.reach[1]), 0] = np.inf
        return splat(places, values, self.pixels, self.pixels)


def finder_camera(frame: Similarity) -> Camera:
    """A coarse look at a supposed face, whose head frame `frame` takes to the points' own."""
    step = FINDER_STEP * frame.scale
    return Camera(frame.apply(FACE_CENTRE), frame.rotation.T, step, FINDER_PIXELS, (20, np.inf))


def front_camera(frame: Similarity) -> Camera:
    step = FRONT_STEP * frame.scale
    return Camera(frame.apply(FACE_CENTRE), frame.rotation.T, step, FRONT_PIXELS, (45, 50))


def skin_camera(frame: Similarity, yaw: float, pitch: float) -> Camera:
    """An upright look at the whole head, from a direction given in degrees."""
    yaw, pitch = np.radians([yaw, pitch])
    towards = np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    axes = axes_from(np.array([np.cos(yaw), 0, -np.sin(yaw)]), towards) @ frame.rotation.T
    return Camera(frame.apply(HEAD_CENTRE), axes, SKIN_STEP * frame.scale, SKIN_PIXELS, (48, 25))


@dataclass(frozen=True, eq=False)
class CloseUp:
    """A `camera` on some of the 68 `points`, and the `outputs` of the network that give them."""

    camera: Camera
    points: Ints
    outputs: slice


def close_ups(points: Floats, frame: Similarity) -> list[CloseUp]:
    """On each eye with its brow, the right one in a mirror, and on the mouth."""
    local = frame.inverse().apply(points)

    def camera(outline: Floats, margin: float, rise: float, side: int = 1) -> Camera:
        low, high = outline.min(axis=0), outline.max(axis=0)
        width = float(np.clip(margin * (high - low)[:2].max(), 58, 150))
        centre = frame.apply((low + high) / 2 + [0, rise * width, 0])
        axes = frame.rotation.T * np.array([[side], [1], [1]])
        return Camera(centre, axes, frame.scale * width / CLOSE_PIXELS, CLOSE_PIXELS, (40, 40))

    eye, mouth = slice(len(_LEFT_EYE)), slice(len(_LEFT_EYE), None)
    return [
        CloseUp(camera(local[42:48], 2.1, 0.12), _LEFT_EYE, eye),
        CloseUp(camera(local[36:42], 2.1, 0.12, -1), MIRRORED[_LEFT_EYE], eye),
        CloseUp(camera(local[48:60], 1.45, 0.05), _MOUTH, mouth),
    ]


def mirrored_close_outputs() -> Ints:
    """Each close-up output's opposite number in a mirrored picture of a mouth."""
    opposite = [list(_MOUTH).index(point) for point in MIRRORED[_MOUTH]]
    return np.concatenate([np.arange(len(_LEFT_EYE)), len(_LEFT_EYE) + np.array(opposite)])


def axes_from(right: Floats, forward: Floats) -> Floats:
    """Right, up and forward (3, 3), keeping the direction of `right`."""
    up = unit_vectors(np.cross(forward, right))
    return np.array([unit_vectors(right), up, unit_vectors(np.cross(right, up))])


def head_frame(mean: Floats, points: Floats, axes: Floats) -> Similarity:
    """The frame with these `axes` that lays the `mean` (68, 3) on `points`, seen from the front.

    Depth has no say in the scale, or a muzzle would enlarge the whole head.
    """
    shares = _STEADINESS / _STEADINESS.sum()
    local = points @ axes.T
    spreads = [shares @ ((x - shares @ x)[:, :2] ** 2).sum(axis=1) for x in (local, mean)]
    scale = float(np.sqrt(max(spreads[0], 1e-30) / spreads[1]))
    return Similarity(axes.T, scale, shares @ points - scale * (shares @ mean) @ axes)
