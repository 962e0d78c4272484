"""Users' own landmark sets, kept by name in their data folder. Listing them needs no scipy.

A marked set is spots on one model's surface. A trained set is the paper's localiser, learned from
labelled scans, and works with every model.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import HeadfitError
from ..core.model.landmarks import ANTHROPOMETRIC, MULTI_PIE, PAPER, LandmarkSet
from ..core.model.morphable import MorphableModel
from ..formats.set_file import (
    SetHeader,
    read_set,
    read_set_header,
    write_marked_set,
    write_trained_set,
)
from .catalogue import home, name_key

if TYPE_CHECKING:
    from ..core.detection.localiser import Localiser

_SUFFIX = ".set.npz"


@dataclass(frozen=True, kw_only=True)
class SavedSet(SetHeader):
    """A set in the library. If its file cannot be read, `problem` says why."""

    name: str
    problem: str = ""

    def suits(self, model_hash: str) -> bool:
        return not self.problem and self.model_hash in ("", model_hash)


def set_path(name: str) -> Path:
    """Where the set of this name is, or would be. Letter case is ignored."""
    return home() / "sets" / f"{name_key(name, 'landmark set')}{_SUFFIX}"


def saved_sets() -> list[SavedSet]:
    return [_describe(path) for path in sorted((home() / "sets").glob(f"[!.]*{_SUFFIX}"))]


def vacant_set_path(name: str, *, replace: bool = False) -> Path:
    """Where to save a set, unless that would hide or lose another."""
    path = set_path(name)
    if path.name.removesuffix(_SUFFIX) in (MULTI_PIE, PAPER, ANTHROPOMETRIC):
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
    write_marked_set(path, model, marked)
    return path


def save_trained_set(name: str, localiser: "Localiser", *, replace: bool = False) -> Path:
    path = vacant_set_path(name, replace=replace)
    write_trained_set(path, localiser)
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
    header = read_set_header(path)
    if header.model_hash not in ("", model.content_hash):
        raise HeadfitError(
            f"The set {name!r} was marked on another model ({header.model_name!r}, as it "
            "was then). Use that model, or mark the points again."
        )
    return read_set(path, len(model.mean))


def remove_set(name: str) -> None:
    try:
        set_path(name).unlink()
    except OSError as error:
        raise HeadfitError(
            f"Cannot remove the set {name!r}: {error.strerror}. `headfit set list` shows yours."
        ) from error


def _describe(path: Path) -> SavedSet:
    name = path.name.removesuffix(_SUFFIX)
    try:
        return SavedSet(name=name, **vars(read_set_header(path)))
    except HeadfitError as error:
        return SavedSet(name=name, problem=str(error))
