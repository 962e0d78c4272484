"""Users' own landmark sets, kept by name in their data folder. Listing them needs no scipy.

A marked set is spots on one model's surface. A trained set is the paper's localiser, learned from
labelled scans, and works with every model.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import HeadfitError
from ..core.geometry.surface_points import SurfacePoints
from ..core.model.landmarks import ANTHROPOMETRIC, MULTI_PIE, PAPER, LandmarkSet
from ..core.model.morphable import MorphableModel
from ..formats.archive import ArchiveFormat, Arrays
from .catalogue import home, name_key

if TYPE_CHECKING:
    from ..core.detection.localiser import Localiser

SUFFIX = ".set.npz"
_FORMAT = ArchiveFormat(
    kind="landmark set", version=1, max_bytes=200_000_000, remedy="Mark or train the set again."
)


@dataclass(frozen=True)
class SavedSet:
    """What a set's file says of itself. A trained set has no model; a damaged one a `problem`."""

    name: str
    count: int = 0
    model_name: str = ""
    model_hash: str = ""
    problem: str = ""

    def suits(self, model_hash: str) -> bool:
        return not self.problem and self.model_hash in ("", model_hash)


def set_path(name: str) -> Path:
    """Where the set of this name is, or would be. Letter case is ignored."""
    return home() / "sets" / f"{name_key(name, 'landmark set')}{SUFFIX}"


def saved_sets() -> list[SavedSet]:
    return [_describe(path) for path in sorted((home() / "sets").glob(f"[!.]*{SUFFIX}"))]


def vacant_set_path(name: str, *, replace: bool = False) -> Path:
    """Where to save a set, unless that would hide or lose another."""
    path = set_path(name)
    if path.name.removesuffix(SUFFIX) in (MULTI_PIE, PAPER, ANTHROPOMETRIC):
        raise HeadfitError(f"{name!r} is one of Headfit's own sets. Choose another name.")
    if path.exists() and not replace:
        raise HeadfitError(
            f"There is already a set named {name!r}. Choose another name, or remove it first."
        )
    return path


def save_marked_set(
    name: str, model: MorphableModel, marked: LandmarkSet, *, replace: bool = False
) -> Path:
    path = vacant_set_path(name, replace=replace)
    header = {"names": marked.names, "model_name": model.name, "model_hash": model.content_hash}
    _FORMAT.write(path, header, vars(marked.spots))
    return path


def save_trained_set(name: str, localiser: "Localiser", *, replace: bool = False) -> Path:
    from .landmark_models import localiser_arrays

    path = vacant_set_path(name, replace=replace)
    header = {"names": localiser.names, "model_name": "", "model_hash": ""}
    _FORMAT.write(path, header, localiser_arrays(localiser))
    return path


def load_set(name: str, model: MorphableModel) -> "LandmarkSet | Localiser":
    """One of the model's sets or of the user's, for `Registrar.landmarks`."""
    if (key := name.strip().lower()) in model.landmark_sets:
        return model.landmark_sets[key]
    if not (path := set_path(name)).is_file():
        own = [saved.name for saved in saved_sets() if saved.suits(model.content_hash)]
        raise HeadfitError(
            f"There is no landmark set named {name!r}. "
            f"Use one of: {', '.join([*model.landmark_sets, *own])}."
        )
    with _FORMAT.reading(path) as (header, arrays):
        names = tuple(map(str, header["names"]))
        if not header["model_hash"]:
            from .landmark_models import localiser_from

            return localiser_from(arrays, names)
        if header["model_hash"] != model.content_hash:
            raise HeadfitError(
                f"The set {name!r} was marked on another model ({header['model_name']!r}, as it "
                "was then). Use that model, or mark the points again."
            )
        return LandmarkSet(names, _spots(arrays, len(names), len(model.mean)))


def remove_set(name: str) -> None:
    try:
        set_path(name).unlink()
    except OSError as error:
        raise HeadfitError(
            f"Cannot remove the set {name!r}: {error.strerror}. `headfit set list` shows yours."
        ) from error


def _spots(arrays: Arrays, count: int, vertices: int) -> SurfacePoints:
    corners = arrays["corners"].astype(np.int64, casting="same_kind").reshape(count, 3)
    weights = arrays["weights"].astype(float).reshape(count, 3)
    if corners.min() < 0 or corners.max() >= vertices or not np.allclose(weights.sum(axis=1), 1):
        raise ValueError("its points are not on the model")
    return SurfacePoints(corners, weights)


def _describe(path: Path) -> SavedSet:
    name = path.name.removesuffix(SUFFIX)
    try:
        with _FORMAT.reading_header(path) as header:
            return SavedSet(
                name, len(header["names"]), str(header["model_name"]), str(header["model_hash"])
            )
    except HeadfitError as error:
        return SavedSet(name, problem=str(error))
