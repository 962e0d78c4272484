"""What the Character panel stores in a .blend."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    PointerProperty,
    StringProperty,
)

from ...core.errors import HeadfitError
from .. import results
from . import controls, roles, samples
from .head_shape import shape_state

MODES = 8


def _reshape(shape: Any, _context: Any) -> None:
    from .shaping import apply_sliders  # needs scipy, which enabling must not load

    try:
        apply_sliders(shape.id_data)
        shape.problem = ""
    except HeadfitError as error:  # a slider has no report; the panel shows this
        shape.problem = str(error)


def _can_blend(shape: Any, other: bpy.types.Object) -> bool:
    if other == shape.id_data or not results.is_head(other):
        return False
    mine, theirs = results.registration_of(shape.id_data), results.registration_of(other)
    return mine.model_hash == theirs.model_hash


def _can_be_base(_options: Any, obj: bpy.types.Object) -> bool:
    return obj.type == "MESH" and not results.is_head(obj)


class HeadfitShape(bpy.types.PropertyGroup):
    """How a head differs from its registration, as `object.headfit_shape`.

    Its items hold arrays in the head frame: "offset", by which the mesh has been moved, and
    "keyed_shape" and "keyed_expression", for which its "keyed_names" were last adapted.
    """

    modes: FloatVectorProperty(
        name="Trait",
        description="A main way in which the model's heads differ, in standard deviations. It is "
        "named for its clearest effect, and changes other features too",
        size=MODES,
        soft_min=-3,
        soft_max=3,
        min=-10,
        max=10,
        options=set(),
        update=_reshape,
    )
    caricature: FloatProperty(
        name="Caricature",
        description="0 is the average head, 1 this person; more exaggerates what sets them apart",
        default=1,
        min=-1,
        max=5,
        soft_min=0,
        soft_max=2,
        options=set(),
        update=_reshape,
    )
    open_eyes: FloatProperty(
        name="Open Eyes",
        description="For a scan that squints: 0 is as scanned, and 1 as wide as an average eye",
        min=0,
        max=1,
        subtype="FACTOR",
        options=set(),
        update=_reshape,
    )
    other: PointerProperty(
        name="Blend With",
        description="Another head of the same model",
        type=bpy.types.Object,
        poll=_can_blend,
        update=_reshape,
    )
    blend: FloatProperty(
        name="Blend",
        description="0 is this head, and 1 the other",
        default=0.5,
        min=0,
        max=1,
        subtype="FACTOR",
        options=set(),
        update=_reshape,
    )
    neutral: BoolProperty(description="The scan's own expression has been removed")
    keyed_for: StringProperty(description="The registration whose shape the expressions still fit")
    keyed_strength: FloatProperty(description="That of the expressions", default=1)
    problem: StringProperty(description="Why the sliders had no effect")


class HeadfitCharacter(bpy.types.PropertyGroup):
    """The Character panel's choices, as `scene.headfit_character`."""

    samples: FloatVectorProperty(
        name="Try",
        description="Set this shape key on every part of the character, to see that it works",
        size=len(samples.NAMES),
        min=0,
        max=1,
        options=set(),
        get=lambda _self: samples.values(bpy.context),
        set=lambda _self, values: samples.set_values(bpy.context, values),
    )
    strength: FloatProperty(
        name="Strength",
        description="How far the next expressions go. Blinks and looks always go the whole way",
        default=1,
        min=0.1,
        max=2,
        options=set(),
    )
    base_mesh: PointerProperty(
        name="Base Mesh",
        description="Your own head mesh, to be wrapped onto scans",
        type=bpy.types.Object,
        poll=_can_be_base,
    )
    texture_size: EnumProperty(
        name="Size",
        description="The width and height of the baked images",
        items=[
            (size, size, f"{size} by {size} pixels") for size in ("512", "1024", "2048", "4096")
        ],
        default="2048",
    )
    normal_map: BoolProperty(
        name="Normal Map",
        description="Also bake the detail that the head's polygons are too coarse for",
        default=True,
    )


def choices(context: bpy.types.Context) -> Any:
    """The scene's HeadfitCharacter."""
    scene: Any = context.scene
    return scene.headfit_character


CLASSES = (
    HeadfitShape,
    HeadfitCharacter,
    roles.HeadfitPiece,
    roles.HeadfitPieces,
    controls.HeadfitControl,
    controls.HeadfitRig,
)
_OWNERS: tuple[tuple[Any, str, Any], ...] = (
    (bpy.types.Object, "headfit_shape", HeadfitShape),
    (bpy.types.Object, "headfit_pieces", roles.HeadfitPieces),
    (bpy.types.Object, "headfit_rig", controls.HeadfitRig),
    (bpy.types.Scene, "headfit_character", HeadfitCharacter),
)


def _release_deleted(*_: object) -> None:
    """So that a saved file does not keep a face that the user deleted."""
    objects: Any = bpy.data.objects
    fields = [(shape_state(head), "other") for head in filter(results.is_head, objects)]
    fields += [(obj.headfit_pieces, "face") for obj in objects if roles.listed(obj)]
    scenes: Any = bpy.data.scenes
    for group, name in fields + [(scene.headfit_character, "base_mesh") for scene in scenes]:
        if (obj := getattr(group, name)) is not None and not obj.users_collection:
            group.property_unset(name)


def register() -> None:
    handlers: Any = bpy.app.handlers
    handlers.save_pre.append(handlers.persistent(_release_deleted))
    for owner, name, group in _OWNERS:
        setattr(owner, name, PointerProperty(type=group))  # type: ignore[func-returns-value]


def unregister() -> None:
    handlers: Any = bpy.app.handlers
    handlers.save_pre.remove(_release_deleted)
    for owner, name, _ in _OWNERS:
        delattr(owner, name)
