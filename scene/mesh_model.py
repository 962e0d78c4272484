"""A mesh's shape keys as a model."""

from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.errors import HeadfitError
from ..core.model.arkit import from_shape_keys
from ..core.model.assembly import RawModel, check_size
from . import meshes


def raw_model(obj: bpy.types.Object) -> RawModel:
    """Each key at the value 1, in the object's proportions, without modifiers."""
    mesh = meshes.mesh_of(obj)
    keys: Any = mesh.shape_keys
    if keys is None or len(keys.key_blocks) < 2:
        raise HeadfitError(f"{obj.name} has no shape keys. Add one for each way that it may vary.")
    check_size(len(mesh.vertices), len(keys.key_blocks) - 1)
    linear = meshes.world_matrix(obj)[:3, :3].T.astype(np.float32)

    def shape(key: Any) -> Floats:
        points: Floats = meshes.read(key.data, "co", np.float32, 3)
        return points @ linear

    offsets = {
        key.name: (shape(key) - shape(key.relative_key)) * _influence(obj, key.vertex_group)
        for key in keys.key_blocks[1:]
        if not key.mute
    }
    basis = shape(keys.reference_key)
    return from_shape_keys(obj.name, basis, offsets, meshes.polygons(mesh), meshes.uvs(mesh))


def _influence(obj: bpy.types.Object, group: str) -> Floats:
    """(v, 1) weights of the vertex group that limits a key, or a single 1."""
    if (index := obj.vertex_groups.find(group)) < 0:
        return np.ones((1, 1), np.float32)
    vertices = meshes.mesh_of(obj).vertices
    weights = [[sum(g.weight for g in vertex.groups if g.group == index)] for vertex in vertices]
    return np.array(weights, np.float32)
