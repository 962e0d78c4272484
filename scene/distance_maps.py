"""A distance map in the viewport: a coloured copy of the head, drawn in front, and its legend."""

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ..core.analysis.colours import NO_DATA, map_colours
from . import heads, meshes, results

if TYPE_CHECKING:
    from ..core.analysis.maps import DistanceMap

KEY = "headfit_map"
_STEPS = 32
_handlers: list[Any] = []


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
    import blf

    legend, scale = shown[-1], context.preferences.system.ui_scale
    limit, texts = legend["limit"], []
    toolbar = sum(region.width for region in context.area.regions if region.type == "TOOLS")
    origin = np.array([toolbar + 16 * scale, 20 * scale])
    _draw_bar(origin, scale)
    for step, value in enumerate(np.linspace(-limit, limit, 5)):
        texts.append((26, 32 + 40 * step, f"{value:+g} mm" if value else "0"))
    texts += [(26, 3, "Not scanned"), (0, 216, legend["caption"]), (0, 234, legend["title"])]
    blf.size(0, 12 * scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 6, 0, 0, 0, 1)
    for x, y, text in texts:
        blf.position(0, origin[0] + x * scale, origin[1] + y * scale, 0)
        blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


def _draw_bar(origin: Any, scale: float) -> None:
    import gpu
    from gpu_extras.batch import batch_for_shader

    colours = np.vstack([NO_DATA, map_colours(np.linspace(-1, 1, _STEPS), 1)])
    bottoms, heights = np.r_[0, 36 + 5 * np.arange(_STEPS)], np.r_[14, np.full(_STEPS, 5)]
    across, up = np.array([0, 1, 1, 0, 1, 0]), np.array([0, 0, 1, 0, 1, 1])
    x, y = np.tile(18 * across, len(colours)), (bottoms[:, None] + heights[:, None] * up).ravel()
    content: Any = {
        "pos": (origin + scale * np.column_stack([x, y])).tolist(),
        "color": np.column_stack([colours, np.ones(len(colours))]).repeat(6, axis=0).tolist(),
    }
    shader = gpu.shader.from_builtin("FLAT_COLOR")
    batch_for_shader(shader, "TRIS", content).draw(shader)


def add_legend() -> None:
    _handlers.append(
        bpy.types.SpaceView3D.draw_handler_add(_draw_legend, (), "WINDOW", "POST_PIXEL")
    )


def remove_legend() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
