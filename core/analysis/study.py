"""A study: many heads superimposed, with the statistics of what was really scanned."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from ..errors import HeadfitError
from ..geometry.pca import Components, principal_components
from ..geometry.procrustes import superimpose
from ..landmarks.reading import read_landmarks
from ..model.landmarks import MULTI_PIE
from ..model.morphable import MorphableModel
from ..registration import Registration
from ..rig.expressions import neutral_vertices
from .choices import MIN_MEASURED, VERTICES
from .heads import check_model, is_sound, lies_on, real_scale, region_mask

_FEWEST_POINTS = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    """Heads after generalised Procrustes analysis.

    shapes: (n, p, 3), upright. The points in `basis` are centred, with a centroid size of 1.
    measured: (n, p) points that lie on scanned surface.
    basis: (p,) the points that the alignment, the sizes and the components rest on.
    centroid_sizes: (n,) in millimetres; NaN for a head whose unit is not stated.
    left_out: the reason for each head that does not count.
    """

    model: MorphableModel
    names: tuple[str, ...]
    point_names: tuple[str, ...]
    shapes: Floats
    measured: Mask
    basis: Mask
    centroid_sizes: Floats
    components: Components
    left_out: dict[str, str]

    @property
    def real_size(self) -> bool:
        return bool(np.isfinite(self.centroid_sizes).all())

    @property
    def summary(self) -> str:
        size = "in millimetres" if self.real_size else "at a size of 1, as a unit is not stated"
        return (
            f"{len(self.names)} heads, {size}. {np.count_nonzero(self.basis):,} of "
            f"{len(self.basis):,} points lie in the region and were scanned often enough."
        )


class StudyBuilder:
    """Takes up to `count` heads one at a time, keeping only their `points`.

    points: the name of a landmark set, or "vertices".
    region, min_measured: the statistics rest on the points of the region that were scanned in at
        least this share of the heads.
    """

    def __init__(
        self,
        model: MorphableModel,
        count: int,
        *,
        points: str = MULTI_PIE,
        region: str = "head",
        min_measured: float = MIN_MEASURED,
        remove_expression: bool = False,
    ) -> None:
        if not 0 <= min_measured <= 1:
            raise HeadfitError(f"The measured share is {min_measured}. Use a value from 0 to 1.")
        if points not in (allowed := [*model.landmark_sets, VERTICES]):
            raise HeadfitError(f"Unknown points {points!r}. Use one of: {', '.join(allowed)}.")
        self.left_out: dict[str, str] = {}
        self._model, self._set = model, model.landmark_sets.get(points)
        self._min_measured, self._remove_expression = min_measured, remove_expression
        self._upright, self._in_region = model.mean, region_mask(model, region)
        if self._set is not None:
            self._upright = self._set.spots.on(model.mean)
            self._in_region = lies_on(self._set.spots, self._in_region) | (region == "head")
        self._shapes = np.empty((count, *self._upright.shape), np.float32)
        self._measured = np.empty(self._shapes.shape[:2], bool)
        self._scales: dict[str, float] = {}

    def add(self, name: str, head: Registration) -> None:
        """Only a good or accepted fit counts."""
        check_model(name, head, self._model)
        if is_sound(head):
            row = len(self._scales)
            self._shapes[row], self._measured[row] = self._points(head)
            self._scales[name] = real_scale(head)
        else:
            self.left_out[name] = f"The fit is neither good nor accepted. {head.message}"

    def _points(self, head: Registration) -> tuple[Floats, Mask]:
        vertices = neutral_vertices(self._model, head) if self._remove_expression else head.vertices
        if self._set is None:
            return vertices, head.measured
        found = read_landmarks(self._model, head, self._set)
        relaxing = self._set.spots.on(vertices) - self._set.spots.on(head.vertices)
        return head.to_scan.inverse().apply(found.points) + relaxing, ~found.estimated

    def finish(self) -> Study:
        """Superimpose the heads. Call this once."""
        if (count := len(self._scales)) < 2:
            raise HeadfitError(
                f"Only {count} of the {len(self._shapes)} heads are good or accepted fits, and a "
                "study needs two or more. Add heads, or look at the doubtful fits and accept them."
            )
        shapes, measured = self._shapes[:count], self._measured[:count]
        basis = self._in_region & (measured.mean(axis=0) >= self._min_measured - 1e-9)
        if len(chosen := np.flatnonzero(basis)) < _FEWEST_POINTS:
            raise HeadfitError(
                f"Fewer than {_FEWEST_POINTS} points were scanned in {self._min_measured:.0%} of "
                "the heads. Leave out the partial scans, or lower that share."
            )
        sizes = superimpose(shapes, self._upright, chosen)
        numbered = (f"v{index}" for index in range(len(basis)))
        return Study(
            model=self._model,
            names=tuple(self._scales),
            point_names=tuple(numbered) if self._set is None else self._set.names,
            shapes=shapes,
            measured=measured,
            basis=basis,
            centroid_sizes=sizes * list(self._scales.values()),
            components=principal_components(shapes, chosen),
            left_out=self.left_out,
        )
