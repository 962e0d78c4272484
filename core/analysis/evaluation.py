"""Leave-one-out recognition figures from the distances between labelled heads."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import HeadfitError
from .measures import Distances, Measure
from .thresholds import calibrated_threshold, sample_of

RECALLS = np.linspace(0, 1, 61)[1:]


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """How well one measure tells people apart. Each scan in turn is the probe.

    rank1: the share of probes whose nearest other scan shows the same person.
    precision: the mean precision at each of RECALLS.
    first_match: for each probe, the distance to that person's nearest other scan; infinite if
        there is none to be found. Someone with a single scan is no probe.
    first_non_match: for each head, the distance to anyone else: what an impostor would score.
    threshold: what a gallery of these heads would use by default.
    """

    measure: str
    unit: str
    people: int
    rank1: float
    mean_average_precision: float
    precision: Floats
    first_match: Floats
    first_non_match: Floats
    threshold: float

    def error_rates(self, thresholds: Floats | float) -> tuple[Floats, Floats]:
        """The shares of impostors accepted and of enrolled people rejected, at each threshold."""
        accepted, kept = (
            np.searchsorted(np.sort(distances), thresholds, side="right") / len(distances)
            for distances in (self.first_non_match, self.first_match)
        )
        return np.asarray(accepted), np.asarray(1 - kept)

    @property
    def equal_error_rate(self) -> float:
        """The lowest rate that one threshold keeps both errors to."""
        thresholds = np.r_[0, self.first_non_match, self.first_match[self.first_match < np.inf]]
        return float(np.maximum(*self.error_rates(thresholds)).min())

    def figures(self) -> dict[str, str | float]:
        accepted, rejected = self.error_rates(self.threshold)
        return {
            "measure": self.measure,
            "unit": self.unit,
            "rank1": self.rank1,
            "mean_average_precision": self.mean_average_precision,
            "threshold": self.threshold,
            "false_accepts": float(accepted),
            "false_rejects": float(rejected),
            "equal_error_rate": self.equal_error_rate,
        }


def evaluate(distances: Distances, people: Mapping[str, str], measure: Measure) -> Evaluation:
    """Score `distances`, given the person in every scan. Scans without a head count as misses."""
    takes = Counter(people.values())
    named, labels = np.unique([people[name] for name in distances.names], return_inverse=True)
    probes = sum(count for count in takes.values() if count > 1)
    if not probes or not labels.any():
        raise HeadfitError(
            f"The {len(people)} scans are labelled as {len(takes)} people, but an evaluation needs "
            "heads of two people or more, and two scans of at least one. Check the labels."
        )
    first_match, first_non_match = np.full(probes, np.inf), np.empty(len(labels))
    rank1, average, precision, probe = 0, 0.0, np.zeros(len(RECALLS)), 0
    for row, (name, gaps) in enumerate(zip(distances.names, distances.matrix, strict=True)):
        same = labels == labels[row]
        others = np.sort(gaps[~same])
        first_non_match[row] = others[0]
        same[row] = False
        if not same.any():
            continue
        matches, wanted = np.sort(gaps[same]), takes[people[name]] - 1
        found = np.arange(1, len(matches) + 1)
        at_match = np.zeros(wanted)
        at_match[found - 1] = found / (found + np.searchsorted(others, matches, side="right"))
        rank1 += at_match[0] == 1
        average += at_match.mean()
        precision += at_match[np.ceil(RECALLS * wanted - 1e-9).astype(int) - 1]
        first_match[probe], probe = matches[0], probe + 1
    rows = np.argsort(labels, kind="stable")[sample_of(len(labels), measure)]
    sample = distances.matrix[np.ix_(rows, rows)]
    return Evaluation(
        measure=distances.measure,
        unit=distances.unit,
        people=len(named),
        rank1=float(rank1 / probes),
        mean_average_precision=float(average / probes),
        precision=precision / probes,
        first_match=first_match,
        first_non_match=first_non_match,
        threshold=calibrated_threshold(measure, sample, labels[rows], len(labels)),
    )
