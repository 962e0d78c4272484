"""Faceform Wrap's points: in 3D, or as a triangle's number and two barycentric weights."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.errors import HeadfitError
from ...core.geometry.mesh import fan_triangles
from ...core.scan import Scan
from ..obj import read_obj
from .point_file import PointFile


def read_wrap(content: list[Any] | dict[str, Any]) -> PointFile:
    entries = list(content.values()) if isinstance(content, dict) else content
    if entries and all(isinstance(entry, dict) for entry in entries):
        keyed = [{key.lower(): value for key, value in entry.items()} for entry in entries]
        names = content if isinstance(content, dict) else [entry.get("name") for entry in keyed]
        return PointFile.of([[entry[axis] for axis in "xyz"] for entry in keyed], names)
    file = PointFile.of(entries, content if isinstance(content, dict) else ())
    triangle, u, v = file.points.T
    # Other tools write x, y and z as the same bare triples.
    barycentric = (triangle % 1 == 0) & (np.min([triangle, u, v, 1 - u - v], axis=0) > -1e-4)
    return replace(file, on_triangles=bool((barycentric | np.isnan(triangle)).all()))


def wrap_file(names: Sequence[str], points: Floats) -> bytes:
    """Wrap's 3D points, which do not depend on how the mesh is triangulated and have no names."""
    entries = [dict(zip("xyz", point, strict=True)) for point in points.tolist()]
    return json.dumps(entries, indent=1).encode()


def on_mesh(rows: Floats, fans: Scan) -> Floats:
    """Positions (n, 3) of Wrap's `rows` on a mesh whose polygons were split as fans, in order."""
    triangle, u, v = rows.T
    if np.nanmax(triangle) >= len(fans.triangles):
        raise HeadfitError(
            f"Its points lie on triangles up to number {np.nanmax(triangle):,.0f}, but the mesh "
            f"has {len(fans.triangles):,}. Use the mesh that they were placed on."
        )
    corners = fans.points[fans.triangles[np.nan_to_num(triangle).astype(int)]]
    positions: Floats = np.einsum("kn,nkd->nd", np.array([u, v, 1 - u - v]), corners)
    return positions


def obj_fans(content: bytes) -> Scan:
    """An OBJ file's triangles as Wrap numbers them, an order that mesh libraries do not keep."""
    try:
        mesh = read_obj(content)
        return Scan(mesh.vertices, fan_triangles(mesh.sizes, mesh.corners))
    except (ValueError, OverflowError) as error:
        raise HeadfitError("The OBJ file has a damaged line. Export it again.") from error
