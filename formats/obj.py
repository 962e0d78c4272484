"""An OBJ file exactly as it is written. Mesh libraries reorder its polygons and split vertices."""

import codecs
import re
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class ObjMesh:
    """`vertices` (v, 3) and `uvs` (u, 2), and polygons in the order of the file.

    sizes, groups: (p,) each polygon's number of corners, and the name of its group.
    corners, uv_corners: (c,) each corner's vertex, and its UV or -1.
    """

    vertices: Floats
    uvs: Floats
    sizes: Ints
    groups: tuple[str, ...]
    corners: Ints
    uv_corners: Ints


def read_obj(content: bytes) -> ObjMesh:
    """Raises ValueError or OverflowError if a line is damaged."""
    sizes, groups, corners, uv_corners = [], [], [], []
    counts, group = {b"v": 0, b"vt": 0}, ""
    for line in content.removeprefix(codecs.BOM_UTF8).splitlines():
        keyword, *words = line.split() or [b""]
        if keyword in counts:
            counts[keyword] += 1
        elif keyword == b"g":
            group = b" ".join(words).decode(errors="replace")
        elif keyword == b"f":
            sizes.append(len(words))
            groups.append(group)
            for vertex, uv, *_ in ((word + b"/").split(b"/") for word in words):
                corners.append(_row(vertex, counts[b"v"]))
                uv_corners.append(_row(uv or b"0", counts[b"vt"]))
    return ObjMesh(
        vertices=obj_vertices(content),
        uvs=_numbers(content, b"vt", 2),
        sizes=np.array(sizes, int),
        groups=tuple(groups),
        corners=np.array(corners, int),
        uv_corners=np.array(uv_corners, int),
    )


def obj_vertices(content: bytes) -> Floats:
    """Only the vertices (v, 3), which is many times quicker."""
    return _numbers(content, b"v", 3)


def _row(number: bytes, defined: int) -> int:
    """A negative number counts back from the last one `defined` so far."""
    return at + defined if (at := int(number)) < 0 else at - 1


def _numbers(content: bytes, keyword: bytes, columns: int) -> Floats:
    text = b"\n" + content.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")
    if not (lines := re.findall(rb"\n[ \t]*" + keyword + rb"[ \t](.*)", text)):
        return np.empty((0, columns))
    return np.loadtxt(lines, usecols=range(columns), ndmin=2)
