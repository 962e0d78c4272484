"""An exported head's materials: beside an OBJ file, and with smaller textures."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.scan.colour import from_linear
from . import shaders


def material_names(mesh: Any) -> list[str]:
    """One for each slot, as an OBJ file can hold them."""
    return [
        f"{bpy.path.clean_name(material.name) if material else 'none'}_{place}"
        for place, material in enumerate(mesh.materials)
    ]


def obj_companions(mesh: Any, stem: str) -> dict[str, bytes]:
    """The contents of `stem`.mtl and of its textures, by file name."""
    lines = ["# Headfit"]
    files: dict[str, bytes] = {}
    for name, material in zip(material_names(mesh), mesh.materials, strict=True):
        colour = shaders.colour_of(material)
        lines += [f"newmtl {name}", "Kd {:.6f} {:.6f} {:.6f}".format(*from_linear(colour.factor))]
        maps = {
            "map_Kd": colour.image and colour.image.node.image,
            "map_Bump -bm 1": _normal_map(material),
        }
        for keyword, image in maps.items():
            if image and image.size[0]:
                file = f"{stem}_{bpy.path.clean_name(image.name)}.png"
                files[file] = files.get(file) or _png(image)
                lines.append(f"{keyword} {file}")
    return {f"{stem}.mtl": "\n".join([*lines, ""]).encode(), **files}


def _normal_map(material: Any) -> Any:
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    fed = [shaders.source(node.inputs["Color"]) for node in nodes if node.type == "NORMAL_MAP"]
    return next((each.node.image for each in fed if each and each.node.type == "TEX_IMAGE"), None)


def _png(image: Any) -> bytes:
    if image.packed_file and image.file_format == "PNG" and not image.is_dirty:
        return bytes(image.packed_file.data)
    with tempfile.TemporaryDirectory() as folder:
        _resized(image, max(image.size)).save(filepath=str(path := Path(folder, "image.png")))
        return path.read_bytes()


def _resized(image: Any, most: int) -> Any:
    """A new image, since Blender's own copies lose what has been painted."""
    width, height = image.size
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    while max(width, height) >= 2 * most and not (width | height) & 1:  # sooner than `scale` would
        rows, width, height = pixels[::2] + pixels[1::2], width // 2, height // 2
        pixels = (rows[:, ::2] + rows[:, 1::2]) / 4
    is_data = image.colorspace_settings.is_data
    made: Any = bpy.data.images.new(
        image.name,
        width,
        height,
        alpha=image.depth == 32,
        float_buffer=image.is_float,
        is_data=is_data,
    )
    made.pixels.foreach_set(pixels.ravel())
    if (share := most / max(width, height)) < 1:
        made.scale(max(round(width * share), 1), max(round(height * share), 1))
    return made


def shrink_textures(mesh: Any, most: int) -> None:
    """Give the mesh copies of its materials, whose images are at `most` that many pixels across."""
    smaller: dict[Any, Any] = {}
    for place, material in enumerate(mesh.materials):
        if material is None or material.node_tree is None:
            continue
        mesh.materials[place] = copy = material.copy()
        for node in {link.from_node for link in copy.node_tree.links}:
            if node.type == "TEX_IMAGE" and (image := node.image) and max(image.size) > most:
                if image not in smaller:
                    smaller[image] = made = _resized(image, most)
                    made.pack()
                    made.filepath_raw = f"//textures/{bpy.path.clean_name(made.name)}.png"
                node.image = smaller[image]
