"""The distance past which a probe is "not in the gallery".

An impostor is accepted when any enrolled person happens to lie near, so the threshold comes from
how far apart different people are: in the model itself at first, and in the gallery as it fills.
"""

import numpy as np
from scipy.special import ndtri

from ..arrays import Floats, Ints
from .measures import Measure

FALSE_ACCEPTS = 0.002  # aimed at, for each impostor against the whole gallery
_SAMPLE = 64  # people whose pairs are enough to calibrate on
_MODEL_PEOPLE = 40
_MODEL_WEIGHT = 6.0  # the model counts as this many enrolled people
_SCAN_NOISE = 0.2  # mm: a mode that moves the face less than this is only partly recovered
_CAUTION = 0.75  # real faces lie closer together in a model than its own samples do


def model_distances(measure: Measure) -> Floats:
    """Distances (n, n) between random people of the model, as a fit would recover them."""
    model = measure.model
    modes = model.identity[:, measure.mask].reshape(len(model.identity), -1)
    strengths = np.einsum("kc,kc->k", modes, modes) / np.count_nonzero(measure.mask)
    people = np.random.default_rng(0).normal(size=(_MODEL_PEOPLE, len(modes)))
    people *= np.sqrt(strengths / (strengths + _SCAN_NOISE**2))
    if not measure.on_coefficients:
        offsets = (people.astype(np.float32) @ modes).reshape(len(people), -1, 3)
        people = model.mean[measure.mask] + offsets
    return measure.among(measure.features(people))


def sample_of(people: int) -> Ints:
    """Which people's pairs to calibrate on."""
    return np.linspace(0, people - 1, min(people, _SAMPLE)).astype(int)


def calibrated_threshold(from_model: Floats, from_gallery: Floats, people: int) -> float:
    """The threshold for a gallery of `people`, from two matrices of distances between people."""
    centre, spread = _lower_tail(from_model)
    centre += np.log(_CAUTION)
    if len(from_gallery) > 2:
        trust = len(from_gallery) ** 2 / (len(from_gallery) ** 2 + _MODEL_WEIGHT**2)
        own_centre, own_spread = _lower_tail(from_gallery)
        centre += trust * (own_centre - centre)
        spread += trust * (own_spread - spread)
    return float(np.exp(centre + spread * ndtri(FALSE_ACCEPTS / max(people, 10))))


def _lower_tail(distances: Floats) -> tuple[float, float]:
    """The normal curve through the median and the 5th percentile of the log distances."""
    pairs = np.log(np.maximum(distances[np.triu_indices(len(distances), 1)], 1e-9))
    low, median = np.quantile(pairs, [0.05, 0.5])
    return float(median), float((low - median) / ndtri(0.05))
