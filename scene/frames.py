"""The coordinates that points and heads have in files.

Blender's OBJ, PLY and STL importers keep a file's coordinates in the mesh and turn only the
object. Its glTF importer turns the coordinates themselves, from Y up to Z up.
"""

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.geometry.mesh import fan_triangles
from ..core.scan import Scan
from . import heads, meshes, results
from .scans import Source

FRAMES = (
    ("FILE", "Scan's File", "As in the file that the scan was imported from, for other tools"),
    ("OBJECT", "Scan Object", "The scan object's own coordinates, as in an OBJ, PLY or STL file"),
    ("GLTF", "World, Y Up", "The world's coordinates with Y up, as in a glTF file"),
    ("WORLD", "World, Z Up", "Blender's world coordinates"),
)
LABELS = {name: label for name, label, _ in FRAMES}
_TO_Y_UP = heads.Y_UP_TO_Z_UP.inverse().matrix


def frames_to_scan(source: Source) -> list[Floats]:
    """From each of FRAMES to the scan's coordinates (4, 4), the likeliest for a file first."""
    matrices = _to_frames(source.matrices[0], source.to_world, source.importer).values()
    distinct = {matrix.tobytes(): matrix for matrix in matrices}
    return [meshes.inverted(matrix) for matrix in distinct.values()]


def result_to_frame(result: bpy.types.Object, frame: str) -> Floats:
    """From the result's scan coordinates to one of FRAMES (4, 4), even if the scan is gone."""
    record, source = results.record(result), results.find_source(result)
    placed = np.array(record.sources[0].matrix).reshape(4, 4) if record.sources else np.eye(4)
    in_scene = source is not None and source.is_evaluated(bpy.context)
    to_world = source.to_world if source and in_scene else heads.scan_to_world(result)
    return _to_frames(placed, to_world, record.importer)[frame]


def _to_frames(object_to_scan: Floats, to_world: Floats, importer: str) -> dict[str, Floats]:
    to_object = meshes.inverted(object_to_scan)
    return {
        "FILE": {"GLTF": _TO_Y_UP, "BATCH": np.eye(4)}.get(importer, to_object),
        "OBJECT": to_object,
        "GLTF": _TO_Y_UP @ to_world,
        "WORLD": to_world,
    }


def fan_scan(source: Source) -> Scan:
    """The scan with its triangles as Wrap numbers them, which Blender's own may not match."""
    mesh = meshes.mesh_of(source.objects[0])
    points = meshes.transformed(source.matrices[0], meshes.positions(mesh))
    return Scan(points, fan_triangles(*meshes.polygons(mesh)))
