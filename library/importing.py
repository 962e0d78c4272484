"""Any supported source on disk, as a complete model."""

from collections.abc import Callable
from pathlib import Path

from ..core.adoption import adopt
from ..core.model.assembly import RawModel, assemble
from ..core.model.morphable import MorphableModel
from ..formats.models.header import is_model_file
from ..formats.models.model_file import read_model
from ..formats.models.published import read_published
from .registrars import load_registrar


def import_model(
    path: Path,
    name: str,
    progress: Callable[[float], None] = lambda _: None,
    ict_digest: str | None = None,
) -> MorphableModel:
    """ICT-FaceKit's folder or archive, GNM's npz, FLAME's pkl or npz, or Headfit's own file.

    `progress` is given the share done, and may raise to stop the work.
    """
    if is_model_file(path):
        return read_model(path, name)
    raw, spots = read_published(path, lambda share: progress(0.9 * share), ict_digest)
    return complete(raw, name, in_millimetres=True) if spots is None else assemble(raw, spots, name)


def complete(raw: RawModel, name: str, *, in_millimetres: bool) -> MorphableModel:
    """Give a model its frame, landmarks and regions, with the starter's help."""
    return adopt(raw, name, load_registrar(), in_millimetres=in_millimetres)
