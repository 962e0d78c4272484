"""Objects that carry a Registration: heads, and the empties that Find Landmarks leaves.

Everything here is cheap enough for `poll` and `draw`, except storing and loading models.
"""

import hashlib
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ..core.errors import HeadfitError
from ..core.registration import Registration
from ..formats.registration_file import read_registration, registration_to_bytes
from .scans import Source

if TYPE_CHECKING:
    from ..core.model.morphable import MorphableModel
    from ..core.pipeline import Registrar

_CACHE_SIZE = 64
_decoded: dict[str, Registration] = {}


def record(obj: bpy.types.Object) -> Any:
    """The object's HeadfitRecord. Reading it creates it, so ask `is_result` first."""
    return obj.headfit  # type: ignore[attr-defined]


def is_result(obj: bpy.types.Object) -> bool:
    return obj.is_property_set("headfit") and bool(record(obj).stamp)


def is_head(obj: bpy.types.Object | None) -> bool:
    return obj is not None and obj.type == "MESH" and is_result(obj)


def registration_of(result: bpy.types.Object) -> Registration:
    """Shared between callers: copy its arrays before changing them."""
    stamp = record(result).stamp
    if stamp not in _decoded:
        if len(_decoded) >= _CACHE_SIZE:
            del _decoded[next(iter(_decoded))]
        _decoded[stamp] = read_registration(bytes(record(result).get("registration", b"")))
    return _decoded[stamp]


def store(result: bpy.types.Object, registration: Registration) -> None:
    """Replace the stored registration, and leave the object's mesh and place alone."""
    content = registration_to_bytes(registration)
    record(result).pop("registration", None)  # bytes assigned over bytes are cut at the first NUL
    record(result)["registration"] = content
    record(result).stamp = hashlib.sha1(content, usedforsecurity=False).hexdigest()


def model_of(result: bpy.types.Object) -> "MorphableModel":
    from ..library.models import model_for

    return model_for(registration_of(result))


def registrar_of(result: bpy.types.Object) -> "Registrar":
    from ..library.registrars import registrar_for

    return registrar_for(registration_of(result))


def set_source(result: bpy.types.Object, source: Source) -> None:
    entries = record(result).sources
    entries.clear()
    for obj, matrix in zip(source.objects, source.matrices, strict=True):
        entry = entries.add()
        entry.object, entry.matrix = obj, matrix.ravel().tolist()
    record(result).ignore_group = source.ignore_group
    record(result).importer = source.importer


def find_source(result: bpy.types.Object) -> Source | None:
    """The scan that the result was fitted to, or None if that has been deleted."""
    entries = [each for each in record(result).sources if _in_use(each.object)]
    if not entries:
        return None
    matrices = tuple(np.array(each.matrix).reshape(4, 4) for each in entries)
    objects = tuple(each.object for each in entries)
    return Source(objects, matrices, record(result).ignore_group, record(result).importer)


def source_of(result: bpy.types.Object) -> Source:
    source = find_source(result)
    if source is None:
        raise HeadfitError(
            f"The scan of {result.name} has been deleted. "
            "Undo that, or import and register it again."
        )
    return source


def _in_use(obj: bpy.types.Object | None) -> bool:
    """A deleted object lingers, in no collection, for as long as a result points to it."""
    return obj is not None and bool(obj.users_collection)  # type: ignore[attr-defined]


def _release_deleted_scans(*_: object) -> None:
    """So that a saved file does not keep a face that the user deleted."""
    released = set()
    for result in filter(is_result, bpy.data.objects):
        for entry in record(result).sources:
            if entry.object is not None and not _in_use(entry.object):
                released.add(entry.object)
                entry.object = None
    # Some versions of Blender leave an unused object out of the file, but not its mesh.
    bpy.data.batch_remove([obj for obj in released if not obj.users])


def results_by_scan(context: bpy.types.Context) -> dict[bpy.types.Object, bpy.types.Object]:
    """The last result made from each scan object in the scene."""
    results = filter(is_result, context.scene.objects if context.scene else ())
    return {
        entry.object: result
        for result in sorted(results, key=lambda obj: obj.session_uid)
        for entry in record(result).sources
    }


def selected_results(context: bpy.types.Context) -> list[bpy.types.Object]:
    """Selected results, and those of the other selected scans. The active object's comes last."""
    selected = selected_objects(context)
    covered = {entry.object for obj in filter(is_result, selected) for entry in record(obj).sources}
    scans = (obj.type == "MESH" and not is_result(obj) and obj not in covered for obj in selected)
    by_scan = results_by_scan(context) if any(scans) else {}
    found = [obj if is_result(obj) else by_scan.get(obj) for obj in selected if obj not in covered]
    return [obj for obj in dict.fromkeys(found[::-1]) if obj is not None][::-1]


def active_result(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active object if it is a result, or else the result made from it."""
    obj = context.active_object
    if obj is None or is_result(obj):
        return obj
    return results_by_scan(context).get(obj)


def selected_heads(context: bpy.types.Context) -> list[bpy.types.Object]:
    return list(filter(is_head, selected_results(context)))


def active_head(context: bpy.types.Context) -> bpy.types.Object | None:
    result = active_result(context)
    return result if is_head(result) else None


def selected_objects(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The selection, with any object that is being edited. The active object comes last."""
    objects, active = list(context.selected_objects or ()), context.active_object
    if active is not None and active.mode != "OBJECT" and active not in objects:
        objects.append(active)
    return sorted(objects, key=lambda obj: obj == active)


def register() -> None:
    handlers: Any = bpy.app.handlers
    handlers.save_pre.append(handlers.persistent(_release_deleted_scans))


def unregister() -> None:
    handlers: Any = bpy.app.handlers
    handlers.save_pre.remove(_release_deleted_scans)
