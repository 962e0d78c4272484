"""Finding a probe among enrolled heads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from .measures import Measure
from .thresholds import calibrated_threshold, sample_of


@dataclass(frozen=True)
class Match:
    """A person, the nearest of their enrolled heads, and its distance from the probe."""

    person: str
    head: str
    distance: float


@dataclass(frozen=True)
class Identification:
    """The nearest people, best first. Distances and `threshold` are in `unit`."""

    matches: tuple[Match, ...]
    threshold: float
    measure: str
    unit: str

    @property
    def person(self) -> str | None:
        """Who the probe is, or None for "not in the gallery"."""
        best = self.matches[0]
        return best.person if best.distance <= self.threshold else None

    @property
    def summary(self) -> str:
        return f"{self.person or 'Not in the gallery'} (threshold {self.threshold:.4g} {self.unit})"


class Search:
    """Enrolled heads, ready for queries: `features` (n, ...) of `measure`, in any order."""

    def __init__(
        self, measure: Measure, features: Floats, people: Sequence[str], heads: Sequence[str]
    ) -> None:
        self.measure, self._features = measure, features
        self._people, self._heads = people, heads
        numbers: dict[str, int] = {}
        self._labels = np.array([numbers.setdefault(person, len(numbers)) for person in people])
        self._by_person = np.argsort(self._labels, kind="stable")
        self._bounds = np.r_[0, np.cumsum(np.bincount(self._labels))]
        if measure.on_coefficients:
            self._squares = np.einsum("nk,nk->n", features, features)

    @cached_property
    def threshold(self) -> float:
        rows = self._by_person[sample_of(len(self._labels), self.measure)]
        distances = self.measure.among(self._features[rows])
        return calibrated_threshold(self.measure, distances, self._labels[rows], len(self._labels))

    def nearest(self, probe: Floats, count: int) -> tuple[Match, ...]:
        """The `count` people nearest the features `probe`."""
        ranks = self._ranking(probe)[self._by_person]
        best = np.minimum.reduceat(ranks, self._bounds[:-1])
        count = min(count, len(best))
        rows = [self._best_row(ranks, p) for p in np.argpartition(best, count - 1)[:count]]
        distances = self.measure.between(probe, self._features[rows])
        return tuple(
            Match(self._people[rows[i]], self._heads[rows[i]], float(distances[i]))
            for i in np.argsort(distances, kind="stable")
        )

    def _ranking(self, probe: Floats) -> Floats:
        """Values (n,) in the order of the distances: for coefficients, one matrix product."""
        if not self.measure.on_coefficients:
            return self.measure.between(probe, self._features)
        ranks: Floats = self._squares - 2 * (self._features @ probe.astype(self._features.dtype))
        return ranks

    def _best_row(self, ranks: Floats, person: int) -> int:
        start, end = self._bounds[person : person + 2]
        return int(self._by_person[start + ranks[start:end].argmin()])
