"""The user's own points: removing them, and sharing them with other files and the command."""

from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..core.errors import HeadfitError
from ..core.model.landmarks import LandmarkSet
from ..library import sets as own_sets
from ..scene import landmarks, properties, results
from .base import Operator, Status
from .registering import needs_result


class HEADFIT_OT_remove_point(Operator):
    """Remove the highlighted point of your own, from every head"""

    bl_idname = "headfit.remove_point"
    bl_label = "Remove Point"

    @classmethod
    def unavailable(cls, context: bpy.types.Context) -> str | None:
        options = properties.options(context)
        return None if options.own_index < len(options.own_points) else "Mark a point first"

    def run(self, context: bpy.types.Context) -> None:
        options = properties.options(context)
        options.own_points.remove(options.own_index)
        options.own_index = max(options.own_index - 1, 0)


class _NamedSet(Operator):
    @classmethod
    def unavailable(cls, context: bpy.types.Context) -> str | None:
        return needs_result(context)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        assert context.window_manager
        return context.window_manager.invoke_props_dialog(self)


class HEADFIT_OT_save_set(_NamedSet):
    """Keep your points under a name, for other .blend files and the headfit command"""

    bl_idname = "headfit.save_set"
    bl_label = "Save Set"
    bl_options = set()

    name: StringProperty(name="Name", description="What to call the set", default="my_points")
    replace: BoolProperty(
        name="Replace", description="Replace a saved set of this name", options={"SKIP_SAVE"}
    )

    def run(self, context: bpy.types.Context) -> None:
        model = results.model_of(results.selected_results(context)[-1])
        marked = landmarks.own_set(context, model.content_hash)
        if not marked.names:
            raise HeadfitError("You have marked no points on this model. Mark some first.")
        own_sets.save_marked_set(self.name, model, marked, replace=self.replace)
        self.report({"INFO"}, f"Saved {len(marked.names)} points as {self.name}")


def _marked_sets(_self: Any, _context: Any, _typed: str) -> list[str]:
    return [each.name for each in own_sets.saved_sets() if each.model_hash]


class HEADFIT_OT_load_set(_NamedSet):
    """Add the points of a set that you saved earlier"""

    bl_idname = "headfit.load_set"
    bl_label = "Load Set"
    bl_options = {"UNDO"}

    name: StringProperty(name="Set", description="The saved set", search=_marked_sets)

    def run(self, context: bpy.types.Context) -> None:
        model = results.model_of(results.selected_results(context)[-1])
        loaded = own_sets.load_set(self.name, model)
        if not isinstance(loaded, LandmarkSet):
            raise HeadfitError(f"{self.name} is a trained set. Use it with the headfit command.")
        landmarks.add_own(context, model.content_hash, loaded)


CLASSES = (HEADFIT_OT_remove_point, HEADFIT_OT_save_set, HEADFIT_OT_load_set)
