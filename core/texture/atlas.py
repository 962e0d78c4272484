"""A head's UVs as one square in which nothing overlaps, and the surface behind each texel."""

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.mesh import fan_triangles
from ..geometry.raster import DepthMap, Window, rasterise
from ..model.morphable import MorphableModel

_OVERLAP_PIXELS = 128


def corner_triangles(model: MorphableModel) -> Ints:
    """`model.triangles`, as numbers of corners."""
    return fan_triangles(model.polygon_sizes, np.arange(len(model.polygon_corners)))


def texels(uvs: Floats, triangles: Ints, size: int) -> DepthMap:
    """Which of `triangles` (of corners) covers each texel. Row 0 is at v = 0, as in Blender."""
    flat = np.column_stack([uvs, np.zeros(len(uvs))])
    return rasterise(flat, triangles, Window.square(np.array([0.5, 0.5]), 1.0, size))


def single_square(model: MorphableModel, uvs: Floats) -> Floats:
    """`uvs` (c, 2) themselves if one image can hold them, or else packed into one.

    Some models spread over UDIM tiles, or give each eye a texture of its own. Every such sheet
    keeps its layout: the one with the face takes most of the square, and the rest line two sides.
    """
    sizes, corners = model.polygon_sizes, model.polygon_corners
    middles = np.add.reduceat(uvs, np.cumsum(sizes) - sizes) / sizes[:, None]
    tiles = np.repeat(np.floor(middles), sizes, axis=0)
    part = model.regions["eye_left"][corners] + 2 * model.regions["eye_right"][corners]
    if not tiles.any() and not _parts_overlap(model, uvs, part):
        return uvs
    sheet = np.unique(np.column_stack([tiles, part]), axis=0, return_inverse=True)[1].ravel()
    rank = np.argsort(
        np.argsort(-np.bincount(sheet, model.regions["face"][corners]), kind="stable")
    )
    last = max(len(rank) // 2, 2)
    cells = np.array(
        [(0, 0), *((last, row) for row in range(last + 1)), *((x, last) for x in range(last))]
    )
    width = np.where(rank[sheet] == 0, last, 1)[:, None]
    packed: Floats = (cells[rank[sheet]] + (0.01 + 0.98 * (uvs - tiles)) * width) / (last + 1)
    return packed.astype(np.float32)


def _parts_overlap(model: MorphableModel, uvs: Floats, part: Ints) -> bool:
    triangles = corner_triangles(model)
    covered = [
        texels(uvs, triangles[part[triangles[:, 0]] == each], _OVERLAP_PIXELS).hits.pixels
        for each in np.unique(part)
    ]
    return bool(np.bincount(np.concatenate(covered), minlength=1).max() > 1)
