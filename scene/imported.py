"""A Scan as a Blender object."""

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.scan import Scan
from . import dressing, heads, meshes


def add_scan(
    context: bpy.types.Context, name: str, scan: Scan, placement: Floats
) -> bpy.types.Object:
    """The mesh keeps the scan's coordinates, and the object's transform is `placement` (4, 4)."""
    first, second, third = scan.triangles.T
    # Blender's mesh code assumes that no face repeats a vertex.
    kept = (first != second) & (second != third) & (third != first)
    triangles = scan.triangles[kept]
    mesh = meshes.new_mesh(name, scan.points, np.full(len(triangles), 3), triangles.ravel())
    if scan.colour is not None:
        dressing.show_colour(mesh, scan.colour, kept)
    obj = bpy.data.objects.new(name, mesh)
    meshes.set_world_matrix(obj, placement)
    heads.link(context, obj)
    return obj


def clear_spot(context: bpy.types.Context, radius: float) -> Floats:
    """The 3D cursor, raised above any mesh in the way, such as the default cube."""
    assert context.scene
    spot = np.array(context.scene.cursor.location)
    boxes = [
        meshes.transformed(meshes.world_matrix(obj), np.array(obj.bound_box))
        for obj in context.visible_objects or ()
        if obj.type == "MESH"
    ]
    for box in sorted(boxes, key=lambda box: box[:, 2].min()):
        if (box.min(axis=0) < spot + radius).all() and (box.max(axis=0) > spot - radius).all():
            spot[2] = box[:, 2].max() + radius
    return spot
