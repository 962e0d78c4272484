"""Installing a model so that it is ready to fit, and removing it without a trace."""

from contextlib import suppress
from pathlib import Path

from ..core.errors import HeadfitError
from ..core.model.assembly import RawModel
from ..core.model.morphable import MorphableModel
from .catalogue import STARTER, Progress, existing_path, name_of, vacant_path
from .importing import complete, import_model
from .landmark_models import cache_path, landmark_models_for
from .models import find_model, install_model, load_model

_READING_SHARE = 0.3


def add_model(
    path: Path,
    name: str,
    progress: Progress,
    *,
    replace: bool = False,
    ict_digest: str | None = None,
) -> Path:
    """Install from disk. `progress` may raise to cancel, and nothing is then installed."""
    vacant_path(name, replace=replace)
    text = f"Reading {path.name}"
    model = import_model(
        path, name, lambda share: progress(_READING_SHARE * share, text), ict_digest
    )
    return _train_and_install(model, name, progress, replace)


def add_mesh_model(raw: RawModel, name: str, progress: Progress) -> Path:
    """Install a mesh of any pose and size."""
    vacant_path(name)
    progress(0, f"Finding the face of {name}")
    return _train_and_install(complete(raw, name, in_millimetres=False), name, progress, False)


def remove_model(name: str) -> None:
    path, model = existing_path(name), None
    if name_of(path) == STARTER:
        raise HeadfitError("The starter is part of Headfit and cannot be removed.")
    with suppress(HeadfitError):  # a damaged model must be removable too
        model = load_model(name)
    try:
        path.unlink()
        if model and not find_model(model.content_hash):
            cache_path(model).unlink(missing_ok=True)
    except OSError as error:
        raise HeadfitError(
            f"Cannot remove {error.filename}: {error.strerror}. Delete it by hand."
        ) from error


def _train_and_install(model: MorphableModel, name: str, progress: Progress, replace: bool) -> Path:
    progress(_READING_SHARE, f"Training landmarks for {name}")
    landmark_models_for(
        model, lambda share, text: progress(_READING_SHARE + (1 - _READING_SHARE) * share, text)
    )
    return install_model(model, name, replace=replace)
