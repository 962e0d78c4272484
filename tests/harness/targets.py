"""Exact, noiseless scans of a given head, for testing one stage of the fit alone."""

import numpy as np

from headfit.core.fitting.solver import State
from headfit.core.geometry.similarity import Similarity
from headfit.core.scan import Scan
from headfit.core.scan.sampling import Sampler
from headfit.core.scan.target import prepare_target


def target_of(model, vertices, ignored=None):
    """The outer surface of a head (v, 3), in the head frame."""
    return prepare_target(Sampler(Scan(vertices, model.triangles, ignored)), Similarity())


def state_with(space, **shapes):
    """The mean head at rest, with these blend shapes."""
    coefficients = np.zeros(space.size)
    coefficients[space.expression] = [shapes.get(n, 0) for n in space.model.expression_names]
    return State(Similarity(), coefficients)
