"""Where the results of scans lie in a folder, and their reports."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from ..core.errors import HeadfitError
from ..core.registration import Registration, Verdict
from .atomic import write_text
from .registration_file import read_registration

FIT_SUFFIX = ".fit.npz"
REPORT_SUFFIX = ".report.json"
REPORT_VERSION = 1


@dataclass(frozen=True)
class ResultFiles:
    """`name` is the result's path under `folder`, with forward slashes and no suffix."""

    folder: Path
    name: str

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.name}{suffix}"

    @property
    def head(self) -> Path:
        return self.path(".obj")

    @property
    def fit(self) -> Path:
        return self.path(FIT_SUFFIX)

    @property
    def report(self) -> Path:
        return self.path(REPORT_SUFFIX)


@dataclass(frozen=True, kw_only=True)
class Report:
    """`STEM.report.json`.

    seconds: from reading the scan to the finished head.
    surface_error: in millimetres on an average-sized head.
    measured: the share of the face that lies on scanned surface.
    """

    verdict: Verdict
    message: str
    seconds: float = 0.0
    surface_error: float | None = None
    measured: float | None = None
    model: str | None = None
    unit: str | None = None
    likely_unit: str | None = None
    accepted: bool = False
    pinned: list[str] = field(default_factory=list)


def write_report(path: Path, report: Report) -> None:
    write_text(path, json.dumps({"version": REPORT_VERSION, **asdict(report)}, indent=1) + "\n")


def read_report(path: Path) -> Report:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        if content["version"] > REPORT_VERSION:
            raise HeadfitError(f"{path} was written by a newer Headfit. Update Headfit.")
        return Report(**{entry.name: content[entry.name] for entry in fields(Report)})
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise HeadfitError(f"Cannot read {path} ({error}). Register the scan again.") from error


def find_results(folder: Path, suffix: str = FIT_SUFFIX) -> list[ResultFiles]:
    """The results in `folder` and its sub-folders that have a file with `suffix`, by name."""
    found = (path.relative_to(folder).as_posix() for path in folder.rglob(f"*{suffix}"))
    return [ResultFiles(folder, name) for name in sorted(n.removesuffix(suffix) for n in found)]


def read_results(folder: Path) -> Iterator[tuple[str, Registration]]:
    """Each registration under `folder` with its name, read one at a time."""
    results = find_results(folder)
    if not results:
        raise HeadfitError(
            f"There are no {FIT_SUFFIX} files in {folder}. "
            "Choose a folder that `headfit register` wrote its results to."
        )
    return ((files.name, read_registration(files.fit)) for files in results)
