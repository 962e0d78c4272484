"""The further landmark sets that a batch writes."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...core.errors import HeadfitError
from ...core.model.landmarks import LandmarkSet
from ...library.sets import load_set, set_path

if TYPE_CHECKING:
    from ...core.detection.localiser import Localiser


@dataclass(frozen=True, eq=False)
class VersionedSet:
    """`version` changes when a user's own set is marked or trained again."""

    group: "LandmarkSet | Localiser"
    version: int


def versioned_set(name: str, model_name: str) -> VersionedSet:
    from ...library.models import load_model

    group, path = load_set(name, load_model(model_name)), set_path(name)
    return VersionedSet(group, zlib.crc32(path.read_bytes()) if path.is_file() else 0)


def remaining_sets(names: Iterable[str], model_name: str) -> dict[str, VersionedSet]:
    """Without those that were removed since an earlier run, or that belong to another model."""
    sets = {}
    for name in names:
        with suppress(HeadfitError):
            sets[name] = versioned_set(name, model_name)
    return sets
