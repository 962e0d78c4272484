"""The localiser of Guan et al., section 5: local search and shape constraint in turn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import HeadfitError
from ..geometry.mesh import lengths
from ..scan.target import Target
from .range_map import RangeMap, principal_curvatures, range_map, unrolled
from .shape_model import ShapeModel
from .surface_model import BEZIER, Descriptor, SurfaceModels, square_offsets

STRIDES = (3, 2, 1)  # cells between control points: patches of 38, 25 and 13 mm in turn
FEWEST_EXAMPLES = 10
_ITERATIONS = 5  # at each stride
_SETTLED_MM = 0.1
_SNAP_MM = 4.0
_NOSE_EXTENT = np.array([[-30, -56], [30, 4]])
_USUAL_NOSE_TIP = np.array([0, -33, 108])
_NOSE_REACH_MM = 28


@dataclass(frozen=True, eq=False)
class Example:
    """What training keeps of one labelled scan, in the head frame.

    features: (strides, n, d). seen: (n,) the points that lie on scanned surface.
    """

    points: Floats
    features: Floats
    seen: Mask
    nose_tip: Floats

    @classmethod
    def of(cls, surface: RangeMap, points: Floats, descriptor: Descriptor = BEZIER) -> "Example":
        features = [descriptor.measure(surface, _centres(points), stride) for stride in STRIDES]
        return cls(points, np.array(features), _on_scan(surface, points), nose_tip(surface))


@dataclass(frozen=True, eq=False)
class Localiser:
    """The paper's models for one set of points, with one SurfaceModels for each of STRIDES.

    names: of the first points. Any more only steady the shape, and are not reported.
    nose_tip: (3,) where curvature finds it on the mean shape.
    """

    names: tuple[str, ...]
    shape: ShapeModel
    surfaces: tuple[SurfaceModels, ...]
    nose_tip: Floats

    @classmethod
    def learn(
        cls, names: Sequence[str], examples: Sequence[Example], descriptor: Descriptor = BEZIER
    ) -> "Localiser":
        if len(examples) < FEWEST_EXAMPLES:
            raise HeadfitError(
                f"Training needs at least {FEWEST_EXAMPLES} labelled scans, and has "
                f"{len(examples)}. Label more, or mark the points on one registered head instead."
            )
        seen = np.array([example.seen for example in examples]).T
        seen |= seen.sum(axis=1, keepdims=True) < FEWEST_EXAMPLES  # too few to be choosy
        surfaces = [
            SurfaceModels.learn(
                [rows[usable] for rows, usable in zip(level, seen, strict=True)],
                descriptor.expansion,
            )
            for level in np.stack([example.features for example in examples], axis=2)
        ]
        return cls(
            tuple(names),
            ShapeModel.learn(np.array([example.points for example in examples])),
            tuple(surfaces),
            np.median([example.nose_tip for example in examples], axis=0),
        )

    def start(self, surface: RangeMap) -> Floats:
        """The mean shape (n, 3), hung on the scan's nose tip."""
        return self.shape.mean + nose_tip(surface) - self.nose_tip


def localise(
    localiser: Localiser, target: Target, descriptor: Descriptor = BEZIER
) -> tuple[Floats, Floats]:
    """The paper's method alone: points (n, 3) in the scan's coordinates, and their confidence.

    A point's confidence falls as its patch gets less like those of the training set.
    """
    surface = range_map(target)
    points = localiser.start(surface)
    for stride, models in zip(STRIDES, localiser.surfaces, strict=True):
        for _ in range(_ITERATIONS):
            candidates = _centres(points)[:, None] + square_offsets(1)
            scores = models.scores(descriptor.measure(surface, candidates, stride))
            best = candidates[np.arange(len(points)), scores.argmin(axis=1)]
            matches = surface.vertices.reshape(-1, 3)[surface.cells(best)]
            # A match counts for little where much of its patch is filled-in hole.
            patches = surface.cells(best[:, None] + stride * square_offsets(3))
            weight = surface.seen.take(patches).mean(axis=1) ** 4 + 1e-3
            before, points = points, localiser.shape.constrain(matches, weight)
            if lengths(points - before).mean() < _SETTLED_MM:
                break
    on_scan = _on_scan(surface, points)
    points = np.where(on_scan[:, None], surface.on_surface(points), points)
    likeness = 1 / (1 + scores.min(axis=1) / (4 * models.dimensions))
    confidence = np.where(on_scan, likeness, np.minimum(likeness, 0.3))
    named = slice(len(localiser.names))
    return target.to_scan.apply(points[named]), confidence[named]


def nose_tip(surface: RangeMap) -> Floats:
    """The middle (3,) of the patch near the face's centre that is most convex all round."""
    middle = surface.cropped(_NOSE_EXTENT)
    near = (lengths(middle.vertices - _USUAL_NOSE_TIP) < _NOSE_REACH_MM) & (middle.seen > 0.5)
    convexity = principal_curvatures(middle, 4.0)[0] * near
    if convexity.max() <= 0:
        return _USUAL_NOSE_TIP.astype(float)
    weights = np.maximum(convexity - 0.7 * convexity.max(), 0)
    tip: Floats = np.tensordot(weights, middle.vertices, 2) / weights.sum()
    return tip


def _centres(points: Floats) -> Ints:
    return np.rint(unrolled(points)[:, :2]).astype(int)


def _on_scan(surface: RangeMap, points: Floats) -> Mask:
    return surface.covers(points) & (lengths(surface.on_surface(points) - points) < _SNAP_MM)
