"""The copy of a head that goes to a file, so that the user's own is never changed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ..core.arrays import Floats, Ints
from ..core.errors import HeadfitError
from . import head_mesh, meshes, results, state, wraps


@contextmanager
def bare_copy(context: bpy.types.Context, head: bpy.types.Object) -> Iterator[Any]:
    """The head's mesh in the model's order, with its shape keys, weights and materials.

    It has no transform, modifiers, parent or record. All data made meanwhile goes with it.
    """
    checkpoint = state.Checkpoint(context)
    try:
        copy = _copied(context, head)
        if results.is_head(head):
            own = head_mesh.numbers(head, results.registration_of(head))
            if (np.diff(own) <= 0).any():
                _sort_as_model(head, copy.data, own)
        yield copy
    finally:
        checkpoint.roll_back(context)


def _copied(context: bpy.types.Context, obj: bpy.types.Object) -> Any:
    assert context.scene
    mesh: Any = meshes.mesh_of(obj).copy()
    mesh.name = obj.name.replace(".", "_")
    for place, slot in enumerate(obj.material_slots):
        mesh.materials[place] = slot.material
    copy = bpy.data.objects.new(obj.name.replace(".", "_"), mesh)
    context.scene.collection.objects.link(copy)
    return copy


def _sort_as_model(head: bpy.types.Object, mesh: bpy.types.Mesh, own: Ints) -> None:
    """Added vertices go last. The faces need the model to be installed."""
    ranks, corners = np.where(own == head_mesh.ADDED, own.max() + 1, own).tolist(), None
    with suppress(HeadfitError):
        corners = head_mesh.model_corners(mesh, own, results.model_of(head))
    editable: Any = bmesh.new()
    try:
        editable.from_mesh(mesh)
        editable.verts.sort(key=lambda vertex: ranks[vertex.index])
        if corners is not None:
            first = corners[meshes.read(mesh.polygons, "loop_start", np.int32)].tolist()
            editable.faces.sort(key=lambda face: first[face.index])
        editable.to_mesh(mesh)
    finally:
        editable.free()


def rig_of(head: Any) -> Any:
    """The armature that deforms the head, or that has the bone it hangs on."""
    deforming = (each.object for each in head.modifiers if each.type == "ARMATURE")
    hung = head.parent_type == "BONE" and head.parent and head.parent.type == "ARMATURE"
    return next(filter(None, deforming), head.parent if hung else None)


def _movers(obj: Any) -> list[Any]:
    return [obj, *_movers(obj.parent)] if obj else []


def _animation(owners: list[Any]) -> list[Any]:
    found = [each.animation_data for each in owners if each and each.animation_data]
    return [data for data in found if data.action or data.nla_tracks or _runs_by_itself(data)]


def _sources(owner: Any) -> list[Any]:
    """What the owner's drivers read."""
    drivers = owner.animation_data.drivers if owner and owner.animation_data else ()
    return [each.id for curve in drivers for var in curve.driver.variables for each in var.targets]


def _runs_by_itself(data: Any) -> bool:
    """Whether a driver may depend on time, other than through the objects that it reads."""
    scripted = [curve.driver for curve in data.drivers if curve.driver.type == "SCRIPTED"]
    if any("frame" in each.expression or not each.is_simple_expression for each in scripted):
        return True
    read = filter(None, _sources(data.id_data))
    return any(not isinstance(each, bpy.types.Object) or _sources(each) for each in read)


def animated_frames(context: bpy.types.Context, head: Any) -> tuple[int, int] | None:
    """The first and last frame of what moves the head, its bones or its keys, if anything does."""
    scene: Any = context.scene
    rig = rig_of(head)
    read = [each for owner in (head.data.shape_keys, head, rig) for each in _sources(owner)]
    objects: set[Any] = {each for each in (head, rig, *read) if isinstance(each, bpy.types.Object)}
    bound: list[Any] = [*objects, *(bone for obj in objects if obj.pose for bone in obj.pose.bones)]
    while new := {getattr(each, "target", None) for own in bound for each in own.constraints}:
        bound = list(new - objects - {None})
        objects.update(bound)
    owners = [head.data.shape_keys, *(obj for start in objects for obj in _movers(start))]
    if not (playing := _animation(owners)):
        return None
    spans = [data.action.frame_range for data in playing if data.action]
    if any(data.nla_tracks or _runs_by_itself(data) for data in playing):
        spans.append((scene.frame_start, scene.frame_end))
    first, last = max(int(np.min(spans)), 0), int(np.ceil(np.max(spans)))
    return first, max(last, first + 1)


@contextmanager
def timeline(context: bpy.types.Context, frames: tuple[int, int] | None) -> Iterator[None]:
    """The scene plays just these frames, and stands at the first."""
    scene: Any = context.scene
    with ExitStack() as restore:
        if frames is not None:
            restore.callback(
                _set_timeline, scene, scene.frame_start, scene.frame_end, scene.frame_current
            )
            _set_timeline(scene, *frames, frames[0])
        yield


def _set_timeline(scene: Any, first: int, last: int, current: int) -> None:
    scene.frame_start, scene.frame_end = first, last
    scene.frame_set(current)


def stage(context: bpy.types.Context, head: Any, copy: Any, matrix: Floats) -> list[Any]:
    """Put the copy where `matrix` (4, 4) takes the head's coordinates, with a copy of its rig.

    Returns the objects to export. They follow the originals by constraints, so whatever moves those
    is in the file.
    """
    assert context.scene
    rig = rig_of(head)
    with state.rest_pose(context, [head, *wraps.others_of(head)]):
        move = matrix @ meshes.inverted(meshes.world_matrix(head))
        others = {part: move @ meshes.world_matrix(part) for part in wraps.others_of(head)}
    top, staged = copy, [copy]
    if rig is None:
        meshes.set_world_matrix(copy, matrix)
    else:
        top = _puppet(context, rig)
        meshes.set_world_matrix(top, move @ meshes.world_matrix(rig))
        _skin(head, copy, top, meshes.inverted(move @ meshes.world_matrix(rig)) @ matrix)
        staged.append(top)
    if _travels(rig or head):
        root = bpy.data.objects.new("Root", None)
        context.scene.collection.objects.link(root)
        meshes.set_world_matrix(root, move)
        top.parent, follow = root, top.constraints.new("COPY_TRANSFORMS")
        follow.target, follow.owner_space = rig or head, "LOCAL"
        meshes.set_world_matrix(top, move @ meshes.world_matrix(rig or head))
        staged.append(root)
    elif rig is None and np.linalg.det(matrix) > 0:
        _apply(copy, matrix)
        matrix = np.eye(4)
    for part, placed in others.items():
        staged.insert(0, own := _copied(context, part))
        to_top = meshes.inverted(move @ meshes.world_matrix(rig) if rig else matrix) @ placed
        if rig and rig_of(part) == rig:
            _skin(part, own, top, to_top)
        else:
            own.parent = top
            _apply(own, to_top)
    for each in staged:  # exporters read the keys, and would wait for their mix at every frame
        each.show_only_shape_key, each.active_shape_key_index = True, 0
    return staged


def _travels(obj: Any) -> bool:
    """Whether the object as a whole moves over time, as opposed to its bones."""
    actions = [data.action for data in _animation([obj]) if data.action]
    paths = [curve.data_path for action in actions for curve in state.curves(action)]
    keyed = any(not path.startswith(("pose.", "[")) for path in paths)
    return keyed or bool(obj.constraints or _animation(_movers(obj.parent)))


def _apply(copy: Any, matrix: Floats) -> None:
    """Engines expect a mesh to have no transform of its own."""
    copy.data.transform(Matrix(matrix.tolist()), shape_keys=True)
    copy.matrix_basis.identity()


def _puppet(context: bpy.types.Context, rig: Any) -> Any:
    """An armature with the rig's bones, which copy their poses."""
    assert context.scene and context.view_layer
    name = rig.name.removesuffix(".rig").replace(".", "_")
    puppet: Any = bpy.data.objects.new(f"{name}_rig", rig.data)
    context.scene.collection.objects.link(puppet)
    context.view_layer.update()  # which gives it a pose
    for bone in puppet.pose.bones:
        follow = bone.constraints.new("COPY_TRANSFORMS")
        follow.target, follow.subtarget = rig, bone.name
        follow.owner_space = follow.target_space = "POSE"
    return puppet


def _skin(head: Any, copy: Any, puppet: Any, to_rig: Floats) -> None:
    _apply(copy, to_rig)
    skin = copy.modifiers.new("Armature", "ARMATURE")
    copy.parent = skin.object = puppet
    skin.show_viewport = False  # exporters only read it, and would wait for it at every frame
    if not any(each.type == "ARMATURE" and each.object for each in head.modifiers):
        for group in [each for each in copy.vertex_groups if each.name in puppet.data.bones]:
            copy.vertex_groups.remove(group)
        meshes.set_group(copy, head.parent_bone, np.arange(len(copy.data.vertices)))
