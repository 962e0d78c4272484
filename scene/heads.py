"""A head's mesh and its place in the scene.

A head's own coordinates are the model's head frame in Blender's convention: metres, Z up, facing
-Y. Its transform lays it on the scan, so clearing that leaves it upright at the origin.
"""

from typing import TYPE_CHECKING

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.errors import HeadfitError
from ..core.geometry.mesh import lengths
from ..core.geometry.similarity import Similarity, fit_similarity
from ..core.registration import Registration
from . import meshes, results
from .scans import Source

if TYPE_CHECKING:
    from ..core.model.morphable import MorphableModel

Y_UP_TO_Z_UP = Similarity(np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]))
HEAD_TO_LOCAL = Similarity(Y_UP_TO_Z_UP.rotation, 0.001)


def create_head(
    context: bpy.types.Context,
    name: str,
    model: "MorphableModel",
    registration: Registration,
    source: Source | None = None,
) -> bpy.types.Object:
    """A new head, lying on its `source`. Without one, scan coordinates are the world's."""
    vertices = HEAD_TO_LOCAL.apply(registration.vertices)
    mesh = meshes.new_mesh(name, vertices, model.polygon_sizes, model.polygon_corners, model.uvs)
    head = bpy.data.objects.new(name, mesh)
    for region, members in model.regions.items():
        if members.any():
            meshes.set_group(head, region, np.flatnonzero(members))
    _add_to_scene(context, head, registration, source)
    return head


def create_marker(
    context: bpy.types.Context, name: str, registration: Registration, source: Source
) -> bpy.types.Object:
    """An empty inside the scan's head, which carries landmarks until a head is wanted."""
    marker = bpy.data.objects.new(name, None)
    marker.empty_display_size = 0.01
    _add_to_scene(context, marker, registration, source)
    return marker


def _add_to_scene(
    context: bpy.types.Context,
    result: bpy.types.Object,
    registration: Registration,
    source: Source | None,
) -> None:
    results.store(result, registration)
    matrix = (registration.to_scan @ HEAD_TO_LOCAL.inverse()).matrix
    if source is not None:
        results.set_source(result, source)
        matrix = source.to_world @ matrix
    meshes.set_world_matrix(result, matrix)
    link(context, result)


def link(context: bpy.types.Context, obj: bpy.types.Object) -> None:
    """Add to the active collection, or to the scene's if that one is linked or hidden."""
    assert context.view_layer and context.scene
    layer = context.view_layer.active_layer_collection
    collection = layer.collection
    if collection.library or collection.override_library or not layer.is_visible:
        collection = context.scene.collection
    collection.objects.link(obj)
    if isinstance(view := context.space_data, bpy.types.SpaceView3D) and view.local_view:
        context.view_layer.update()
        obj.local_view_set(view, True)


def has_model_topology(head: bpy.types.Object) -> bool:
    return len(meshes.mesh_of(head).vertices) == len(results.registration_of(head).vertices)


def check_topology(head: bpy.types.Object) -> None:
    if not has_model_topology(head):
        raise HeadfitError(
            f"Vertices were added to or removed from {head.name}, so it no longer matches its "
            "model. Undo that, or register the scan again."
        )


def local_vertices(head: bpy.types.Object) -> Floats:
    """The head's base shape (v, 3) with the user's sculpting, in the object's coordinates."""
    check_topology(head)
    return meshes.positions(meshes.mesh_of(head))


def head_to_local(result: bpy.types.Object) -> Similarity:
    """From the head frame to the object's: HEAD_TO_LOCAL, unless its transform was applied."""
    if not results.is_head(result) or not has_model_topology(result):
        return HEAD_TO_LOCAL
    step = max(len(meshes.mesh_of(result).vertices) // 500, 1)
    fitted, local = results.registration_of(result).vertices[::step], local_vertices(result)[::step]
    applied = fit_similarity(fitted.astype(float), local.astype(float))
    usual, best = (
        np.median(lengths(way.apply(fitted) - local)) for way in (HEAD_TO_LOCAL, applied)
    )
    return applied if usual > 3 * best + 1e-6 else HEAD_TO_LOCAL


def head_to_world(result: bpy.types.Object) -> Floats:
    """From the head frame to where the object is now (4, 4)."""
    return meshes.world_matrix(result) @ head_to_local(result).matrix


def scan_to_world(result: bpy.types.Object) -> Floats:
    """From scan coordinates, as of `Registration.landmarks`, to where the object is now (4, 4)."""
    return head_to_world(result) @ results.registration_of(result).to_scan.inverse().matrix


def check_editable(obj: bpy.types.Object) -> None:
    if obj.library or obj.override_library or (obj.data is not None and obj.data.library):
        raise HeadfitError(f"{obj.name} is linked from another file. Make it local first.")


def own_mesh(obj: bpy.types.Object) -> bpy.types.Mesh:
    """The object's mesh, ready to change: copied first if other objects share it."""
    check_editable(obj)
    mesh = meshes.mesh_of(obj)
    if mesh.users - mesh.use_fake_user > 1:
        obj.data = mesh.copy()
    return meshes.mesh_of(obj)


def update(result: bpy.types.Object, registration: Registration) -> None:
    """Take on a new fit of the same model, in the same scan coordinates.

    The mesh moves by the difference between the fits, which keeps sculpting and shape keys.
    """
    check_editable(result)
    to_local = head_to_local(result)
    matrix = scan_to_world(result) @ (registration.to_scan @ to_local.inverse()).matrix
    if results.is_head(result):
        check_topology(result)
        before = results.registration_of(result).vertices
        shift = to_local.apply(registration.vertices) - to_local.apply(before)
        meshes.shift(own_mesh(result), shift)
    meshes.set_world_matrix(result, matrix)
    results.store(result, registration)
