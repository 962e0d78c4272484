"""What to register for the user's selection, and where each result goes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.errors import HeadfitError
from ..core.history import History
from ..core.registration import Pins, Registration
from ..core.scan import Scan
from ..core.settings import Settings
from . import heads, meshes, properties, results
from .scans import Source, grouped

if TYPE_CHECKING:
    from ..core.model.morphable import MorphableModel


@dataclass(frozen=True, eq=False)
class FitRequest:
    """One scan to register.

    previous: an earlier result of this scan, whose pinned points are kept.
    in_place: `source` is that result's own, and the result is to be updated if it can be.
    """

    source: Source
    previous: bpy.types.Object | None = None
    in_place: bool = False

    @classmethod
    def updating(cls, result: bpy.types.Object) -> "FitRequest":
        return cls(results.source_of(result), result, in_place=True)

    def _from_previous(self) -> Floats:
        """From the previous result's scan coordinates to those of `source` (4, 4)."""
        assert self.previous
        if self.in_place:
            return np.eye(4)
        return meshes.inverted(self.source.to_world) @ results.source_of(self.previous).to_world

    def pins(self) -> Pins:
        """In the coordinates of `source`."""
        pins = results.registration_of(self.previous).pins if self.previous else {}
        return {name: meshes.transformed(self._from_previous(), at) for name, at in pins.items()}

    def settings(self, context: bpy.types.Context) -> Settings:
        """The sidebar's, with a unit that holds in the coordinates of `source`."""
        chosen = properties.settings(context)
        if self.source.importer != "BATCH" and not _is_rigid(self.source.to_world):
            chosen = replace(chosen, unit=None)  # the sidebar speaks of the scan as scaled since
        if self.previous and _is_rigid(self._from_previous()):
            confirmed = results.registration_of(self.previous).settings.unit
            return replace(chosen, unit=confirmed or chosen.unit)
        return chosen

    def history(self, context: bpy.types.Context) -> History:
        """The sidebar's baseline, unless that is the very head to be fitted again."""
        baseline = properties.options(context).baseline
        if baseline is None or (self.in_place and baseline == self.previous):
            return History()
        if not (results.is_result(baseline) and baseline.users_collection):
            raise HeadfitError(
                f"The baseline {baseline.name} is deleted, or is no registered head. "
                "Choose another under Options, or clear it."
            )
        return History(results.registration_of(baseline))

    def read(self, context: bpy.types.Context) -> Scan:
        """The scan, with its colour unless the sidebar says otherwise."""
        return self.source.read(context, colour=not properties.options(context).ignore_colour)

    def keep(
        self,
        context: bpy.types.Context,
        model: "MorphableModel",
        registration: Registration,
        *,
        as_head: bool = True,
    ) -> bpy.types.Object:
        """Put the new fit in the scene. A marker of the same scan is replaced."""
        previous, source = self.previous, self.source
        if previous and self.in_place and _can_take(previous, registration, as_head):
            heads.update(previous, registration)
            results.set_source(previous, source)
            return previous
        if previous and not results.is_head(previous) and not previous.library:
            bpy.data.objects.remove(previous)
        if as_head:
            return heads.create_head(context, _named(source, ".head"), model, registration, source)
        return heads.create_marker(context, _named(source, ".landmarks"), registration, source)


def _named(source: Source, suffix: str) -> str:
    """Blender 4 cuts names at 63 bytes, which must not cost the suffix."""
    room = (63 if bpy.app.version < (5, 0) else 255) - len(suffix)
    return source.name.encode()[:room].decode(errors="ignore") + suffix


def _can_take(result: bpy.types.Object, registration: Registration, as_head: bool) -> bool:
    if result.library or results.registration_of(result).model_hash != registration.model_hash:
        return False
    return heads.has_model_topology(result) if results.is_head(result) else not as_head


def _is_rigid(matrix: Floats) -> bool:
    return np.allclose(matrix[:3, :3].T @ matrix[:3, :3], np.eye(3), atol=1e-4)


def candidates(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Selected meshes and results. An armature selected alone stands for its visible meshes."""
    selected: list[Any] = results.selected_objects(context)
    chosen = [obj for obj in selected if obj.type == "MESH" or results.is_result(obj)]
    return chosen or [
        part
        for obj in selected
        if obj.type == "ARMATURE"
        for part in obj.children_recursive
        if part.type == "MESH" and part.visible_get()
    ]


def selected_requests(context: bpy.types.Context) -> list[FitRequest]:
    """A selected result is fitted again to its scan; any other mesh is a scan."""
    options, objects = properties.options(context), candidates(context)
    requests = [
        FitRequest(
            replace(source, ignore_group=options.ignore_group or source.ignore_group), obj, True
        )
        for obj in filter(results.is_result, objects)
        if (source := results.find_source(obj))
    ]
    covered = {obj for request in requests for obj in (request.previous, *request.source.objects)}
    scans = [obj for obj in objects if obj.type == "MESH" and obj not in covered]
    by_scan = results.results_by_scan(context)
    for parts in grouped(scans, options.grouping):
        source = Source.as_placed(parts, options.ignore_group)
        requests.append(FitRequest(source, _if_readable(by_scan.get(source.objects[0]))))
    return requests


def _if_readable(result: bpy.types.Object | None) -> bpy.types.Object | None:
    try:
        return result if result and results.registration_of(result) else None
    except HeadfitError:
        return None


def only_request(context: bpy.types.Context) -> FitRequest:
    todo = selected_requests(context)
    if len(todo) != 1:
        raise HeadfitError("Select one scan, or set Selection to One Head under Options.")
    return todo[0]
