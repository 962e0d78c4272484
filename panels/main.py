"""The Headfit tab."""

import bpy

from .base import Panel


class HEADFIT_PT_main(Panel):
    bl_label = "Headfit"

    def fill(self, layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
        pass


CLASSES = (HEADFIT_PT_main,)
