"""Varied copies of a simulated face, because real faces and scanners stray from every model."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..detection.range_map import interpolated, range_map, unrolled
from ..detection.relief import FACE_EXTENT, Relief
from ..geometry.mesh import lengths
from ..geometry.similarity import Similarity, fit_similarity
from ..model.landmarks import MULTI_PIE_NAMES
from ..scan.sampling import Samples
from ..simulation.shapes import Rng, random_field

_WHOLE_FACE = [8, 30, 36, 45, 48, 54]
_UPPER_FACE = [27, 30, 31, 33, 35, 36, 45]
_FLIP = np.array([-1, 1, 1], np.float32)
_TWINS = [
    MULTI_PIE_NAMES.index(
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
    )
    for name in MULTI_PIE_NAMES
]
_WARPS = ((25, 1.45), (10, 0.6))  # correlation width and size, in millimetres
_ASYMMETRY = 0.4
_ALONG = np.linspace(0, 1, 24)
_PARABOLA = np.column_stack(
    [(1 - _ALONG) * (1 - 2 * _ALONG), 4 * _ALONG * (1 - _ALONG), _ALONG * (2 * _ALONG - 1)]
)


def as_found(landmarks: Floats, usual: Floats, error: float, rng: Rng) -> Similarity:
    """The map to a head frame that is off by about `error` mm, as the face finder's is.

    `landmarks` and `usual` (68, 3) are of this face and of the mean one.
    """
    # The finder mostly goes by the upper face, so an open jaw must often hang below the frame.
    anchors, slip = (_WHOLE_FACE, error) if rng.random() < 0.3 else (_UPPER_FACE, 0.75 * error)
    slips = rng.normal(0, slip, (len(anchors), 3)) + rng.normal(0, error / 2, 3)
    return fit_similarity(landmarks[anchors], usual[anchors] + slips)


def variant(face: Samples, landmarks: Floats, usual: Floats, rng: Rng) -> tuple[Relief, Floats]:
    """The relief of a warped, re-carved and perhaps mirrored copy, and its true places (68, 3)."""
    count = len(landmarks)
    points = _warped(np.vstack([landmarks, face.points]).astype(np.float32), rng)
    normals = face.normals
    if rng.random() < 0.5:
        points, normals = points * _FLIP, normals * _FLIP
        points[:count] = points[_TWINS]
    points = as_found(points, usual, 3, rng).apply(points).astype(np.float32)
    surface = range_map(Samples(points[count:], normals, face.areas), FACE_EXTENT)
    places = unrolled(points[:count])
    on_map = places[:, :2] - surface.corner
    carving = _carving(surface.radius.shape, on_map, rng)
    places[:, 2] += interpolated(carving, on_map)
    return Relief.of(replace(surface, radius=_blunted(surface.radius, rng) + carving)), places


def _warped(points: Floats, rng: Rng) -> Floats:
    """Smoothly, and mostly alike on both sides."""
    both = np.vstack([points, points * _FLIP])
    own, twin = np.split(np.sum([s * random_field(both, w, rng, 3) for w, s in _WARPS], axis=0), 2)
    moved: Floats = points + 0.7 * ((1 + _ASYMMETRY) * own + (1 - _ASYMMETRY) * twin * _FLIP)
    return moved


def _blunted(radius: Floats, rng: Rng) -> Floats:
    """Many scanners bridge narrow gaps, and some smooth everything."""
    if rng.random() < 0.3:
        bridged = ndimage.uniform_filter(
            ndimage.grey_closing(radius, (int(rng.integers(3, 12)), 3)), 3
        )
        radius = np.maximum(radius, bridged - np.float32(rng.uniform(0.3, 2.5)))
    return ndimage.gaussian_filter(radius, rng.uniform(0.5, 2)) if rng.random() < 0.15 else radius


def _carving(shape: tuple[int, ...], at: Floats, rng: Rng) -> Floats:
    """Heights in mm to add to a map: lumps, and the folds that differ most between people."""
    draw = rng.uniform

    def through(ends: list[list[int]], shifts: list[list[float]]) -> Floats:
        """On each side, a curve from one landmark to another; `shifts` go outwards and upwards."""
        start, end = at[np.array(ends).T]
        outwards = np.array([[[-1, 1]], [[1, 1]]])
        curves: Floats = np.stack([start, (start + end) / 2, end], axis=1) + outwards * shifts
        return curves

    def round_eyes(middle: float, ends: float, wider: float) -> Floats:
        return through([[36, 39], [45, 42]], [[wider, ends], [0, middle], [-wider, ends]])

    socket, wing, corner = draw(6, 11), draw(4, 8), draw(2, 9)
    smile_lines = through(
        [[31, 48], [35, 54]], [[wing, 5], [0.6 * (wing + corner), 1], [corner, -draw(0, 10)]]
    )
    chin_crease = at[[59, 57, 55]] + np.array([[-2, -8], [0, -draw(3, 7)], [2, -8]])
    strokes = [  # curves, height, width
        (round_eyes(socket, draw(1, 4), draw(1, 4)), draw(-2.8, 0.4), draw(1.2, 2.8)),
        (round_eyes(draw(0, 3), draw(0, 2), -3), draw(0, 2), draw(2.5, 4)),
        (round_eyes(socket + draw(4, 8), socket + draw(0, 4), 3), draw(-0.8, 2.4), draw(2.5, 4)),
        (round_eyes(-draw(6, 12), -draw(1, 5), draw(0, 3)), draw(-1.2, 0.25), draw(1, 2.5)),
        (smile_lines, -rng.exponential(0.65), draw(1, 2.5)),
        (chin_crease[None], draw(-1.6, 1.2), draw(1.5, 3)),
        (at[None, [48, 51, 54]], draw(-1.2, 1.2), draw(2, 3)),
        ((at[None, [48, 57, 54]] + at[[48, 66, 54]]) / 2, draw(-1.2, 1.2), draw(2, 3)),
    ]
    heights: Floats = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), 4)
    heights *= draw(0, 1.5) / heights.std()
    for curves, height, width in strokes:
        heights += height * _ridge(shape, curves, width)
    return heights


def _ridge(shape: tuple[int, ...], curves: Floats, width: float) -> Floats:
    """A map about 1 high along the parabolas through `curves` (n, 3, 2), fading at their ends."""
    paths = _PARABOLA @ curves
    ink = np.sqrt(_PARABOLA[:, 1]) * lengths(np.gradient(paths, axis=1))
    column, row = np.rint(paths).astype(int).reshape(-1, 2).T
    cells = np.ravel_multi_index((row, column), shape, mode="clip")
    image = np.bincount(cells, ink.ravel(), shape[0] * shape[1]).reshape(shape).astype(np.float32)
    ridge: Floats = ndimage.gaussian_filter(image, width, truncate=3) * np.float32(2.5 * width)
    return ridge
