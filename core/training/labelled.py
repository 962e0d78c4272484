"""Training the paper's localiser on a user's own labelled scans."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..detection.localiser import Example, Localiser
from ..detection.range_map import range_map
from ..errors import HeadfitError
from ..geometry.mesh import lengths
from ..landmarks.marking import distinct_names, listed
from ..model.landmarks import INNER
from ..scan.target import Target

_MISLABELLED_MM = 22.0  # from the point's usual place; more than any expression moves it


class TrainingSet:
    """Collects labelled scans one at a time, keeping only what training needs of each.

    The paper's shape model needs many points to hold a few in place, so detected ones are added.
    """

    def __init__(self) -> None:
        self._names: tuple[str, ...] = ()
        self._examples: dict[str, Example] = {}

    def add(
        self, label: str, target: Target, detected: Floats, names: Sequence[str], points: Floats
    ) -> None:
        """`points` (n, 3) are in the scan's coordinates. Every scan must have the first one's.

        `detected` (68, 3) are in the target's frame.
        """
        given = distinct_names(names)
        if missing := listed(given, ~np.isfinite(points.sum(axis=1))):
            raise HeadfitError(f"Some points are missing or off the surface: {missing}.")
        rows = {name.casefold(): row for row, name in enumerate(given)}
        self._names = self._names or given
        if odd := rows.keys() ^ {name.casefold() for name in self._names}:
            raise HeadfitError(
                f"Its points are not those of the first scan: {', '.join(sorted(odd)[:5])}."
            )
        ordered = points[[rows[name.casefold()] for name in self._names]]
        everything = np.vstack([target.to_scan.inverse().apply(ordered), detected[INNER]])
        self._examples[label] = Example.of(range_map(target), everything)

    def __len__(self) -> int:
        return len(self._examples)

    def drop_mislabelled(self) -> dict[str, str]:
        """Leave out scans with a point far from its usual place, and say why for each."""
        if not self._examples:
            return {}
        points = np.array([one.points[: len(self._names)] for one in self._examples.values()])
        far = lengths(points - np.median(points, axis=0)) > _MISLABELLED_MM
        reasons = {
            label: f"Some points are far from their usual place, or out of order: {strays}."
            for label, chosen in zip(self._examples, far, strict=True)
            if (strays := listed(self._names, chosen))
        }
        for label in reasons:
            del self._examples[label]
        return reasons

    def hidden_points(self) -> str:
        """The points that mostly lie where the localiser cannot look, such as on the crown."""
        seen = np.mean([example.seen for example in self._examples.values()], axis=0)
        return listed(self._names, seen[: len(self._names)] < 0.5)

    def learn(self) -> Localiser:
        return Localiser.learn(self._names, list(self._examples.values()))
