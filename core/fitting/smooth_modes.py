"""Smooth displacement fields that let a fit leave the model's own span (Lüthi et al. 2018)."""

import numpy as np

from ..arrays import Floats, Mask
from ..geometry.points import spread_out
from ..model.morphable import MorphableModel
from .anatomy import FitAnatomy

_MODES = 56
# Correlation length and deviation, in millimetres.
_WIDE = (55.0, 0.7)
_MEDIUM = (22.0, 0.45)
_FINE = (9.0, 0.5)
_EARS = (22.0, 3.0)
_NECK = (70.0, 8.0)
_MIRROR = np.array([-1, 1, 1], np.float32)


def smooth_modes(model: MorphableModel, anatomy: FitAnatomy) -> tuple[Floats, Mask]:
    """Scalar fields (v, m) in millimetres, strongest first, and which are even from left to right.

    They are the leading modes of a Gaussian process, and each moves the head along all three axes.
    """
    mean, regions = model.mean, model.regions
    left = regions["exposed"] & (mean[:, 0] >= 0)
    below_jaw = np.clip((anatomy.from_face - 10) / 50, 0, 1) * np.clip(-mean[:, 1] / 80, 0, 1)
    near_ears = np.exp(-((anatomy.from_ears / 12) ** 2))
    fields = [
        _bumps(mean, left, *_WIDE),
        _bumps(mean, left & (anatomy.from_face < 15), *_MEDIUM),
        _bumps(mean, left & (anatomy.from_features < 4), *_FINE),
        _bumps(mean, left & regions["ears"], *_EARS) * near_ears[:, None],
        _bumps(mean, left & regions["neck"], *_NECK) * below_jaw[:, None],
    ]
    here, mirrored = np.concatenate(fields, axis=2, dtype=np.float32)
    modes, strengths = [], []
    for features in (here + mirrored, here - mirrored):
        probed = features[anatomy.probes]
        variances, directions = np.linalg.eigh(probed.T @ probed)
        modes.append(features @ directions[:, -_MODES:] / np.float32(np.sqrt(2)))
        strengths.append(variances[-_MODES:])
    order = np.argsort(-np.concatenate(strengths))
    return np.hstack(modes).take(order, axis=1), order < len(strengths[0])


def _bumps(mean: Floats, where: Mask, width: float, deviation: float) -> Floats:
    """Gaussian bumps (2, v, n) over a left-side region, and their mirror images.

    With independent unit weights they sum to a field of this deviation and correlation length.
    """
    sites = mean[where]
    if not len(sites):
        return np.empty((2, len(mean), 0), np.float32)
    count = len(np.unique(np.floor(sites / width), axis=0))
    centres = sites[spread_out(sites, count)]
    both = np.stack([centres, centres * _MIRROR])
    squares = (mean**2).sum(axis=1)[:, None] - 2 * mean @ both.transpose(0, 2, 1)
    bumps = np.exp(-np.minimum((squares + (centres**2).sum(axis=1)) / width**2, 20))
    usual = np.sqrt((bumps[:, where] ** 2).sum(axis=(0, 2)).mean())
    scaled: Floats = bumps * np.float32(deviation / usual)
    return scaled
