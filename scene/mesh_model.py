"""A mesh's shape keys as a model."""

from typing import Any

import bpy
import numpy as np

from ..core.errors import HeadfitError
from ..core.model.arkit import from_shape_keys
from ..core.model.assembly import RawModel, check_size
from . import meshes
from .rig import shape_keys


def raw_model(obj: bpy.types.Object) -> RawModel:
    """Each key at the value 1, in the object's proportions, without modifiers."""
    mesh = meshes.mesh_of(obj)
    keys: Any = mesh.shape_keys
    if keys is None or len(keys.key_blocks) < 2:
        raise HeadfitError(f"{obj.name} has no shape keys. Add one for each way that it may vary.")
    check_size(len(mesh.vertices), len(keys.key_blocks) - 1)
    linear = meshes.world_matrix(obj)[:3, :3].T.astype(np.float32)
    offsets = {name: own @ linear for name, own in shape_keys.effects(obj).items()}
    basis = shape_keys.basis(obj) @ linear
    return from_shape_keys(obj.name, basis, offsets, meshes.polygons(mesh), meshes.uvs(mesh))
