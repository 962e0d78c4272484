"""Materials for baking from, and the one that shows the result."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ..dressing import new_material, principled
from ..shaders import DEFAULT_GREY, painted_socket

_MADE_HERE = "headfit_baked"


def glowing(material: Any, attribute: str | None) -> Any:
    """A material that emits this one's texture, or else the colour attribute, or its colour.

    Baking light that is emitted gives the colour itself, also for metal and unlit materials.
    """
    if painted_socket(material):
        copy = material.copy()
        colour = painted_socket(copy)
    elif attribute:
        copy = new_material("Headfit colours")
        node = copy.node_tree.nodes.new("ShaderNodeVertexColor")
        node.layer_name, colour = attribute, node.outputs["Color"]
    else:
        copy = new_material("Headfit colour")
        colour = copy.node_tree.nodes.new("ShaderNodeRGB").outputs[0]
        colour.default_value = material.diffuse_color if material else DEFAULT_GREY
    tree = copy.node_tree
    for output in [node for node in tree.nodes if node.type == "OUTPUT_MATERIAL"]:
        tree.nodes.remove(output)
    tree.links.new(colour, tree.nodes.new("ShaderNodeOutputMaterial").inputs["Surface"])
    return copy


def receiving(image: bpy.types.Image) -> Any:
    """A material that tells the baker to write into `image`."""
    material = new_material("Headfit target")
    node = material.node_tree.nodes.new("ShaderNodeTexImage")
    node.image, node.select = image, True
    material.node_tree.nodes.active = node
    return material


def new_image(name: str, pixels: Floats, *, is_data: bool) -> bpy.types.Image:
    """Packed, so that it is saved with the .blend and goes into exports."""
    image: Any = bpy.data.images.new(name, len(pixels), len(pixels), is_data=is_data)
    image.pixels.foreach_set(np.ascontiguousarray(pixels, np.float32).ravel())
    image.pack()
    image.filepath_raw = f"//textures/{bpy.path.clean_name(image.name)}.png"
    packed: bpy.types.Image = image
    return packed


def dress(head: Any, colour: bpy.types.Image, normals: bpy.types.Image | None) -> None:
    """Give the head a new skin material, in place of an earlier bake's or beside the user's own."""
    material = new_material(f"{head.name} skin")
    material[_MADE_HERE] = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = principled(material)
    shader.inputs["Roughness"].default_value = 0.55

    def texture(image: bpy.types.Image, height: int) -> Any:
        node = nodes.new("ShaderNodeTexImage")
        node.image, node.location = image, (-650, height)
        nodes.active = node  # the one that Solid view shows
        return node.outputs["Color"]

    if normals is not None:
        bump = nodes.new("ShaderNodeNormalMap")
        bump.location = (-300, 0)
        links.new(texture(normals, 0), bump.inputs["Color"])
        links.new(bump.outputs["Normal"], shader.inputs["Normal"])
    links.new(texture(colour, 300), shader.inputs["Base Color"])

    slots = head.data.materials
    free = [place for place, old in enumerate(slots) if old is None or _MADE_HERE in old]
    if free:
        slots[free[0]] = material
    else:
        slots.append(material)
    head.active_material_index = place = free[0] if free else len(slots) - 1
    head.data.polygons.foreach_set(
        "material_index", np.full(len(head.data.polygons), place, np.int32)
    )
    head.data.update()


def show_textures(context: bpy.types.Context) -> None:
    """Solid view hides textures unless told otherwise."""
    for area in context.screen.areas if context.screen else ():
        view = area.spaces.active
        if isinstance(view, bpy.types.SpaceView3D) and view.shading.color_type == "MATERIAL":
            view.shading.color_type = "TEXTURE"
