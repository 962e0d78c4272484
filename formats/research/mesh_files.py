"""Distance maps and mean heads as files."""

from pathlib import Path

import numpy as np

from ...core.analysis.building import BuiltModel
from ...core.analysis.colours import map_colours
from ...core.analysis.maps import DistanceMap
from ...core.arrays import Floats, Ints
from ...core.errors import HeadfitError
from ...core.geometry.mesh import cropped
from ...core.model.morphable import MorphableModel
from .. import AnyPath
from ..atomic import write_bytes
from ..meshes import HeadWriter, head_writer
from ..tables import write_csv
from .study_files import write_variances


def write_region(path: Path, model: MorphableModel, vertices: Floats, region: str) -> None:
    """The whole "head" (v, 3), or only its "face", as OBJ or PLY."""
    if region != "face":
        return head_writer(model).write(path, vertices)
    face = model.regions["face"]
    sizes, corners, kept = cropped(model.polygon_sizes, model.polygon_corners, face)
    uvs = None if model.uvs is None else model.uvs[kept]
    return HeadWriter(sizes, corners, uvs).write(path, vertices[face])


def write_map_file(
    path: Path, vertices: Floats, triangles: Ints, found: DistanceMap, limit: float
) -> None:
    """A PLY of the head, coloured from blue at `-limit` to red at `limit`, or a CSV."""
    if path.suffix.lower() == ".csv":
        mapped = np.flatnonzero(np.isfinite(found.values))
        column = "distance_mm" if found.real_size else "distance_mm_at_average_size"
        rows = zip(mapped.tolist(), found.values[mapped].astype(float).round(4), strict=True)
        write_csv(path, [("vertex", column), *rows])
    elif path.suffix.lower() == ".ply":
        import trimesh

        colours = 255 * map_colours(found.values, limit)
        mesh = trimesh.Trimesh(
            vertices,
            triangles,
            vertex_colors=colours.round().astype(np.uint8),
            vertex_attributes={"distance": found.values.astype(np.float32)},
            process=False,
        )
        write_bytes(path, trimesh.exchange.ply.export_ply(mesh))
    else:
        raise HeadfitError(f"Cannot write a map as {path.name}. End the name in .ply or .csv.")


def write_model_report(folder: AnyPath, built: BuiltModel, region: str = "head") -> list[Path]:
    """The mean head, the variance of each mode, and the vertices that the statistics rest on."""
    parts = "mean.obj", "variance.csv", "vertices.csv"
    paths = mean, variances, vertices = [Path(folder, f"{built.model.name}.{p}") for p in parts]
    write_region(mean, built.model, built.mean_head, region)
    write_variances(variances, built.components)
    write_csv(vertices, [["vertex"], *np.argwhere(built.basis).tolist()])
    return paths
