"""Loading and installing models by name or by content."""

from functools import lru_cache
from pathlib import Path

from ..core.errors import HeadfitError
from ..core.model.morphable import MorphableModel
from ..core.registration import Registration
from ..formats.models.model_file import read_model, write_model
from .catalogue import STARTER, existing_path, installed, name_of, vacant_path


def load_model(name: str = STARTER) -> MorphableModel:
    """The same object for as long as the file is unchanged, so do not write to its arrays."""
    return _load(existing_path(name))


def find_model(content_hash: str) -> MorphableModel | None:
    """The installed model with this content, whatever it is now called."""
    for entry in installed():
        if not entry.problem and entry.content_hash == content_hash:
            return _load(entry.path)
    return None


def model_for(registration: Registration) -> MorphableModel:
    """The very model that made this head, whatever it is now called."""
    if (model := find_model(registration.model_hash)) is None:
        raise HeadfitError(
            f"The head was registered with the model {registration.model_name!r} "
            f"({registration.model_hash[:8]}), which is not installed. Add that model, or register "
            "the scan again."
        )
    return model


def install_model(model: MorphableModel, name: str, *, replace: bool = False) -> Path:
    path = vacant_path(name, replace=replace)
    write_model(path, model)
    return path


def _load(path: Path) -> MorphableModel:
    status = path.stat()
    return _read_version(path, (status.st_mtime_ns, status.st_size, status.st_ino))


@lru_cache(maxsize=3)
def _read_version(path: Path, _version: tuple[int, ...]) -> MorphableModel:
    return read_model(path, name_of(path))
