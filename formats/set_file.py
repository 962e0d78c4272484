"""`NAME.set.npz`: a user's own landmark set. Only a trained set needs scipy to be read."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.geometry.surface_points import SurfacePoints
from ..core.model.landmarks import LandmarkSet
from ..core.model.morphable import MorphableModel
from .archive import ArchiveFormat, Arrays

if TYPE_CHECKING:
    from ..core.detection.localiser import Localiser

_FORMAT = ArchiveFormat(
    kind="landmark set", version=1, max_bytes=200_000_000, remedy="Mark or train the set again."
)


@dataclass(frozen=True, kw_only=True)
class SetHeader:
    """What a set's file says of itself. A trained set has no model."""

    count: int = 0
    model_name: str = ""
    model_hash: str = ""


def write_marked_set(path: Path, model: MorphableModel, marked: LandmarkSet) -> None:
    header = {"names": marked.names, "model_name": model.name, "model_hash": model.content_hash}
    _FORMAT.write(path, header, vars(marked.spots))


def write_trained_set(path: Path, localiser: "Localiser") -> None:
    from .localisers_file import localiser_arrays

    header = {"names": localiser.names, "model_name": "", "model_hash": ""}
    _FORMAT.write(path, header, localiser_arrays(localiser))


def read_set_header(path: Path) -> SetHeader:
    with _FORMAT.reading_header(path) as header:
        return SetHeader(
            count=len(header["names"]),
            model_name=str(header["model_name"]),
            model_hash=str(header["model_hash"]),
        )


def read_set(path: Path, vertices: int) -> "LandmarkSet | Localiser":
    """A trained set, or one that was marked on a model with this many `vertices`."""
    with _FORMAT.reading(path) as (header, arrays):
        names = tuple(map(str, header["names"]))
        if header["model_hash"]:
            return LandmarkSet(names, _spots(arrays, len(names), vertices))
        from .localisers_file import localiser_from

        return localiser_from(arrays, names)


def _spots(arrays: Arrays, count: int, vertices: int) -> SurfacePoints:
    corners = arrays["corners"].astype(np.int64, casting="same_kind").reshape(count, 3)
    weights = arrays["weights"].astype(float).reshape(count, 3)
    if corners.min() < 0 or corners.max() >= vertices or not np.allclose(weights.sum(axis=1), 1):
        raise ValueError("its points are not on the model")
    return SurfacePoints(corners, weights)
