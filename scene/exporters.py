"""glTF and FBX files of the selected copies, from Blender's own exporters.

The timeline becomes one clip if the copies are `animated`.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.errors import HeadfitError
from ..formats.glb import VERTEX_NUMBER, Glb, Morphs
from . import heads, meshes
from .rig import shape_keys


def fbx(*, animated: bool, in_metres: bool) -> bytes:
    return _exported(
        "fbx",
        "head.fbx",
        use_mesh_modifiers=False,  # which would drop the shape keys
        use_tspace=True,
        path_mode="COPY",
        embed_textures=True,
        apply_unit_scale=not in_metres,
        apply_scale_options="FBX_SCALE_ALL",  # or engines show a scale of 100
        add_leaf_bones=False,
        bake_anim=animated,
        bake_anim_use_all_actions=False,  # these two pass over shape keys
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0.1,
    )


def gltf(context: bpy.types.Context, *, animated: bool) -> Glb:
    """The copies' shape keys lose their animation on the way."""
    scene: Any = context.scene
    frames = range(scene.frame_start, scene.frame_end + 1) if animated else [scene.frame_current]
    copies = (obj for obj in context.selected_objects or () if obj.type == "MESH")
    keyed = {obj: offsets for obj in copies if (offsets := shape_keys.effects(obj))}
    values = _values(scene, list(keyed), list(frames))
    morphs = {
        obj.name: _morphs(obj, keyed[obj], own) for obj, own in zip(keyed, values, strict=True)
    }
    with _whole_rate(scene.render):
        content = _exported(
            "gltf",
            "head.glb",
            export_format="GLB",
            use_active_scene=True,
            export_current_frame=True,
            export_tangents=True,
            export_morph=False,  # Glb adds them
            export_attributes=True,
            export_animations=animated,
            export_animation_mode="SCENE",
            export_anim_scene_split_object=False,
        )
    glb = Glb(content)
    glb.stretch_time(scene.render.fps_base)
    for name, own in morphs.items():
        glb.add_morphs(name, own, np.array(frames) * scene.render.fps_base / scene.render.fps)
    return glb


@contextmanager
def _whole_rate(render: Any) -> Iterator[None]:
    """The glTF exporter multiplies a rate by its base, and so takes 29.97 for 30.03."""
    base, render.fps_base = render.fps_base, 1
    try:
        yield
    finally:
        render.fps_base = base


def _values(scene: Any, keyed: list[Any], frames: list[int]) -> list[Floats]:
    """For each object, its keys' values (frames, keys). The scene ends up at the first frame."""
    blocks = [obj.data.shape_keys.key_blocks for obj in keyed]
    values = [np.empty((len(frames), len(own)), np.float32) for own in blocks]
    for row in [*range(1, len(frames)), 0] if keyed else ():
        if len(frames) > 1:
            scene.frame_set(frames[row])
        for own, table in zip(blocks, values, strict=True):
            own.foreach_get("value", table[row])
    return values


def _morphs(obj: Any, offsets: dict[str, Floats], values: Floats) -> Morphs:
    """Also leaves the copy in its basis shape, with numbered vertices."""
    basis = shape_keys.basis(obj)
    weights = values[:, [name in offsets for name in shape_keys.blocks(obj)]]
    obj.data.shape_keys.animation_data_clear()  # so that the exporter's frames leave it alone
    meshes.set_positions(obj.data, basis)
    numbers = obj.data.attributes.new(VERTEX_NUMBER, "FLOAT", "POINT")
    meshes.write(numbers.data, "value", np.arange(len(basis)), np.float32)
    # glTF ignores the transform of a skinned mesh, so the exporter applies it.
    placed = meshes.world_matrix(obj) if obj.find_armature() else np.eye(4)
    return Morphs(offsets, weights, (heads.Y_UP_TO_Z_UP.inverse().matrix @ placed)[:3, :3])


def _exported(name: str, file: str, **options: object) -> bytes:
    exporters: Any = bpy.ops.export_scene
    if name not in dir(exporters):
        raise HeadfitError(f"Blender's {name} add-on is disabled. Enable it in the preferences.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, file)
        try:
            getattr(exporters, name)(filepath=str(path), use_selection=True, **options)
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            raise HeadfitError(f"Blender's {name} exporter failed: {cause}") from error
        return path.read_bytes()
