"""Relative shape keys, in bulk. Positions and offsets are in the object's coordinates."""

from functools import cache, partial
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import HeadfitError
from .. import heads, meshes


def blocks(obj: bpy.types.Object) -> dict[str, Any]:
    """The object's keys by name, the basis first."""
    keys: Any = meshes.mesh_of(obj).shape_keys
    return dict(keys.key_blocks.items()) if keys else {}


def names_in_any_case(obj: bpy.types.Object) -> dict[str, str]:
    """The keys' names, but for the basis, by their `casefold`."""
    return {name.casefold(): name for name in list(blocks(obj))[1:]}


def remove(obj: bpy.types.Object, name: str) -> None:
    heads.own_mesh(obj)
    obj.shape_key_remove(blocks(obj)[name])


def shape_of(key: Any) -> Floats:
    return meshes.read(key.points, "co", np.float32, 3)


def basis(obj: bpy.types.Object) -> Floats:
    mesh = meshes.mesh_of(obj)
    return shape_of(mesh.shape_keys.reference_key) if mesh.shape_keys else meshes.positions(mesh)


def effects(obj: bpy.types.Object) -> dict[str, Floats]:
    """The offsets (n, 3) that each key adds at the value 1. Muted keys are left out."""
    keys = [key for key in list(blocks(obj).values())[1:] if not key.mute]
    starts, shares = cache(shape_of), cache(partial(_influence, obj))
    return {
        key.name: (shape_of(key) - starts(key.relative_key)) * shares(key.vertex_group)
        for key in keys
    }


def _influence(obj: bpy.types.Object, group: str) -> Floats:
    """(v, 1) weights of the vertex group that limits a key, or a single 1."""
    if (index := obj.vertex_groups.find(group)) < 0:
        return np.ones((1, 1), np.float32)
    vertices = meshes.mesh_of(obj).vertices
    weights = [[sum(g.weight for g in vertex.groups if g.group == index)] for vertex in vertices]
    return np.array(weights, np.float32)


def check_can_add(obj: bpy.types.Object) -> None:
    heads.check_editable(obj)
    keys = meshes.mesh_of(obj).shape_keys
    if keys and not keys.use_relative:
        raise HeadfitError(f"{obj.name} has absolute shape keys. Turn on Relative for them first.")


def add(obj: bpy.types.Object, name: str, shape: Floats) -> Any:
    """A new key (n, 3). Blender numbers its name if that is taken."""
    if heads.own_mesh(obj).shape_keys is None:
        obj.shape_key_add(name="Basis", from_mix=False)
    key = obj.shape_key_add(name=name, from_mix=False)
    key.value = 0  # newer versions of Blender start at 1
    meshes.write(key.points, "co", shape, np.float32)
    return key


def put(obj: bpy.types.Object, name: str, shape: Floats) -> None:
    """Set or add a key. An existing one keeps its value, drivers and animation."""
    mesh: Any = heads.own_mesh(obj)
    key = mesh.shape_keys and mesh.shape_keys.key_blocks.get(name)
    if key is None:
        add(obj, name, shape)
    else:
        key.relative_key = mesh.shape_keys.reference_key
        meshes.write(key.points, "co", shape, np.float32)
        mesh.update_tag()
