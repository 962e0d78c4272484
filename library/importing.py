"""Any supported source on disk, as a complete model."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from ..core.errors import HeadfitError
from ..core.geometry.surface_points import SurfacePoints
from ..core.model.assembly import RawModel, assemble
from ..core.model.morphable import MorphableModel
from ..formats.archive import DAMAGE, Arrays, check_unpacked_size, read_arrays
from ..formats.models import flame, gnm
from ..formats.models.ict import read_ict
from ..formats.models.inert_pickle import pickled_arrays
from ..formats.models.model_file import read_model
from .catalogue import MODEL_FORMAT

MAX_SOURCE_BYTES = 1_000_000_000
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2")
_IN_ICT_FOLDER = ("generic_neutral_mesh.obj", "vertex_indices.json")


def import_model(
    path: Path,
    name: str,
    progress: Callable[[float], None] = lambda _: None,
    ict_digest: str | None = None,
) -> MorphableModel:
    """ICT-FaceKit's folder or archive, GNM's npz, FLAME's pkl or npz, or Headfit's own file.

    `progress` is given the share done, and may raise to stop the work.
    """
    if not path.exists():
        raise HeadfitError(f"{path} does not exist. Check the path.")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in _ARCHIVES or path.name in _IN_ICT_FOLDER:
        place = path.parent if path.name in _IN_ICT_FOLDER else path
        raw, spots = read_ict(place, lambda share: progress(0.9 * share), ict_digest)
        return assemble(raw, spots, name)
    if suffix not in (".npz", ".pkl"):
        raise HeadfitError(
            f"{path.name} is not a kind of model that Headfit reads. Choose ICT-FaceKit's folder "
            "or archive, GNM's .npz, FLAME's .pkl, or a .model.npz."
        )
    if suffix == ".npz" and MODEL_FORMAT.has_header(path):
        return read_model(path, name)
    raw, known = _read_source(path)
    progress(0.3)
    return complete(raw, name, in_millimetres=True) if known is None else assemble(raw, known, name)


def complete(raw: RawModel, name: str, *, in_millimetres: bool) -> MorphableModel:
    """Give a model its frame, landmarks and regions, with the starter's help."""
    from ..core.adoption import adopt
    from .registrars import load_registrar

    return adopt(raw, name, load_registrar(), in_millimetres=in_millimetres)


def _read_source(path: Path) -> tuple[RawModel, SurfacePoints | None]:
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
