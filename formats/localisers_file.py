"""Trained localisers of Guan et al., by landmark set."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.detection.localiser import STRIDES, Localiser
from ..core.detection.shape_model import ShapeModel
from ..core.detection.surface_model import CONTROL_POINTS, SurfaceModels
from .archive import ArchiveFormat, Arrays

SHIPPED = Path(__file__).parents[1] / "assets" / "localisers.npz"
# Version 1 also held a regression cascade, which nothing uses.
_FORMAT = ArchiveFormat(
    kind="landmark model", version=2, max_bytes=200_000_000, remedy="Reinstall Headfit."
)


def write_localisers(path: Path, localisers: Mapping[str, Localiser]) -> None:
    arrays: Arrays = {}
    for number, localiser in enumerate(localisers.values()):
        arrays |= localiser_arrays(localiser, f"set{number}_")
    _FORMAT.write(path, {"sets": [[name, one.names] for name, one in localisers.items()]}, arrays)


def read_localisers(path: Path = SHIPPED) -> dict[str, Localiser]:
    with _FORMAT.reading(path) as (header, arrays):
        return {
            name: localiser_from(arrays, names, f"set{number}_")
            for number, (name, names) in enumerate(header["sets"])
        }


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
