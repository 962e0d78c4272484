"""Following one person through scans, with no folder of results."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.errors import HeadfitError
from ..core.history import History, check_baseline
from ..core.pipeline import DEFAULTS
from ..core.registration import Registration
from ..core.scan import Scan
from ..core.settings import Settings
from ..core.tracking import register_from
from ..formats import AnyPath
from ..formats.meshes import read_scan
from ..formats.registration_file import read_registration
from ..library.catalogue import STARTER
from ..library.registrars import load_registrar
from .notices import HeadfitWarning


def history_from(baseline: AnyPath | Registration | None) -> History:
    if baseline is None or isinstance(baseline, Registration):
        return History(baseline)
    return History(read_registration(Path(baseline)))


def register_sequence(
    frames: Iterable[AnyPath | Scan],
    *,
    model: str = STARTER,
    settings: Settings = DEFAULTS,
    baseline: AnyPath | Registration | None = None,
) -> Iterator[Registration | None]:
    """A head for each frame of one person, in the given order, fitted as it is asked for.

    A frame that cannot be read or has no face gives None, and a HeadfitWarning.
    """
    registrar, history = load_registrar(model), history_from(baseline)
    if history.baseline:
        check_baseline(history.baseline, model, registrar.model.content_hash)
    colour = not settings.ignore_colour
    for number, frame in enumerate(frames):
        try:
            scan = frame if isinstance(frame, Scan) else read_scan(Path(frame), colour=colour)
            head = register_from(registrar, history, scan, settings)
        except HeadfitError as error:
            warnings.warn(f"Frame {number}: {error}", HeadfitWarning, stacklevel=2)
            head = None
        history = history.then(head)
        yield head
