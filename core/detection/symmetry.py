"""Mirror symmetry, which tells an odd face from a chance likeness in rough ground."""

import numpy as np

from ..geometry.similarity import Similarity
from .pictures import SLOPE_X, SLOPE_Y, features
from .surface import Surface
from .views import FACE_CENTRE, Camera

_STEP, _PIXELS = 4.0, 32  # mm
_LEAST_OVERLAP = 0.15  # of the picture


def asymmetry(surface: Surface, frame: Similarity) -> float:
    """How the normals differ across a face: 0 if they mirror each other, about 1 if unrelated.

    It is also 1 where there is too little on one side to compare.
    """
    centre, step = frame.apply(FACE_CENTRE), _STEP * frame.scale
    points = surface.splats_within(centre, 0.8 * _PIXELS * step, 0.5 * step)[0]
    picture = Camera(centre, frame.rotation.T, step, _PIXELS).picture(points, None)
    both = picture.covered & picture.covered[:, ::-1]
    if both.mean() < _LEAST_OVERLAP:
        return 1.0
    normals = features(picture)[..., [SLOPE_X, SLOPE_Y]]
    own, mirrored = normals[both], normals[:, ::-1][both] * [-1, 1]
    return float(np.mean((own - mirrored) ** 2) / (2 * own.var(axis=0).mean() + 1e-9))
