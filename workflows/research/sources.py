"""Where heads come from: results on disk, or registrations in memory."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...core.analysis.heads import Heads, with_unit
from ...core.errors import HeadfitError
from ...core.model.morphable import MorphableModel
from ...core.registration import Registration
from ...formats import AnyPath
from ...formats.registration_file import read_registration
from ...formats.results import FIT_SUFFIX, REPORT_SUFFIX, ResultFiles, find_results, read_report
from ...library.models import model_for

HeadSource = Heads | AnyPath | Sequence[AnyPath]


class Results(Mapping[str, Registration]):
    """The heads in results folders or `.fit.npz` files, by name, each read when it is asked for.

    unit: the scans' unit, for those registered without one.
    failed: the reason for each scan that has a report but no head.
    """

    def __init__(self, *paths: AnyPath, unit: str | None = None) -> None:
        self.unit = unit
        self.failed: dict[str, str] = {}
        self._methods: dict[str, int] = {}
        found = [files for path in paths for files in self._find(Path(path))]
        found = list({files.fit.resolve(): files for files in found}.values())
        self._fits = {files.name: files.fit for files in found}
        if len(self._fits) < len(found):  # one name in two folders
            self._fits = {(files.folder / files.name).as_posix(): files.fit for files in found}

    def _find(self, path: Path) -> list[ResultFiles]:
        if path.is_file() and path.name.endswith(FIT_SUFFIX):
            return [ResultFiles(path.parent, path.name.removesuffix(FIT_SUFFIX))]
        if not (found := find_results(path) if path.is_dir() else []):
            raise HeadfitError(
                f"There are no registered heads at {path}. Choose a folder that "
                f"`headfit register` wrote its results to, or a {FIT_SUFFIX} file in it."
            )
        for files in find_results(path, REPORT_SUFFIX):
            if not files.fit.exists() and (report := read_report(files.report)):
                self.failed[files.name] = report.message
        return found

    def __getitem__(self, name: str) -> Registration:
        head = read_registration(self._fits[name])
        self._methods[name] = head.method
        return with_unit(head, self.unit)

    def method_of(self, name: str) -> int:
        """Reads the head only if it has not been read before."""
        return self._methods[name] if name in self._methods else self[name].method

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)


def as_heads(source: HeadSource) -> Heads:
    if isinstance(source, str | os.PathLike):
        return Results(source)
    if not source:
        raise HeadfitError("There are no heads. Give a results folder, or registrations by name.")
    return source if isinstance(source, Mapping) else Results(*source)


def as_head(source: Registration | AnyPath) -> Registration:
    if isinstance(source, Registration):
        return source
    if len(results := Results(source)) > 1:
        raise HeadfitError(f"{source} holds {len(results)} heads. Choose one {FIT_SUFFIX} file.")
    return next(iter(results.values()))


def failed_scans(heads: Heads) -> dict[str, str]:
    return heads.failed if isinstance(heads, Results) else {}


def methods_of(heads: Heads) -> dict[str, int]:
    """Ask after an analysis, when a results folder need not be read again."""
    if isinstance(heads, Results):
        return {name: heads.method_of(name) for name in heads}
    return {name: head.method for name, head in heads.items()}


def installed_model(heads: Heads | Registration) -> MorphableModel:
    """The installed model of the first head. Each analysis checks the others against it."""
    head = heads if isinstance(heads, Registration) else next(iter(heads.values()))
    return model_for(head)
