"""MeshLab's picked points, .pp."""

from collections.abc import Sequence
from xml.etree import ElementTree

from ...core.arrays import Floats
from .point_file import MISSING, PointFile


def read_picked_points(text: str) -> PointFile:
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities")
    entries = ElementTree.fromstring(text.lstrip()).findall("point")
    return PointFile.of(
        [
            MISSING if entry.get("active") == "0" else [entry.attrib[axis] for axis in "xyz"]
            for entry in entries
        ],
        [entry.get("name") for entry in entries],
    )


def picked_points_file(names: Sequence[str], points: Floats) -> bytes:
    root = ElementTree.Element("PickedPoints")
    for name, (x, y, z) in zip(names, points.tolist(), strict=True):
        ElementTree.SubElement(root, "point", x=str(x), y=str(y), z=str(z), active="1", name=name)
    ElementTree.indent(root)
    return f"<!DOCTYPE PickedPoints>\n{ElementTree.tostring(root, 'unicode')}\n".encode()
