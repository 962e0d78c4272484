"""Who the starter describes: a mean head, and the ways in which heads differ from it.

Everything is offsets of the base mesh's vertices, in mm. A factor is one standard deviation of one
independent cause; the modes are the principal components of all the factors.
"""

import re
from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from headfit.core.arrays import Floats
from headfit.core.geometry.mesh import dots, unit_vectors
from headfit.core.geometry.points import spread_out
from headfit.core.geometry.similarity import fit_similarity

from .sculpting import Blur

Target = Callable[[str], Floats]

_PEOPLE = 2000
_ANCESTRIES = {"african": 0.25, "asian": 0.25, "caucasian": 0.5}
_HEAD_RADII = (75, 120, 100)
RELIEF_MM = (11.0, 0.75)  # the width of a bump, and the standard deviation of the height
_RELIEF_SITES = 140
_CHILDREN = 0.06
_OPPOSITES = (
    "decr incr", "down up", "in out", "backward forward", "concave convex", "compress uncompress",
    "square round", "pointed triangle",
)  # fmt: skip
_ONE_SIDED = 0.2  # how much a paired feature differs between the sides, against how much it varies
_CURVED = 0.6  # the standard deviation of |x| for a standard normal x

# Standard deviations, in slider units. The first pattern that matches a slider's name decides.
SPREADS = {
    "asymm-|head-trans|neck-trans": 0.0,
    "asym-": 0.07,
    "head-angle": 0.06,
    "head-scale": 0.1,
    "head-age|head-fat": 0.27,
    "head-": 0.1,
    "forehead-": 0.08,
    "eyebrows-": 0.2,
    "eye-trans": 0.07,
    "eye-eyefold": 0.22,
    "eye-push|eye-bag": 0.1,
    "eye-": 0.15,
    "nose-trans|mouth-trans": 0.08,
    "nose-(scale|width|flaring|nostrils-width|point-width)": 0.18,
    "nose-": 0.14,
    "mouth-.*lip-height": 0.2,
    "mouth-": 0.15,
    "cheek-": 0.27,
    "chin-": 0.2,
    "ear-trans": 0.15,
    "ear-": 0.25,
    "neck-|measure-neck": 0.17,
}
# Sliders for large parts drag the skin along the head far more than people's skin differs, and a
# scan cannot show that. This much of the dragging is kept.
SLIDING = {"macro|head-scale": 0.45, "head-|forehead-|cheek-|chin-|eyebrows-": 0.2}
# Widths in mm over which targets are smoothed, by pattern.
BLURS = {
    "^forehead-|^head-(?!age|scale)|asym-t": 14,
    "cheek-|chin-(?!cleft)|neck-|asym-jaw": 8,
    "brow": 6,
    "nose-|mouth-trans": 2,
}
# MakeHuman's default face is stylised. These sliders bring it to an ordinary adult's proportions.
MEAN_SLIDERS = {
    "eye-height2-incr": 0.22,
    "eyebrows-trans-up": 0.55,
    "ear-scale-incr": 0.1,
    "ear-trans-forward": 0.2,
    "head-scale-horiz-incr": 0.1,
    "cheek-trans-up": 0.25,
    "nose-nostrils-angle-down": 0.3,
    "nose-trans-forward": 0.3,
    "nose-scale-depth-incr": 0.15,
    "nose-curve-convex": 0.3,
    "mouth-scale-horiz-incr": 0.15,
    "mouth-upperlip-height-decr": 0.3,
    "mouth-upperlip-volume-decr": 0.15,
}
# Its head is also small, and nods. Applied from the right, this enlarges it and lifts the chin.
POSTURE = 1.05 * Rotation.from_euler("x", -3, degrees=True).as_matrix().T


TONGUE_SHIFT = np.array([0, -6.0, -2.0])  # down from the palate, into the lower jaw


def macro_population(base: Floats, target: Target, face_weights: Floats) -> tuple[Floats, Floats]:
    """The mean (n, 3) and factors (f, n, 3) of sex, age, ancestry and build, without size."""
    rng = np.random.default_rng(0)
    people = [_person(rng) for _ in range(_PEOPLE)]
    shapes = np.array([base, *(target(name) for name in people[0])])
    mixes = np.array([[1, *person.values()] for person in people])
    face = face_weights > 0
    faces = np.tensordot(mixes, shapes[:, face], 1)
    moves = [fit_similarity(one, faces.mean(axis=0), face_weights[face]) for one in faces]
    # People differ in size far more than in posture, so only scale and shift are applied here.
    shapes -= np.average(shapes, axis=1, weights=face_weights)[:, None]
    mixes *= np.array([move.scale for move in moves])[:, None]
    centred = (mixes - mixes.mean(axis=0)) / np.sqrt(_PEOPLE)
    root = np.linalg.qr(centred, mode="r")
    return np.tensordot(mixes.mean(axis=0), shapes, 1), np.tensordot(root, shapes, 1)


def _person(rng: np.random.Generator) -> dict[str, float]:
    """The weight of each macro target, mixed as MakeHuman mixes them."""
    male = rng.beta(0.4, 0.4)
    sexes = {"female": 1 - male, "male": male}
    young = rng.uniform(0.1, 0.7) if (child := rng.random() < _CHILDREN) else rng.beta(2.2, 0.7)
    ages = {"child": child * (1 - young), "young": young, "old": (not child) * (1 - young)}
    shares = rng.dirichlet(1.2 * np.array(list(_ANCESTRIES.values())))
    weights = {
        f"{ancestry}-{sex}-{age}": share * sexes[sex] * ages[age]
        for (ancestry, share), sex, age in product(
            zip(_ANCESTRIES, shares, strict=True), sexes, ages
        )
    }
    muscles, builds = _levels(rng.normal(0, 0.35)), _levels(rng.normal(0.25, 0.45))
    for sex, age, muscle, build in product(sexes, ages, muscles, builds):
        share = sexes[sex] * ages[age] * muscles[muscle] * builds[build]
        weights[f"universal-{sex}-{age}-{muscle}muscle-{build}weight"] = share
    return weights


def _levels(slider: float) -> dict[str, float]:
    slider = min(max(slider, -1), 1)
    return {"min": max(-slider, 0), "average": 1 - abs(slider), "max": max(slider, 0)}


def softened(name: str, offsets: Floats, blur: Blur) -> Floats:
    """The targets for large parts end in creases that no head has."""
    for pattern, width in BLURS.items():
        if re.search(pattern, name):
            return blur(offsets, width)
    return offsets


def both_sides(name: str, names: list[str]) -> list[str]:
    return [name] if name in names else [f"l-{name}", f"r-{name}"]


def slider_factors(names: list[str], target: Target) -> dict[str, Floats]:
    """Factors (f, n, 3) of the sliders for the head's parts, by slider."""
    factors = {}
    for stem in sorted({re.sub("^[lr]-", "", name) for name in names}):
        spread = next((sd for pattern, sd in SPREADS.items() if re.match(pattern, stem)), 0)
        start, _, end = stem.rpartition("-")
        pairs = [pair.split() for pair in (*_OPPOSITES, "l r") if end in pair.split()]
        ends = [f"{start}-{word}" for word in pairs[0]] if pairs else [stem]
        if not all(both_sides(one, names)[0] in names for one in ends):
            ends = [stem]
        if not spread or stem != ends[0]:
            continue
        sides = np.array([[target(name) for name in both_sides(one, names)] for one in ends])
        # A slider mixes in one target to its left and another to its right.
        parts = (
            sides if len(ends) == 1 else [(sides[1] - sides[0]) / 2, _CURVED * sides.mean(axis=0)]
        )
        alike = [part.sum(axis=0) for part in parts]
        unlike = [_ONE_SIDED * (part[0] - part[1]) for part in parts[:1] if len(part) == 2]
        factors[stem] = spread * np.array(alike + unlike)
    return factors


def with_less_sliding(name: str, factors: Floats, spokes: Floats) -> Floats:
    """`spokes` (n, 3) lead from the head's centre to each vertex."""
    kept = next((share for pattern, share in SLIDING.items() if re.match(pattern, name)), 1)
    outwards = unit_vectors(spokes / np.square(_HEAD_RADII))
    calmer: Floats = kept * factors + (1 - kept) * dots(factors, outwards)[..., None] * outwards
    return calmer


def neck_factors(mean: Floats, face_centre: Floats) -> Floats:
    """The neck bent forwards, twisted and bent sideways by a few degrees under a still head."""
    spokes = mean - face_centre - [0, -35, -75]
    below = np.clip((spokes @ [0, -0.85, -0.53] - 25) / 70, 0, 1)
    blend = (3 - 2 * below) * below**2
    return np.array([np.radians(5) * blend[:, None] * np.cross(axis, spokes) for axis in np.eye(3)])


def relief_factors(mean: Floats, normals: Floats, face_weights: Floats) -> Floats:
    """Soft tissue that is thicker here and thinner there, alike on both sides.

    No slider covers this. Without it, a fit slides features about to explain a dimple.
    """
    width, deviation = RELIEF_MM
    folded = np.column_stack([np.hypot(mean[:, 0], 4), mean[:, 1:]])
    sites = folded[face_weights > 0]
    centres = sites[spread_out(sites, _RELIEF_SITES)]
    bumps = np.exp(-((cdist(centres, folded) / width) ** 2))
    bumps *= deviation / np.sqrt(np.average((bumps**2).sum(axis=0), weights=face_weights))
    factors: Floats = bumps[..., None] * normals
    return factors


def without_pose_and_size(factors: Floats, mean: Floats, face_weights: Floats) -> Floats:
    """The factors, less the small similarity that best explains each on the face."""
    spokes = mean - np.average(mean, axis=0, weights=face_weights)
    shifts = [np.broadcast_to(axis, mean.shape) for axis in np.eye(3)]
    motions = np.array([*shifts, spokes, *(np.cross(axis, spokes) for axis in np.eye(3))])
    weighted = (motions * face_weights[:, None]).reshape(7, -1)
    amounts = np.linalg.solve(
        weighted @ motions.reshape(7, -1).T, weighted @ factors.reshape(len(factors), -1).T
    )
    return factors - np.tensordot(amounts.T, motions, 1)


def principal_modes(factors: Floats, weights: Floats, count: int) -> Floats:
    """The `count` strongest modes (count, n, 3), in standard deviations."""
    rows = (factors * np.sqrt(weights)[:, None]).reshape(len(factors), -1)
    mixes = np.linalg.eigh(rows @ rows.T)[1][:, : -count - 1 : -1]
    mixes *= np.sign(mixes[abs(mixes).argmax(axis=0), np.arange(count)])
    return np.tensordot(mixes.T, factors, 1)
