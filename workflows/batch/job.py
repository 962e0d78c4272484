"""One scan's work, as plain values that can be sent to a worker, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...core.history import History
from ...core.settings import Settings
from ...formats.landmarks.point_file import PointFile
from ...formats.meshes import ScanFile
from ...formats.results import Failure, Report
from .options import Outputs
from .sets import VersionedSet


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """Workers write nothing: the batch's own process stores every result.

    name: the result's name, by which the outcome finds its way back.
    recipe, method: with the scan, these decide the fit. The recipe is a digest of all the choices.
    corrections: points that a user pinned on the version of the scan with `corrected_digest`.
    history: the person's earlier heads, which the fit starts from.
    kept_fit: a stored registration to write further files for, in place of a new fit.
    """

    name: str
    scan: Path | ScanFile
    model: str
    model_hash: str
    settings: Settings
    recipe: str
    method: int
    outputs: Outputs
    sets: Mapping[str, VersionedSet]
    given: PointFile | None = None
    corrections: Mapping[str, list[float]] = field(default_factory=dict)
    corrected_digest: str = ""
    history: History = field(default_factory=History)
    kept_fit: bytes | None = None

    def file(self) -> ScanFile:
        if isinstance(self.scan, ScanFile):
            return self.scan
        return ScanFile.load(self.scan, colour=not self.settings.ignore_colour)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A report and the `contents` of the other files, by suffix."""

    report: Report
    contents: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def mishap(cls, failure: Failure, message: str) -> "Outcome":
        """A failure that says nothing about the scan, so the next run tries again."""
        return cls(Report(verdict="failed", failure=failure, message=message))
