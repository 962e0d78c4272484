"""Each model's landmark models: shipped for the starter, and otherwise trained once and kept."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.detection.localiser import STRIDES, Localiser
from ..core.detection.regression import STEPS, Regressor
from ..core.detection.shape_model import ShapeModel
from ..core.detection.surface_model import CONTROL_POINTS, SurfaceModels
from ..core.errors import HeadfitError
from ..core.model.morphable import MorphableModel
from ..core.training.landmark_models import LandmarkModels, train_landmark_models
from ..formats.archive import ArchiveFormat, Arrays
from .catalogue import STARTER, Progress, home

SHIPPED = Path(__file__).parents[1] / "assets" / "starter.landmarks.npz"
# Raise the version whenever the features or STEPS change: files of other versions are retrained.
FORMAT = ArchiveFormat(
    kind="landmark model", version=1, max_bytes=200_000_000, remedy="Reinstall Headfit."
)


def landmark_models_for(model: MorphableModel, progress: Progress | None = None) -> LandmarkModels:
    """Load them, or train them first. `progress` may raise to cancel.

    Processes that train at once need no lock: each writes the same content, atomically.
    """
    if model.name == STARTER:
        return read_landmark_models(SHIPPED)
    path = cache_path(model)
    with suppress(HeadfitError):  # not there yet, or damaged
        return read_landmark_models(path)
    text = f"Training landmarks for {model.name}"
    models = train_landmark_models(model, lambda share: progress(share, text) if progress else None)
    with suppress(HeadfitError):  # a read-only home costs time, not results
        write_landmark_models(path, model, models)
    return models


def cache_path(model: MorphableModel) -> Path:
    return home() / "landmarks" / f"{fingerprint(model)}.v{FORMAT.version}.npz"


def fingerprint(model: MorphableModel) -> str:
    """Changes with the model's shapes, and with where its landmarks sit."""
    digest = hashlib.sha256(model.content_hash.encode())
    for name, group in sorted(model.landmark_sets.items()):
        digest.update(repr((name, group.names, group.spots.corners.tolist())).encode())
        digest.update(group.spots.weights.astype("<f4").tobytes())
    return digest.hexdigest()[:24]


def write_landmark_models(path: Path, model: MorphableModel, models: LandmarkModels) -> None:
    regressor = models.regressor
    arrays: Arrays = {"start": regressor.start, "variances": regressor.variances}
    for number, linear in enumerate(regressor.maps):
        arrays |= {f"weights{number}": linear[:-1].astype(np.float16), f"bias{number}": linear[-1]}
    for number, localiser in enumerate(models.localisers.values()):
        arrays |= localiser_arrays(localiser, f"set{number}_")
    sets = [[name, localiser.names] for name, localiser in models.localisers.items()]
    FORMAT.write(path, {"fingerprint": fingerprint(model), "sets": sets}, arrays)


def read_landmark_models(path: Path) -> LandmarkModels:
    with FORMAT.reading(path) as (header, arrays):
        maps = tuple(
            np.vstack([arrays[f"weights{number}"], arrays[f"bias{number}"]]).astype(np.float32)
            for number in range(len(STEPS))
        )
        localisers = {
            name: localiser_from(arrays, names, f"set{number}_")
            for number, (name, names) in enumerate(header["sets"])
        }
        return LandmarkModels(localisers, Regressor(arrays["start"], maps, arrays["variances"]))


def localiser_arrays(localiser: Localiser, prefix: str = "") -> Arrays:
    arrays = {**vars(localiser.shape), "nose_tip": localiser.nose_tip}
    for level, surfaces in enumerate(localiser.surfaces):
        arrays |= {f"means{level}": surfaces.means, f"whiteners{level}": surfaces.whiteners}
    return {prefix + name: array.astype(np.float32) for name, array in arrays.items()}


def localiser_from(arrays: Arrays, names: Sequence[str], prefix: str = "") -> Localiser:
    """Raises KeyError or ValueError if the arrays do not make a localiser for `names`."""

    def part(name: str, *shape: int) -> Floats:
        if not np.isfinite(array := arrays[prefix + name].astype(np.float32)).all():
            raise ValueError(f"{name} is not finite")
        return array.reshape(shape)

    mean, controls = part("mean", -1, 3), CONTROL_POINTS**2
    if (count := len(mean)) < len(names):
        raise ValueError("it has more names than points")
    modes = part("modes", -1, 3 * count)
    surfaces = tuple(
        SurfaceModels(
            part(f"means{level}", count, controls), part(f"whiteners{level}", count, controls, -1)
        )
        for level in range(len(STRIDES))
    )
    shape = ShapeModel(mean, modes, part("deviations", len(modes)))
    return Localiser(tuple(map(str, names)), shape, surfaces, part("nose_tip", 3))
