"""Scans of one person whose every point is known, because they share the model's own mesh."""

from functools import cache

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from headfit.core.geometry.similarity import Similarity
from headfit.core.scan import Scan
from headfit.library.models import load_model

from .registrations import exact_head


@cache
def rest(seed=0):
    """An exact head of a person, with ripples that the model does not have."""
    model = load_model()
    identity = np.random.default_rng(seed).normal(size=len(model.identity))
    return exact_head(model, identity, deformation=0.4 * np.sin(model.mean[:, [1, 2, 0]] / 6))


def acted(jaw=0.0, yaw=0.0, seed=0):
    """That head's vertices with an open jaw, turned by degrees about Y."""
    model = load_model()
    opened = rest(seed).vertices + jaw * model.expression[model.expression_names.index("jawOpen")]
    return Similarity(Rotation.from_euler("y", yaw, degrees=True).as_matrix()).apply(opened)


def scan_of(vertices, colour=None):
    return Scan(vertices, load_model().triangles, colour=colour)


def write_frame(path, **action):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.Trimesh(acted(**action), load_model().triangles, process=False).export(path)


def slide(found, true):
    """The mean distance between like vertices of the face."""
    return np.linalg.norm(found - true, axis=1)[load_model().regions["face"]].mean()
