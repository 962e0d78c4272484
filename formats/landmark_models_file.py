"""The file of a model's trained landmark models."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.detection.localiser import STRIDES, Localiser
from ..core.detection.regression import STEPS, LandmarkModels, Regressor
from ..core.detection.shape_model import ShapeModel
from ..core.detection.surface_model import CONTROL_POINTS, SurfaceModels
from .archive import ArchiveFormat, Arrays

# Raise the version whenever the features or STEPS change: files of other versions are retrained.
LANDMARK_MODELS_FORMAT = ArchiveFormat(
    kind="landmark model",
    version=1,
    max_bytes=200_000_000,
    remedy="Reinstall Headfit.",
)


def write_landmark_models(path: Path, fingerprint: str, models: LandmarkModels) -> None:
    """`fingerprint` names the morphable model that they were trained for."""
    regressor = models.regressor
    arrays: Arrays = {"start": regressor.start, "variances": regressor.variances}
    for number, linear in enumerate(regressor.maps):
        arrays |= {f"weights{number}": linear[:-1].astype(np.float16), f"bias{number}": linear[-1]}
    for number, localiser in enumerate(models.localisers.values()):
        arrays |= localiser_arrays(localiser, f"set{number}_")
    sets = [[name, localiser.names] for name, localiser in models.localisers.items()]
    LANDMARK_MODELS_FORMAT.write(path, {"fingerprint": fingerprint, "sets": sets}, arrays)


def read_landmark_models(path: Path) -> LandmarkModels:
    with LANDMARK_MODELS_FORMAT.reading(path) as (header, arrays):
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
