"""Reading a model in the form that its authors publish it in."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from ...core.errors import HeadfitError
from ...core.geometry.surface_points import SurfacePoints
from ...core.model.assembly import RawModel
from ..archive import DAMAGE, Arrays, check_unpacked_size, read_arrays
from . import flame, gnm
from .ict import read_ict
from .inert_pickle import pickled_arrays

Published = tuple[RawModel, SurfacePoints | None]  # with its 68 points, if they come with it

MAX_SOURCE_BYTES = 1_000_000_000
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2")
_IN_ICT_FOLDER = ("generic_neutral_mesh.obj", "vertex_indices.json")


def read_published(
    path: Path, progress: Callable[[float], None], ict_digest: str | None = None
) -> Published:
    """ICT-FaceKit's folder or archive, GNM's npz, or FLAME's pkl or npz."""
    if not path.exists():
        raise HeadfitError(f"{path} does not exist. Check the path.")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in _ARCHIVES or path.name in _IN_ICT_FOLDER:
        return read_ict(path.parent if path.name in _IN_ICT_FOLDER else path, progress, ict_digest)
    if suffix not in (".npz", ".pkl"):
        raise HeadfitError(
            f"{path.name} is not a kind of model that Headfit reads. Choose ICT-FaceKit's folder "
            "or archive, GNM's .npz, FLAME's .pkl, or a .model.npz."
        )
    published = _read_gnm_or_flame(path)
    progress(1 / 3)
    return published


def _read_gnm_or_flame(path: Path) -> Published:
    try:
        arrays = _arrays(path)
        if gnm.KEY not in arrays:
            return flame.flame_model(arrays), None
        raw, beside = gnm.gnm_model(arrays), path.with_name(gnm.LANDMARK_FILE)
        return raw, gnm.gnm_landmarks(beside, len(raw.mean)) if beside.is_file() else None
    except DAMAGE as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error) or "cut short"
        raise HeadfitError(
            f"{path} is damaged, or is not a GNM or FLAME model ({cause}). Download it again."
        ) from error


def _arrays(path: Path) -> Arrays:
    if path.stat().st_size > MAX_SOURCE_BYTES:
        raise HeadfitError(
            f"{path} is over the limit of {MAX_SOURCE_BYTES / 1e6:,.0f} MB. "
            "Check that it is the right file."
        )
    if path.suffix.lower() == ".pkl":
        return pickled_arrays(path.read_bytes(), flame.KEYS)
    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(archive, MAX_SOURCE_BYTES, str(path))
        return read_arrays(archive)
