"""The identity coefficients that recognition compares.

A fit leaves part of a person's shape to the deformation, and how much varies from scan to scan.
One linear regression moves that part back into the coefficients. It discounts whatever a change
of pose or an expression, made in the person's own way, could explain as well.
"""

from functools import lru_cache

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from ..arrays import Floats, Ints
from ..geometry.mesh import dots, vertex_normals
from ..model.morphable import MorphableModel
from ..registration import Registration

_SAMPLES = 800
_NOISE = 0.1  # mm at each sample
_POSE = 30.0  # mm: in effect free
_LEVER = 100.0  # mm: makes a turn or a scaling comparable to a shift
_MISSED = 0.3  # blend shape weight that the fit may have missed
_MANNERISM, _MANNERISM_WIDTH = 0.1, 20.0  # how much that weight varies over the face; over what mm
_SIGNED_PER_BLEND = 3.0  # standard deviations in a full expression


def identity_coefficients(head: Registration, model: MorphableModel) -> Floats:
    """The fit's coefficients (k,), with what its deformation shows of the person added."""
    samples, normals, regression = _regression(model)
    coefficients: Floats = head.identity + dots(head.deformation[samples], normals) @ regression
    return coefficients


@lru_cache(maxsize=2)
def _regression(model: MorphableModel) -> tuple[Ints, Floats, Floats]:
    """Face vertices (n,), their normals, and the map (n, k) from heights there to coefficients."""
    samples = _face_samples(model)
    points = model.mean[samples].astype(float)
    normals = vertex_normals(model.mean, model.triangles)[samples].astype(float)
    identity, expression = (
        np.einsum("knd,nd->nk", basis[:, samples], normals)
        for basis in (model.identity, model.expression)
    )
    expression *= _SIGNED_PER_BLEND if model.signed_expressions else 1
    arms = points / _LEVER
    pose = _POSE * np.column_stack([normals, np.cross(arms, normals), dots(arms, normals)])
    nearness = np.exp(cdist(points, points, "sqeuclidean") / (-2 * _MANNERISM_WIDTH**2))
    covariance = (
        identity @ identity.T
        + pose @ pose.T
        + expression @ expression.T * (_MISSED**2 + _MANNERISM**2 * nearness)
        + _NOISE**2 * np.eye(len(samples))
    )
    return samples, normals, linalg.cho_solve(linalg.cho_factor(covariance), identity)


def _face_samples(model: MorphableModel) -> Ints:
    """Spread over the face, a little denser where the mesh is."""
    face = np.flatnonzero(model.regions["face"])
    running = np.cumsum(model.vertex_areas[face] ** 0.7)
    steps = (np.arange(_SAMPLES) + 0.5) / _SAMPLES * running[-1]
    return np.unique(face[np.searchsorted(running, steps)])
