"""The distance past which a probe is "not in the gallery".

An impostor is accepted when any enrolled person happens to lie near, so the threshold comes from
how far apart different people are: in the model itself at first, and in the gallery as it fills.
"""

import numpy as np
from scipy.special import ndtri

from ..arrays import Floats, Ints
from .measures import Measure

# For each impostor against the whole gallery. Set low, as real tails outweigh the curve's.
_FALSE_ACCEPTS = 1e-4
_COEFFICIENT_SAMPLE, _SHAPE_SAMPLE = 400, 80  # heads whose pairs are enough to calibrate on
_MODEL_PEOPLE = 40
_MODEL_WEIGHT = 8.0  # the model counts as much as this many enrolled people
_FEW = 10  # a smaller gallery gets no laxer a threshold
_SCAN_NOISE = 0.03  # mm: a mode that moves the face less than this is only partly recovered
# People whom a model was not learned from vary more than its own, and share a bias in direction.
_EXTRA_SPREAD, _CLOSER, _CLOSER_BY_ANGLE = 0.09, 0.92, 0.75


def _model_distances(measure: Measure) -> Floats:
    """The distances between pairs of random people of the model, as a fit would recover them."""
    model = measure.model
    modes = model.identity[:, measure.mask].reshape(len(model.identity), -1)
    strengths = np.einsum("kc,kc->k", modes, modes) / np.count_nonzero(measure.mask)
    people = np.random.default_rng(0).normal(size=(_MODEL_PEOPLE, len(modes)))
    people *= np.sqrt(strengths / (strengths + _SCAN_NOISE**2))
    if not measure.on_coefficients:
        offsets = (people.astype(np.float32) @ modes).reshape(len(people), -1, 3)
        people = model.mean[measure.mask] + offsets
    return measure.among(measure.features(people))[np.triu_indices(_MODEL_PEOPLE, 1)]


def sample_of(heads: int, measure: Measure) -> Ints:
    """Which heads' pairs to calibrate on."""
    most = _COEFFICIENT_SAMPLE if measure.on_coefficients else _SHAPE_SAMPLE
    return np.linspace(0, heads - 1, min(heads, most)).astype(int)


def calibrated_threshold(measure: Measure, distances: Floats, labels: Ints, heads: int) -> float:
    """The threshold for a gallery of this many `heads`, each a chance of a false match.

    `distances` (n, n) are among a sample of its heads, and `labels` (n,) number their people.
    """
    centre, spread = _lower_tail(_model_distances(measure))
    centre += np.log(_CLOSER_BY_ANGLE if measure.name == "angle" else _CLOSER)
    spread = np.hypot(spread, _EXTRA_SPREAD)
    if (sampled := len(np.unique(labels))) > 2:
        weight = sampled**2 / (sampled**2 + _MODEL_WEIGHT**2)
        own_centre, own_spread = _lower_tail(distances[labels[:, None] < labels])
        centre += weight * (own_centre - centre)
        spread += weight * (own_spread - spread)
    return float(np.exp(centre + spread * ndtri(_FALSE_ACCEPTS / max(heads, _FEW))))


def _lower_tail(pairs: Floats) -> tuple[float, float]:
    """The normal curve through the median and the 5th percentile of the log distances."""
    low, median = np.log(np.maximum(np.quantile(pairs, [0.05, 0.5]), 1e-9))
    return float(median), float((low - median) / ndtri(0.05))
