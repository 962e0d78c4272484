"""What a worker does with a job."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh  # noqa: F401  (loaded here so that it is not timed with the first scan)
from threadpoolctl import ThreadpoolController

from ...core.doubts import Doubt
from ...core.errors import HeadfitError
from ...core.landmarks.naming import model_names, surface_gaps
from ...core.pipeline import Registrar
from ...core.registration import Pins, Registration
from ...core.scan import Scan
from ...formats.meshes import ScanFile
from ...formats.registration_file import read_registration
from ...formats.results import Report
from ...library.registrars import load_registrar
from ..given import Given, pins_from
from .contents import outcome_of
from .job import Job, Outcome

# Made after the imports above, so that it knows both numpy's and scipy's copy of BLAS.
_THREAD_POOLS = ThreadpoolController()


def work(job: Job) -> Outcome:
    registrar = load_registrar(job.model)
    if registrar.model.content_hash != job.model_hash:
        raise HeadfitError(
            f"A worker's model {job.model!r} is not the one that the batch started with. "
            "Install the same model on every machine."
        )
    try:
        with _THREAD_POOLS.limit(limits=1):
            return _attempt(job, registrar)
    except HeadfitError as error:
        return Outcome.mishap(str(error))
    except MemoryError:
        return Outcome.mishap("Out of memory. Use fewer jobs, or decimate or crop the scan.")
    except Exception as error:  # one scan must not end a night's batch
        return Outcome.mishap(
            f"Headfit ran into a fault of its own ({type(error).__name__}: {error}). "
            "Please report it, with the scan if you may share it."
        )


def _attempt(job: Job, registrar: Registrar) -> Outcome:
    """A scan that is damaged or has no face fails for good; any other refusal is a mishap."""
    start = time.perf_counter()
    file = ScanFile.load(job.scan) if isinstance(job.scan, Path) else job.scan
    scan = None
    try:
        scan = file.scan()
        registration, notes = _fitted(job, registrar, file, scan)
    except HeadfitError as error:
        if scan and (job.given or job.kept_fit):
            raise
        seconds = time.perf_counter() - start
        outcome = Outcome(Report(verdict="failed", message=str(error)))
    else:
        seconds = time.perf_counter() - start
        outcome = outcome_of(registration, registrar, file, scan, job.outputs, job.sets)
        outcome.report.notes.extend(notes)
    report = replace(
        outcome.report,
        seconds=round(seconds, 4),
        model=job.model,
        model_hash=job.model_hash,
        scan_sha256=file.digest,
        recipe=job.recipe,
    )
    return replace(outcome, report=report)


def _fitted(
    job: Job, registrar: Registrar, file: ScanFile, scan: Scan
) -> tuple[Registration, list[str]]:
    if job.kept_fit:
        kept = read_registration(job.kept_fit)
        unit = job.settings.unit or kept.settings.unit
        return replace(kept, settings=replace(kept.settings, unit=unit)), []
    given = pins_from(job.given, file, scan, registrar) if job.given else Given({})
    pins, doubts = _corrected(job, registrar, file, scan)
    registration = registrar.register(scan, job.settings, {**given.pins, **pins})
    noted = replace(registration, doubts=registration.doubts + doubts, notes=given.notes)
    return noted, [*given.notes, *(doubt.sentence for doubt in doubts)]


def _corrected(
    job: Job, registrar: Registrar, file: ScanFile, scan: Scan
) -> tuple[Pins, tuple[Doubt, ...]]:
    pins = {name: np.array(point, float) for name, point in job.corrections.items()}
    if pins and file.digest != job.corrected_digest:
        if np.median(surface_gaps(scan, np.array(list(pins.values())))) > 1:
            return {}, (Doubt("stale_corrections"),)
    known = dict(zip(pins, model_names(list(pins), registrar.model), strict=True))
    unknown = tuple(name for name in pins if not known[name])
    doubts = (Doubt("unknown_corrections", unknown),) if unknown else ()
    return {name: pins[old] for old, name in known.items() if name}, doubts
