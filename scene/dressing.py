"""Materials that show the colour of a scan which Headfit itself has put in the scene."""

from typing import Any

import bpy
import numpy as np

from ..core.arrays import Mask
from ..core.scan.colour import Colour, Material, to_linear
from . import meshes

_EXTENSIONS = {"repeat": "REPEAT", "clamp": "EXTEND", "mirror": "MIRROR"}
_TINTS = "Color"


def new_material(name: str) -> Any:
    material: Any = bpy.data.materials.new(name)
    if material.node_tree is None:
        material.use_nodes = True
    return material


def principled(material: Any) -> Any:
    """By type, since nodes' names are translated."""
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def show_colour(mesh: Any, colour: Colour, kept: Mask) -> None:
    """`kept` are those of the scan's triangles that the mesh has."""
    if (tints := colour.tints) is not None:
        domain = "POINT" if tints.ndim == 2 else "CORNER"
        layer = mesh.color_attributes.new(_TINTS, "BYTE_COLOR", domain)
        values = tints if domain == "POINT" else tints[kept]
        meshes.write(layer.data, "color_srgb", values / np.float32(255), np.float32)
        mesh.color_attributes.active_color = layer
    if not kept.any():
        return
    if colour.uvs is not None:
        meshes.write(mesh.uv_layers.new(name="UVMap").uv, "vector", colour.uvs[kept], np.float32)
    images: dict[int, Any] = {}
    for material in colour.materials:
        if (texture := material.texture) is not None and id(texture) not in images:
            image: Any = bpy.data.images.new(mesh.name, texture.shape[1], len(texture), alpha=True)
            image.pixels.foreach_set((texture[::-1] / np.float32(255)).ravel())
            image.pack()
            images[id(texture)] = image
        shown = images.get(id(texture)) if colour.uvs is not None else None
        mesh.materials.append(_material(mesh.name, material, shown, tinted=tints is not None))
    if colour.slots is not None:
        meshes.write(mesh.polygons, "material_index", colour.slots[kept], np.int32)


def _material(name: str, look: Material, image: Any, *, tinted: bool) -> Any:
    material = new_material(name)
    tree, shader = material.node_tree, principled(material)
    material.diffuse_color = base = to_linear(np.array(look.base)).tolist()

    def node(kind: str, inputs: dict[int, Any], **properties: Any) -> Any:
        made = tree.nodes.new(f"ShaderNode{kind}")
        made.location = -250, 900 - 200 * len(tree.nodes)
        for key, value in properties.items():
            setattr(made, key, value)
        for place, value in inputs.items():
            feed(made.inputs[place], value)
        return made

    def feed(socket: Any, value: Any) -> None:
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, socket)
        else:
            socket.default_value = value

    layers = [node("VertexColor", {}, layer_name=_TINTS)] if tinted else []
    if image is not None:
        layers.append(node("TexImage", {}, image=image, extension=_EXTENSIONS[look.wrap[0]]))
        tree.nodes.active = layers[-1]  # the one that Solid view shows
    colour, alpha = base, base[3]
    for layer in layers:
        inputs = {0: 1, 1: layer.outputs["Color"], 2: colour}
        colour = node("MixRGB", inputs, blend_type="MULTIPLY").outputs[0]
        if look.cutoff:
            alpha = node(
                "Math", {0: layer.outputs["Alpha"], 1: alpha}, operation="MULTIPLY"
            ).outputs[0]
    feed(shader.inputs["Base Color"], colour)
    if look.cutoff:
        there = node("Math", {0: alpha, 1: look.cutoff}, operation="GREATER_THAN")
        feed(shader.inputs["Alpha"], there.outputs[0])
    return material
