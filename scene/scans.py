"""Blender objects as a Scan."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats, Ints, Mask
from ..core.errors import HeadfitError
from ..core.geometry.similarity import Similarity
from ..core.scan import Scan
from . import colours, meshes


@dataclass(frozen=True, eq=False)
class Source:
    """The objects of one scan, largest first.

    `matrices` take each object's coordinates to the scan's. Those are the world's at the time of
    registration, and stay valid when the objects are moved later. A scan opened from a batch
    keeps its file's coordinates instead.
    `importer` is "BATCH" for such a scan, "GLTF" for one from Blender's glTF importer, or else "".
    """

    objects: tuple[bpy.types.Object, ...]
    matrices: tuple[Floats, ...]
    ignore_group: str = ""
    importer: str = ""

    @classmethod
    def as_placed(cls, objects: Iterable[bpy.types.Object], ignore_group: str = "") -> "Source":
        ordered = sorted(objects, key=lambda obj: (-len(meshes.mesh_of(obj).vertices), obj.name))
        if link := batch_link(ordered):
            to_file = Similarity(translation=np.array(link.origin)).matrix
            return cls(tuple(ordered), (to_file,), ignore_group, "BATCH")
        # Only the glTF importer makes objects turn by quaternions.
        importer = "GLTF" if ordered[0].rotation_mode == "QUATERNION" else ""
        return cls(tuple(ordered), tuple(map(meshes.world_matrix, ordered)), ignore_group, importer)

    @property
    def name(self) -> str:
        return self.objects[0].name

    @property
    def to_world(self) -> Floats:
        """From the scan's coordinates to where its objects are now (4, 4)."""
        return meshes.world_matrix(self.objects[0]) @ meshes.inverted(self.matrices[0])

    def is_evaluated(self, context: bpy.types.Context) -> bool:
        """Blender keeps hidden objects up to date, but not disabled or excluded ones."""
        assert context.view_layer
        return set(self.objects) <= set(_enabled(context.view_layer.layer_collection))

    def check_evaluated(self, context: bpy.types.Context) -> None:
        if not self.is_evaluated(context):
            raise HeadfitError(
                f"{self.name} is disabled in viewports, excluded, or in another scene. "
                "Enable it in the Outliner; hiding it with the eye icon is fine."
            )

    def read(self, context: bpy.types.Context, *, colour: bool = True) -> Scan:
        """The scan as the user sees it, with modifiers and shape keys. Needs Object Mode."""
        self.check_evaluated(context)
        points: list[Floats] = []
        triangles: list[Ints] = []
        ignored: list[Mask] = []
        shown: list[Any] = [
            obj.evaluated_get(context.evaluated_depsgraph_get()) for obj in self.objects
        ]
        for obj, matrix in zip(shown, self.matrices, strict=True):
            mesh = meshes.mesh_of(obj)
            triangles.append(meshes.triangles(mesh) + sum(map(len, points)))
            points.append(meshes.transformed(matrix, meshes.positions(mesh)))
            ignored.append(meshes.in_group(mesh, obj.vertex_groups.find(self.ignore_group)))
        mask = np.concatenate(ignored)
        found, notes = colours.read(shown) if colour else (None, ())
        return Scan(
            np.concatenate(points),
            np.concatenate(triangles),
            mask if mask.any() else None,
            found,
            notes=notes,
        )


def _enabled(layer: Any) -> Iterator[bpy.types.Object]:
    if not (layer.exclude or layer.collection.hide_viewport):
        yield from (obj for obj in layer.collection.objects if not obj.hide_viewport)
        for child in layer.children:
            yield from _enabled(child)


def batch_link(objects: Sequence[Any]) -> Any:
    """The HeadfitBatchLink of a scan that was opened from a batch, or None."""
    opened = len(objects) == 1 and objects[0].is_property_set("headfit")
    return objects[0].headfit.batch if opened and objects[0].headfit.batch.folder else None


def grouped(objects: Iterable[bpy.types.Object], grouping: str) -> list[list[bpy.types.Object]]:
    """The objects of each head, by the sidebar's choice: "AUTO", "ONE" or "EACH"."""
    groups: dict[object, list[bpy.types.Object]] = {}
    for obj in objects:
        key = {"AUTO": _armature(obj) or obj, "ONE": None, "EACH": obj}[grouping]
        groups.setdefault(key, []).append(obj)
    return list(groups.values())


def _armature(obj: bpy.types.Object) -> bpy.types.Object | None:
    if obj.type == "ARMATURE":
        return obj
    return obj.find_armature() or (_armature(obj.parent) if obj.parent else None)
