"""From a registered head to an animatable, textured character."""

from typing import Any

import bpy

from ..scene import fit_requests, results, wraps
from ..scene.rig import head_shape, properties, roles, samples
from .base import ARTISTS, CHARACTER, SubPanel, paragraph


class HEADFIT_PT_character(SubPanel):
    bl_label = "Edit Character"
    bl_order = CHARACTER
    serves = ARTISTS

    def fill(self, layout: Any, context: bpy.types.Context) -> None:
        head = results.active_head(context)
        if head is not None:
            column = layout.column(align=True)
            column.operator("headfit.neutralize")
            stale = head_shape.expressions_are_stale(head)
            text, icon = ("Update", "FILE_REFRESH") if stale else ("Add", "SHAPEKEY_DATA")
            column.operator("headfit.add_expressions", text=f"{text} Expressions", icon=icon)
            column.operator("headfit.add_scan_as_key")
        if fit_requests.candidates(context):
            layout.prop(properties.choices(context), "strength", slider=True)
            if samples.keyed_objects(context):
                layout.operator("headfit.add_visemes")
            layout.operator("headfit.align_upright")
        layout.operator("headfit.add_random_head", icon="ADD")


class HEADFIT_PT_character_pieces(SubPanel):
    bl_label = "Pieces"
    bl_parent_id = "HEADFIT_PT_character"

    @classmethod
    def applies(cls, context: bpy.types.Context) -> bool:
        return any(map(roles.listed, samples.character_meshes(context)))

    def fill(self, layout: Any, context: bpy.types.Context) -> None:
        layout.use_property_split = False
        layout.operator(
            "headfit.add_expressions_to_mesh", text="Update Expressions", icon="FILE_REFRESH"
        ).update = True
        for obj in filter(roles.listed, samples.character_meshes(context)):
            column = layout.column(align=True)
            column.label(text=obj.name, icon="OUTLINER_OB_MESH", translate=False)
            for piece in roles.listed(obj):
                row = column.split(factor=0.55, align=True)
                show = row.operator("headfit.show_piece", text=piece.name, translate=False)
                show.object, show.number = obj.name, piece.number
                row.prop(piece, "role", text="")
        layout.operator_menu_enum("headfit.give_role", "role")


class _HeadPanel(SubPanel):
    bl_parent_id = "HEADFIT_PT_character"

    @classmethod
    def applies(cls, context: bpy.types.Context) -> bool:
        return results.active_head(context) is not None


class HEADFIT_PT_character_textures(_HeadPanel):
    bl_label = "Textures"
    bl_order = 1

    @classmethod
    def applies(cls, context: bpy.types.Context) -> bool:
        return super().applies(context) or bool(wraps.selected(context))

    def fill(self, layout: Any, context: bpy.types.Context) -> None:
        layout.prop(properties.choices(context), "texture_size")
        layout.prop(properties.choices(context), "normal_map")
        layout.operator("headfit.bake_textures", icon="TEXTURE")
        row = layout.row(align=True)
        row.operator("headfit.paint_eyes")
        row.operator("headfit.add_lashes")


class HEADFIT_PT_character_shape(_HeadPanel):
    bl_label = "Shape"
    bl_order = 2

    def fill(self, layout: Any, context: bpy.types.Context) -> None:
        from ..core.rig.traits import mode_names

        head = results.active_head(context)
        assert head
        shape = head_shape.shape_state(head)
        if shape.problem:
            paragraph(layout, context, shape.problem, "ERROR")
        layout.prop(shape, "caricature", slider=True)
        layout.prop(shape, "open_eyes")
        column = layout.column(align=True)
        column.use_property_split = False
        for mode, text in enumerate(mode_names(results.model_of(head), properties.MODES)):
            column.prop(shape, "modes", index=mode, text=text, slider=True)
        layout.prop(shape, "other")
        if shape.other is not None:
            layout.prop(shape, "blend")
        layout.operator("headfit.reset_shape", icon="LOOP_BACK")


class HEADFIT_PT_character_wrap(_HeadPanel):
    bl_label = "Base Mesh"
    bl_order = 3

    def fill(self, layout: Any, context: bpy.types.Context) -> None:
        layout.prop(properties.choices(context), "base_mesh", text="Mesh")
        layout.operator("headfit.wrap_base_mesh", icon="MOD_SHRINKWRAP")


CLASSES = (
    HEADFIT_PT_character,
    HEADFIT_PT_character_pieces,
    HEADFIT_PT_character_textures,
    HEADFIT_PT_character_shape,
    HEADFIT_PT_character_wrap,
)
