"""A person's earlier heads, from which the next scan is registered."""

import hashlib
from dataclasses import dataclass

import numpy as np

from .errors import HeadfitError
from .registration import Registration

# A head with one of these doubts may not lie on the face, so nothing starts from it.
_ASTRAY = {"partial_face", "featureless", "discord", "other_person"}


@dataclass(frozen=True, eq=False)
class History:
    """baseline: the template of every later head; None until a sequence has one.

    recent: up to two consecutive frames of a sequence, the latest last.
    broken: a bad frame came after those.
    """

    baseline: Registration | None = None
    recent: tuple[Registration, ...] = ()
    broken: bool = False

    def then(self, frame: Registration | None) -> "History":
        """After one more frame, which is None if it failed."""
        if frame is None or is_astray(frame):
            return History(self.baseline, self.recent[-1:], broken=True)
        before = () if self.broken else self.recent[-1:]
        return History(self.baseline or frame, (*before, frame))

    @property
    def digest(self) -> str:
        """Changes with the heads' shapes and places, but not with an acceptance or a unit."""
        digest = hashlib.sha256()
        for head in filter(None, (self.baseline, *self.recent)):
            for part in (head.vertices, head.expression, head.to_scan.matrix):
                digest.update(np.asarray(part, np.float32).tobytes())
        return digest.hexdigest()


def is_astray(head: Registration) -> bool:
    return any(doubt.code in _ASTRAY for doubt in head.doubts)


def check_baseline(baseline: Registration, model_name: str, model_hash: str) -> None:
    if baseline.model_hash != model_hash:
        raise HeadfitError(
            f"The baseline was fitted with another model ({baseline.model_name!r}) than this one "
            f"({model_name!r}). Choose its model, or register the baseline's scan again."
        )
    if not baseline.measured.any():
        raise HeadfitError("The baseline lies on no scan. Choose a head that was registered.")
