"""Each model's landmark models: shipped for the starter, and otherwise trained once and kept."""

import hashlib
from contextlib import suppress
from pathlib import Path

from ..core.detection.regression import LandmarkModels
from ..core.errors import HeadfitError
from ..core.model.morphable import MorphableModel
from ..core.training.landmark_models import train_landmark_models
from ..formats.landmark_models_file import (
    LANDMARK_MODELS_FORMAT,
    read_landmark_models,
    write_landmark_models,
)
from .catalogue import STARTER, Progress, home

SHIPPED = Path(__file__).parents[1] / "assets" / "starter.landmarks.npz"


def landmark_models_for(model: MorphableModel, progress: Progress | None = None) -> LandmarkModels:
    """Load them, or train them first. `progress` may raise to cancel.

    Processes that train at once need no lock: each writes the same content, atomically.
    """
    if model.name == STARTER:
        return read_landmark_models(SHIPPED)
    with suppress(HeadfitError):  # not there yet, or damaged
        return read_landmark_models(cache_path(model))
    text = f"Training landmarks for {model.name}"
    models = train_landmark_models(model, lambda share: progress(share, text) if progress else None)
    with suppress(HeadfitError):  # a read-only home costs time, not results
        keep_landmark_models(model, models)
    return models


def keep_landmark_models(model: MorphableModel, models: LandmarkModels) -> None:
    write_landmark_models(cache_path(model), fingerprint(model), models)


def cache_path(model: MorphableModel) -> Path:
    return home() / "landmarks" / f"{fingerprint(model)}.v{LANDMARK_MODELS_FORMAT.version}.npz"


def fingerprint(model: MorphableModel) -> str:
    """Changes with the model's shapes, and with where its landmarks sit."""
    digest = hashlib.sha256(model.content_hash.encode())
    for name, group in sorted(model.landmark_sets.items()):
        digest.update(repr((name, group.names, group.spots.corners.tolist())).encode())
        digest.update(group.spots.weights.astype("<f4").tobytes())
    return digest.hexdigest()[:24]
