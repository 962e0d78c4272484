"""Enrolling heads in a gallery file, and identifying others. A file is outside Blender's undo."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..scene import research, results
from .base import Operator, Status, needs_active_head, needs_head
from .files import absolute

if TYPE_CHECKING:
    from ..workflows.research.gallery import Gallery


@lru_cache(maxsize=1)
def _gallery_at(path: Path) -> "Gallery":
    from ..workflows.research.gallery import Gallery

    return Gallery(path)


def _gallery(context: bpy.types.Context) -> "Gallery":
    return _gallery_at(absolute(research.choices(context).gallery))


def _list(context: bpy.types.Context) -> None:
    research.show_people(context, _gallery(context).people())


def _needs_file(context: bpy.types.Context) -> str | None:
    return None if research.choices(context).gallery else "Choose a file for the gallery, above"


def _needs_person(context: bpy.types.Context) -> str | None:
    return None if research.active_person(context) else "List the gallery, and click a person"


def _ask(operator: Any, context: bpy.types.Context) -> Status:
    assert context.window_manager
    return set(context.window_manager.invoke_props_dialog(operator))


class HEADFIT_OT_enroll(Operator):
    """Add the selected heads to the gallery, under one person's name"""

    bl_idname = "headfit.enroll"
    bl_label = "Enroll"
    bl_options = set()

    person: StringProperty(name="Person", description="A new name, or one in the gallery")

    @classmethod
    def unavailable(cls, context: bpy.types.Context) -> str | None:
        return _needs_file(context) or needs_head(context)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        self.person = results.selected_heads(context)[-1].name.removesuffix(".head")
        return _ask(self, context)

    def run(self, context: bpy.types.Context) -> None:
        done = _gallery(context).enrol(research.selected_registrations(context), self.person)
        _list(context)
        if done.doubtful:
            self.report({"WARNING"}, f"Enrolled, but check the fit of {', '.join(done.doubtful)}")
        else:
            self.report({"INFO"}, f"Enrolled {done.added} new heads as {self.person}")


class HEADFIT_OT_identify(Operator):
    """Rank the people in the gallery by how near they are to this head"""

    bl_idname = "headfit.identify"
    bl_label = "Identify"
    bl_options = set()

    @classmethod
    def unavailable(cls, context: bpy.types.Context) -> str | None:
        return _needs_file(context) or needs_active_head(context)

    def run(self, context: bpy.types.Context) -> None:
        head: Any = results.active_head(context)
        measure = research.choices(context).measure
        found = _gallery(context).identify(results.registration_of(head), measure=measure)
        rows = [(match.person, f"{match.distance:.4g}") for match in found.matches]
        research.answers["identify"] = research.Answer(
            rows, [found.summary], research.subject([head])
        )
        self.report({"INFO"}, found.summary)


class HEADFIT_OT_list_gallery(Operator):
    """Read the names in the gallery's file"""

    bl_idname = "headfit.list_gallery"
    bl_label = "List People"
    bl_options = set()
    unavailable = staticmethod(_needs_file)

    def run(self, context: bpy.types.Context) -> None:
        _list(context)


class HEADFIT_OT_rename_person(Operator):
    """Change the name of the person chosen in the list"""

    bl_idname = "headfit.rename_person"
    bl_label = "Rename Person"
    bl_options = set()
    unavailable = staticmethod(_needs_person)

    new_name: StringProperty(name="Name", description="The person's new name")
    merge: BoolProperty(
        name="Merge", description="If the name is in use, make the two one", options={"SKIP_SAVE"}
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        self.new_name = research.active_person(context)
        return _ask(self, context)

    def run(self, context: bpy.types.Context) -> None:
        _gallery(context).rename(research.active_person(context), self.new_name, merge=self.merge)
        _list(context)


class HEADFIT_OT_remove_person(Operator):
    """Erase the person chosen in the list from the gallery's file. This cannot be undone"""

    bl_idname = "headfit.remove_person"
    bl_label = "Remove Person"
    bl_options = set()
    unavailable = staticmethod(_needs_person)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        manager: Any = context.window_manager
        message = f"Erase {research.active_person(context)} from the gallery for good?"
        return set(manager.invoke_confirm(self, event, message=message, confirm_text="Remove"))

    def run(self, context: bpy.types.Context) -> None:
        _gallery(context).remove(research.active_person(context))
        _list(context)


CLASSES = (
    HEADFIT_OT_enroll,
    HEADFIT_OT_identify,
    HEADFIT_OT_list_gallery,
    HEADFIT_OT_rename_person,
    HEADFIT_OT_remove_person,
)
