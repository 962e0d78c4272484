"""Making a landmark set of the user's own from files: marked on one head, or trained on many."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..core.errors import HeadfitError
from ..core.landmarks.marking import mark_points
from ..core.model.landmarks import LandmarkSet
from ..core.scan import Scan
from ..core.training.labelled import TrainingSet
from ..formats.landmarks.files import read_points
from ..formats.meshes import read_scan
from ..formats.registration_file import read_registration
from ..formats.results import FIT_SUFFIX
from ..library.catalogue import Progress
from ..library.models import model_for
from ..library.registrars import load_registrar
from ..library.sets import save_marked_set, save_trained_set, vacant_set_path
from .batch.inputs import find_given, find_scans
from .given import place_points


def mark_set(name: str, fit: Path, points: Path, *, replace: bool = False) -> LandmarkSet:
    """Tie the points of one registered scan to its model, and save them under `name`."""
    registration = read_registration(fit)
    model = model_for(registration)
    file = read_points(points, fit.name.removesuffix(FIT_SUFFIX))
    placed = place_points(file, Scan(registration.scan_vertices, model.triangles))
    marked = mark_points(model, registration, placed.names, placed.points)
    save_marked_set(name, model, marked, replace=replace)
    return marked


def train_set(
    name: str,
    scans: Sequence[Path],
    landmarks: Path,
    progress: Progress,
    leave_out: Callable[[str, str], None],
    *,
    replace: bool = False,
) -> TrainingSet:
    """Learn a localiser from labelled scans, save it under `name`, and return the scans used.

    `leave_out` is told each scan that cannot be used, and why, even if too few then remain.
    """
    vacant_set_path(name, replace=replace)
    labelled, left_out = TrainingSet(), {}
    given = find_given(landmarks, find_scans(scans))
    for number, (scan, files) in enumerate(given.items()):
        progress(number / len(given), "Reading the scans")
        try:
            _add_scan(labelled, scan.path, files)
        except HeadfitError as error:
            left_out[str(scan.path)] = str(error)
    for path, reason in (left_out | labelled.drop_mislabelled()).items():
        leave_out(path, reason)
    save_trained_set(name, labelled.learn(), replace=replace)
    return labelled


def _add_scan(labelled: TrainingSet, path: Path, files: list[Path]) -> None:
    if len(files) != 1:
        raise HeadfitError(f"It needs one landmark file named after it, and has {len(files)}.")
    scan = read_scan(path)
    placed = place_points(read_points(files[0], path.stem), scan)
    registrar = load_registrar()
    face = registrar.find(scan)
    labelled.add(str(path), face.target, registrar.detect(face).points, placed.names, placed.points)
