"""Registered and mean heads as files."""

from pathlib import Path

import numpy as np

from ...core.analysis.building import BuiltModel
from ...core.arrays import Floats
from ...core.geometry.mesh import cropped
from ...core.model.morphable import MorphableModel
from .. import AnyPath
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


def write_model_report(folder: AnyPath, built: BuiltModel, region: str = "head") -> list[Path]:
    """The mean head, the variance of each mode, and the vertices that the statistics rest on."""
    parts = "mean.obj", "variance.csv", "vertices.csv"
    paths = mean, variances, vertices = [Path(folder, f"{built.model.name}.{p}") for p in parts]
    write_region(mean, built.model, built.mean_head, region)
    write_variances(variances, built.components)
    write_csv(vertices, [["vertex"], *np.argwhere(built.basis).tolist()])
    return paths
