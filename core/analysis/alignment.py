"""Laying one head on another by the part that did not change."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Ints, Mask
from ..errors import HeadfitError
from ..geometry.mesh import dots, unit_vectors, vertex_normals
from ..geometry.similarity import Similarity, fit_similarity
from ..model.landmarks import row_of
from ..model.morphable import MorphableModel
from .choices import ALIGNMENTS
from .zones import head_zones

# One of ALIGNMENTS, or the user's region: zone names, vertex numbers or a mask (v,).
Align = str | Sequence[str] | Sequence[int] | Ints | Mask

ENOUGH = 20  # vertices to align on
_NOISE = 0.3  # mm: how well two scans of unchanged skin agree
_ANNEALING = (4, 4, 2, 2, 2, *[1] * 7)  # times the noise
_LEAST_UNCHANGED = 0.25  # if less than this share agrees, the noise must be greater
_SLIDING = 0.003  # the weight of residuals along the skin, where correspondence is less sure
_MOBILE = 0.25  # the prior of skin that surgery and expression move, beside the skull's
_SAMPLES = 2500


def reference_region(model: MorphableModel, align: Align) -> Mask:
    """The vertices (v,) of "forehead-orbits" or of a user's region."""
    if isinstance(align, str):
        return _forehead_and_orbits(model) if align == "forehead-orbits" else _named(model, [align])
    given, count = np.asarray(align), len(model.mean)
    if given.dtype.kind == "U":
        return _named(model, given.ravel().tolist())
    if given.dtype == bool and given.shape == (count,):
        return given
    if given.dtype.kind not in "iu" or given.ndim != 1 or ((given < 0) | (given >= count)).any():
        raise HeadfitError(
            "The region to align on is not one of this model. Give names of zones, or vertex "
            f"numbers from 0 to {count - 1}."
        )
    return np.isin(np.arange(count), given)


def align_on_region(
    source: Floats, target: Floats, region: Mask, model: MorphableModel, *, scaling: bool
) -> Similarity:
    """The map of the head `source` (v, 3) onto `target`, by least squares on all of `region`."""
    if np.count_nonzero(region) < ENOUGH:
        raise HeadfitError(
            f"Fewer than {ENOUGH} vertices of the region to align on were scanned in both heads. "
            "Choose a larger region, or another alignment."
        )
    pairs = _Pairs(source, target, region, model, scaling)
    return pairs.least_squares(pairs.areas)


def align_on_unchanged(
    source: Floats, target: Floats, shared: Mask, model: MorphableModel, *, scaling: bool
) -> tuple[Similarity, Mask]:
    """The map under which most `shared` (v,) skin agrees, and that skin (v,).

    Two jaws that were advanced are more than half of the face, and agree with themselves too. So
    iteratively reweighted least squares runs from several starts, and the skull counts most.
    """
    prior = _prior(model) * shared
    pairs = _Pairs(source, target, prior > 0, model, scaling)
    weights, face = pairs.areas * prior[pairs.vertices], model.regions["face"]
    upper = _forehead_and_orbits(model)
    parts = (part[pairs.vertices] for part in (upper, face & ~upper, face, shared))
    starts = [pairs.least_squares(weights * part) for part in parts if part.sum() >= ENOUGH // 2]
    noise = max(_NOISE, min(_quantile(np.abs(pairs.heights(start)), weights) for start in starts))

    def refined(motion: Similarity) -> Similarity:
        for factor in _ANNEALING:
            motion = pairs.step(motion, weights * _agreement(pairs.heights(motion), factor * noise))
        return motion

    best = max(
        map(refined, starts), key=lambda one: float(weights @ _agreement(pairs.heights(one), noise))
    )
    heights = _heights_over(target, best.apply(source), model)
    return best, (prior > 0) & (np.abs(heights) < 1.5 * noise)


def _heights_over(vertices: Floats, other: Floats, model: MorphableModel) -> Floats:
    """How far (v,) a head stands out from an aligned one, along the mean of their normals.

    Along either's own normal, a vertex that only slid over curved skin would show a height.
    """
    normals = vertex_normals(vertices, model.triangles) + vertex_normals(other, model.triangles)
    return dots(vertices - other, unit_vectors(normals))


class _Pairs:
    """Some corresponding `vertices` of two heads, for symmetric point-to-plane steps."""

    def __init__(
        self, source: Floats, target: Floats, chosen: Mask, model: MorphableModel, scaling: bool
    ) -> None:
        every = np.flatnonzero(chosen)
        running = np.cumsum(model.vertex_areas[every])
        drawn = np.searchsorted(running, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * running[-1])
        self.vertices, counts = np.unique(every[drawn], return_counts=True)
        self.areas: Floats = counts / _SAMPLES
        self._scaling = scaling
        self._source, self._target = (
            head[self.vertices].astype(float) for head in (source, target)
        )
        self._source_normals, self._target_normals = (
            vertex_normals(head, model.triangles)[self.vertices] for head in (source, target)
        )

    def heights(self, motion: Similarity) -> Floats:
        return dots(self._target - motion.apply(self._source), self._normals(motion))

    def least_squares(self, weights: Floats) -> Similarity:
        motion = fit_similarity(self._source, self._target, weights, scaling=self._scaling)
        for _ in range(3):
            motion = self.step(motion, weights)
        return motion

    def step(self, motion: Similarity, weights: Floats) -> Similarity:
        """One Gauss-Newton step from `motion`."""
        moved, normals = motion.apply(self._source), self._normals(motion)
        axes = np.broadcast_to(np.eye(3), (len(moved), 3, 3))
        directions = np.concatenate([normals[:, None], np.sqrt(_SLIDING) * axes], axis=1)
        directions *= np.sqrt(weights)[:, None, None]
        arms = moved[:, None]
        columns = [np.cross(arms, directions), directions]
        columns += [dots(arms, directions)[..., None]] * self._scaling
        jacobian = np.concatenate(columns, axis=2).reshape(4 * len(moved), -1)
        residuals = dots((self._target - moved)[:, None], directions).ravel()
        update = np.linalg.lstsq(jacobian.T @ jacobian, jacobian.T @ residuals, rcond=None)[0]
        turn = Rotation.from_rotvec(update[:3]).as_matrix()
        return Similarity(turn, float(np.exp(update[6:].sum())), update[3:6]) @ motion

    def _normals(self, motion: Similarity) -> Floats:
        return unit_vectors(self._target_normals + self._source_normals @ motion.rotation.T)


def _agreement(heights: Floats, noise: float) -> Floats:
    """Welsch's weight, from 1 to 0."""
    weights: Floats = np.exp(-0.5 * np.minimum((heights / noise) ** 2, 100))
    return weights


def _quantile(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    return float(np.interp(_LEAST_UNCHANGED, shares, values[order]))


def _named(model: MorphableModel, names: list[str]) -> Mask:
    zones = head_zones(model)
    for name in names:
        if name.replace("-", " ") not in zones:
            raise HeadfitError(
                f"Cannot align on {name!r}. Use one of {', '.join(ALIGNMENTS)}; vertex numbers; "
                f"or any of the zones {', '.join(zone.replace(' ', '-') for zone in zones)}."
            )
    region: Mask = np.any([zones[name.replace("-", " ")] for name in names], axis=0)
    return region


@lru_cache(maxsize=2)
def _forehead_and_orbits(model: MorphableModel) -> Mask:
    """The face down to the lower rims of the orbits, with the nose's root and without the lids."""
    regions = model.regions
    lids = np.any([mask for name, mask in regions.items() if name.startswith("lid_")], axis=0)
    eye_level = model.multi_pie.on(model.mean)[row_of("eye_left_outer"), 1]
    upper: Mask = regions["face"] & ~lids & (model.mean[:, 1] > eye_level - 12)
    return upper


def _prior(model: MorphableModel) -> Floats:
    """How likely (v,) skin is to stay where it is. The neck turns, and so has no say."""
    regions = model.regions
    skin = regions["exposed"] & regions["skin"] & ~regions["neck"]
    # The scalp is as still as the forehead, but has a say by its area already, and may be hair.
    prior: Floats = np.where(_forehead_and_orbits(model) | regions["ears"], 1, _MOBILE * skin)
    return prior
