"""A distance map in the viewport: a coloured copy of the head, drawn in front, and its legend."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ..core.analysis.colours import NO_DATA, map_colours
from ..core.arrays import Floats
from . import drawing, heads, meshes, overlay, results

if TYPE_CHECKING:
    from ..core.analysis.maps import DistanceMap

KEY = "headfit_map"
_STEPS = 32
_painters: list[Callable[[], None]] = []


def find_maps(context: bpy.types.Context) -> list[Any]:
    return [obj for obj in context.scene.objects if KEY in obj] if context.scene else []


def show_map(
    context: bpy.types.Context, head: Any, found: "DistanceMap", title: str, limit: float
) -> None:
    """Replace the scene's map. The head keeps its own colours, so its exports do not change."""
    model, name = results.model_of(head), f"{head.name}.map"
    vertices = heads.head_to_local(head).apply(results.registration_of(head).vertices)
    clear_maps(context)
    mesh: Any = meshes.new_mesh(name, vertices, model.polygon_sizes, model.polygon_corners)
    distances = mesh.attributes.new("distance", "FLOAT", "POINT")
    meshes.write(distances.data, "value", found.values, np.float32)
    colours = np.column_stack([map_colours(found.values, limit), np.ones(len(vertices))])
    layer = mesh.color_attributes.new("Map", "FLOAT_COLOR", "POINT")
    meshes.write(layer.data, "color_srgb", colours, np.float32)
    mesh.color_attributes.active_color = layer
    obj: Any = bpy.data.objects.new(name, mesh)
    obj.parent, obj.show_in_front, obj.hide_select, obj.hide_render = head, True, True, True
    caption = f"Face mean {found.mean:.2f} mm" + (
        "" if found.real_size else ", on an average-sized head"
    )
    obj[KEY] = {"title": title, "caption": caption, "limit": limit}
    heads.link(context, obj)
    if isinstance(view := context.space_data, bpy.types.SpaceView3D):
        obj[KEY]["shading"] = f"{view.shading.type} {view.shading.color_type}"
        view.shading.type, view.shading.color_type = "SOLID", "VERTEX"


def clear_maps(context: bpy.types.Context) -> None:
    """Remove the map, and give the viewport its earlier shading."""
    for obj in find_maps(context):
        view: Any = context.space_data
        if "shading" in obj[KEY] and isinstance(view, bpy.types.SpaceView3D):
            kind, view.shading.color_type = obj[KEY]["shading"].split()
            view.shading.type = kind
        mesh = obj.data
        bpy.data.objects.remove(obj)
        if not mesh.users:
            bpy.data.meshes.remove(mesh)


def _draw_legend() -> None:
    context: Any = bpy.context
    shown = [obj[KEY] for obj in context.visible_objects if KEY in obj]
    if not shown or context.space_data.shading.color_type != "VERTEX":
        return
    legend, scale = shown[-1], drawing.ui_scale()
    toolbar = sum(region.width for region in context.area.regions if region.type == "TOOLS")
    origin = np.array([toolbar + 16 * scale, 20 * scale])

    def at(x: float, y: float) -> Floats:
        place: Floats = origin + scale * np.array([x, y])
        return place

    drawing.box(at(0, 0), at(18, 14), (*NO_DATA, 1))
    for step, colour in enumerate(map_colours(np.linspace(-1, 1, _STEPS), 1)):
        drawing.box(at(0, 36 + 5 * step), at(18, 41 + 5 * step), (*colour, 1))
    for step, value in enumerate(np.linspace(-legend["limit"], legend["limit"], 5)):
        drawing.text(at(26, 32 + 40 * step), f"{value:+g} mm" if value else "0", 12)
    drawing.text(at(26, 3), "Not scanned", 12)
    drawing.text(at(0, 216), legend["caption"], 12)
    drawing.text(at(0, 234), legend["title"], 12)


def add_legend() -> None:
    _painters.append(overlay.add_painter(_draw_legend))


def remove_legend() -> None:
    _painters.pop()()
