"""The user's mode and selection, the status line, and taking back work that failed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

Milestone = tuple[float, str]  # of long work: the share done, from 0 to 1, and what is being done

_KINDS = (
    "objects",
    "meshes",
    "materials",
    "images",
    "collections",
    "cameras",
    "node_groups",
    "armatures",
    "actions",
)


def select_only(context: bpy.types.Context, objects: Sequence[bpy.types.Object]) -> None:
    """The last becomes active."""
    assert context.view_layer
    context.view_layer.update()
    for obj in list(context.view_layer.objects.selected):
        obj.select_set(False)
    for obj in _in_view_layer(context, objects):
        obj.select_set(True)
        context.view_layer.objects.active = obj


def set_hidden(
    context: bpy.types.Context, objects: Sequence[bpy.types.Object], hidden: bool
) -> None:
    for obj in _in_view_layer(context, objects):
        obj.hide_set(hidden)


def _in_view_layer(
    context: bpy.types.Context, objects: Sequence[bpy.types.Object]
) -> list[bpy.types.Object]:
    present = set(context.view_layer.objects if context.view_layer else ())
    return [obj for obj in objects if obj in present]


@contextmanager
def unevaluated(objects: Sequence[bpy.types.Object]) -> Iterator[None]:
    """Objects that a change of frame need not update. They lose their selection.

    A mesh is still deformed while any of its children is shown.
    """
    shown = [obj for obj in objects if obj.type in ("MESH", "EMPTY") and not obj.hide_viewport]
    try:
        for obj in shown:
            obj.hide_viewport = True
        yield
    finally:
        for obj in shown:
            obj.hide_viewport = False


@contextmanager
def rest_pose(context: bpy.types.Context, objects: Sequence[bpy.types.Object]) -> Iterator[None]:
    """Eyes and teeth are often children of bones, and then their matrices are posed too."""
    assert context.view_layer
    rigs: set[Any] = set()
    for obj in objects:
        while obj.parent is not None:
            if obj.parent_type == "BONE" and obj.parent.type == "ARMATURE":
                rigs.add(obj.parent.data)
            obj = obj.parent
    posed = [rig for rig in rigs if rig.pose_position == "POSE"]
    try:
        for rig in posed:
            rig.pose_position = "REST"
        context.view_layer.update()
        yield
    finally:
        for rig in posed:
            rig.pose_position = "POSE"
        context.view_layer.update()


def curves(action: Any) -> list[Any]:
    """An action's F-curves, which later versions of Blender keep in layers."""
    if bpy.app.version < (4, 4):
        return list(action.fcurves)
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return [curve for bag in bags for curve in bag.fcurves]


def _blocks() -> dict[int, bpy.types.ID]:
    return {block.session_uid: block for kind in _KINDS for block in getattr(bpy.data, kind)}


class Checkpoint:
    """Remembers which data existed and what was selected.

    Changes to existing data are not taken back, so compute first and write last.
    """

    def __init__(self, context: bpy.types.Context) -> None:
        assert context.view_layer
        active = context.view_layer.objects.active
        self._known = set(_blocks())
        self._selected = [obj.session_uid for obj in context.view_layer.objects.selected]
        self._active = active.session_uid if active else None

    def roll_back(self, context: bpy.types.Context) -> None:
        assert context.view_layer
        blocks: dict[Any, Any] = _blocks()
        bpy.data.batch_remove([block for uid, block in blocks.items() if uid not in self._known])
        select_only(context, [blocks[uid] for uid in self._selected if uid in blocks])
        context.view_layer.objects.active = blocks.get(self._active)


@contextmanager
def transaction(context: bpy.types.Context) -> Iterator[None]:
    """Remove what the block created, if it raises or its operator is stopped."""
    checkpoint = Checkpoint(context)
    try:
        yield
    except BaseException:
        checkpoint.roll_back(context)
        raise


def switch_mode(context: bpy.types.Context, mode: Any) -> str:
    """Put the active object in `mode`, and return the mode that it was in."""
    active = context.active_object
    before = active.mode if active else "OBJECT"
    if active and before != mode:
        bpy.ops.object.mode_set(mode=mode)
    return before


def redraw(context: bpy.types.Context) -> None:
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()


def show_status(context: bpy.types.Context, text: str | None) -> None:
    """In the status bar. None gives the bar back to Blender."""
    if context.workspace:
        context.workspace.status_text_set(text)  # type: ignore[attr-defined]


def frame_selection(context: bpy.types.Context) -> None:
    """Point the viewport that the user clicked in, if any, at the selection."""
    area = context.area
    if area is not None and area.type == "VIEW_3D":
        region = next(region for region in area.regions if region.type == "WINDOW")
        with context.temp_override(region=region):
            bpy.ops.view3d.view_selected()
