"""The one path from a user's points to pins: on the surface, named, and the right way round.

A file, a mapping and clicks in Blender all become a PointFile, which `place_points` lays on the
scan and `given_pins` names and checks.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..core.doubts import Doubt
from ..core.errors import HeadfitError, NoFaceError
from ..core.finding import fix_a_pose
from ..core.landmarks import sides
from ..core.landmarks.naming import model_names, names_by_position, surface_gaps
from ..core.model.morphable import MorphableModel
from ..core.pipeline import Registrar
from ..core.registration import Pins, Registration
from ..core.scan import Scan
from ..formats.landmarks.point_file import PointFile
from ..formats.landmarks.wrap import obj_fans, on_mesh
from ..formats.meshes import ScanFile

_CLEARLY_NEARER = 0.5


@dataclass(frozen=True, eq=False)
class Placed:
    """The points (n, 3) of a file in its scan's coordinates; NaN where missing or off the surface.

    notes: sentences for the user about what was left out.
    """

    names: tuple[str, ...]
    points: Floats
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Given:
    """Pins under the model's names, and sentences about what was assumed or left out."""

    pins: Pins
    notes: tuple[str, ...] = ()


def points_from_mapping(points: Mapping[str, ArrayLike]) -> PointFile:
    """Positions by name, as if they had been read from a file."""
    try:
        rows = np.array(list(points.values()), float)
        if rows.shape == (len(points), 3) and not np.isnan(rows).any(axis=1).all():
            return PointFile.of(rows.tolist(), points)
    except (ValueError, TypeError):
        pass
    raise HeadfitError("Give each landmark as three finite numbers: x, y and z.")


def place_points(
    file: PointFile,
    scan: Scan,
    fans: Callable[[], Scan] | None = None,
    frames: Sequence[Floats] = (),
) -> Placed:
    """Choose the reading of the file that lies on `scan`.

    fans: gives the scan with its polygons split as fans in file order, for Wrap's points.
    frames: if the scan is not in its file's coordinates, the 4 x 4 matrices that may have taken it
        from there, likeliest first.
    """
    points = file.points
    if file.on_triangles:
        if fans is None:
            raise HeadfitError(
                "Wrap's points on triangles need the OBJ file that they were placed on. "
                "Use that file, or save them from Wrap as 3D-Points."
            )
        points = on_mesh(points, fans())
    present = np.flatnonzero(~np.isnan(points[:, 0]))
    readings = [points, *(points * factors for factors in file.alternatives)]
    if len(frames) and not file.on_triangles:
        readings = [at @ frame[:3, :3].T + frame[:3, 3] for frame in frames for at in readings]
    gaps = [surface_gaps(scan, reading[present]) for reading in readings]
    typical = [np.median(gap) * (1 if at else _CLEARLY_NEARER) for at, gap in enumerate(gaps)]
    best = int(np.argmin(typical))
    missed = present[gaps[best] > 1]
    if 2 * len(missed) >= len(present):
        raise HeadfitError(
            f"{len(missed)} of the {len(present)} given points miss the surface. Check that they "
            "belong to this mesh, in the same unit and with the same axes as its file."
        )
    chosen = readings[best].copy()
    chosen[missed] = np.nan
    labels = [file.names[row] or f"point {row + 1}" for row in missed]
    return Placed(file.names, chosen, _left_out("they miss the surface", labels))


def given_pins(
    placed: Placed, scan: Scan, registrar: Registrar, automatic: Registration | None = None
) -> Given:
    """Name the points: by the file's names, or else by where they lie on an automatic fit."""
    names = model_names(placed.names, registrar.model)
    present = np.flatnonzero(~np.isnan(placed.points[:, 0]))
    if any(names):
        unknown = [placed.names[row] or f"point {row + 1}" for row in present if not names[row]]
        notes = _left_out("the model has no such names", unknown)
    else:
        fit = automatic or _automatic_fit(scan, registrar)
        names, how = names_by_position(placed.points, registrar.model, fit)
        notes = (how,)
    pins: dict[str, Floats] = {}
    for row in present:
        if name := names[row]:
            if not np.array_equal(pins.setdefault(name, placed.points[row]), placed.points[row]):
                raise HeadfitError(f"Two given points are named {name!r}. Keep one of them.")
    if pins and _sides_are_exchanged(pins, scan, registrar):
        raise HeadfitError(
            "The given points have left and right the wrong way round. Headfit's sides are the "
            "subject's, not the viewer's: exchange them in the names."
        )
    return Given(pins, placed.notes + notes)


def _sides_are_exchanged(pins: Pins, scan: Scan, registrar: Registrar) -> bool:
    model, points = registrar.model, np.array(list(pins.values()))
    spots = model.spots(tuple(pins)).on(model.mean)
    if sides.pairs_disagree(points, spots):
        return True
    if fix_a_pose(spots, points):
        return sides.scan_fits_mirrored(points, spots, scan, model)
    return sides.lies_on_other_side(points, spots, registrar.find(scan).target.to_scan)


def pins_from(file: PointFile, mesh: ScanFile | None, scan: Scan, registrar: Registrar) -> Given:
    """Place and name the points, for a `scan` that was read from `mesh` or from no file."""
    fans = None
    if mesh and mesh.name.lower().endswith(".obj"):
        fans = partial(obj_fans, mesh.content)
    return given_pins(place_points(file, scan, fans), scan, registrar)


def corrected_pins(
    corrections: Mapping[str, list[float]], scan: Scan, model: MorphableModel, *, scan_changed: bool
) -> tuple[Pins, tuple[Doubt, ...]]:
    """The pins that a user saved with a batch's result, and doubts about any that are lost.

    The user saw the fit that they gave, so they are never refused, and their sides stand.
    """
    pins = {name: np.array(point, float) for name, point in corrections.items()}
    if pins and scan_changed and np.median(surface_gaps(scan, np.array(list(pins.values())))) > 1:
        return {}, (Doubt("stale_corrections"),)
    known = dict(zip(pins, model_names(list(pins), model), strict=True))
    unknown = tuple(name for name in pins if not known[name])
    doubts = (Doubt("unknown_corrections", unknown),) if unknown else ()
    return {name: pins[old] for old, name in known.items() if name}, doubts


def _automatic_fit(scan: Scan, registrar: Registrar) -> Registration | None:
    try:
        return registrar.register(scan)
    except NoFaceError:
        return None


def _left_out(reason: str, labels: Sequence[str]) -> tuple[str, ...]:
    more = f" and {len(labels) - 5} more" if len(labels) > 5 else ""
    note = f"Given points were left out because {reason}: {', '.join(labels[:5])}{more}."
    return (note,) if labels else ()
