"""Laying a landmark file's points on a scan in the scene, whichever axes it was imported with."""

from ..core.geometry.mesh import fan_triangles
from ..core.scan import Scan
from ..formats.landmarks.point_file import PointFile
from ..workflows.given import Placed, place_points
from . import frames, meshes
from .scans import Source


def place(file: PointFile, source: Source, scan: Scan) -> Placed:
    """The points in the coordinates of `scan`, from the frame in which they lie on it."""

    def fans() -> Scan:  # as Wrap numbers triangles, which Blender's own splitting may not match
        mesh = meshes.mesh_of(source.objects[0])
        points = meshes.transformed(source.matrices[0], meshes.positions(mesh))
        return Scan(points, fan_triangles(*meshes.polygons(mesh)))

    return place_points(file, scan, fans, frames.frames_to_scan(source))
