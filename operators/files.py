"""What the operators that write a file for each selected result share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ..core.errors import HeadfitError
from .base import Status


def absolute(filepath: str) -> Path:
    """Blender's paths may start with //, for the folder of the .blend file."""
    if not filepath:
        raise HeadfitError("No file or folder was given. Choose one.")
    return Path(bpy.path.abspath(filepath)).absolute()


def file_name(obj: bpy.types.Object) -> str:
    """The object's name, with nothing that a file system would refuse or follow."""
    return "".join("_" if each in '<>:"/\\|?*' or each < " " else each for each in obj.name)


def browse(operator: Any, context: bpy.types.Context) -> Status:
    assert context.window_manager
    context.window_manager.fileselect_add(operator)
    return {"RUNNING_MODAL"}


class SavesFiles:
    """A mixin for operators with a `format` property whose values are file suffixes."""

    if TYPE_CHECKING:
        format: str

    filepath: StringProperty(name="File", description="Where to write", subtype="FILE_PATH")
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    overwrite: BoolProperty(
        name="Overwrite Several",
        description="When writing several files, replace any that exist",
        options={"SKIP_SAVE"},
    )

    def split(self, name: str) -> tuple[str, str]:
        """A file name's stem, and its suffix if that is one of the formats, or else ""."""
        items = self.properties.bl_rna.properties["format"].enum_items  # type: ignore[attr-defined]
        known = [item.identifier for item in items if name.lower().endswith(item.identifier)]
        suffix = max(known, key=len, default="")
        return name[: len(name) - len(suffix)], suffix

    def check(self, _context: bpy.types.Context) -> bool:
        """In the file browser, a typed suffix sets the format, and the format the suffix."""
        stem, suffix = self.split(self.filepath)
        if suffix == self.format:
            self._shown = suffix
            return False
        if suffix and getattr(self, "_shown", self.format) == self.format:
            self.format = suffix
        else:
            self.filepath = stem + self.format
        self._shown = self.format
        return True

    def paths(self, objects: Sequence[bpy.types.Object]) -> list[Path]:
        """The chosen file for one object; for several, that name with each object's added."""
        path = absolute(self.filepath)
        if len(objects) == 1:
            return [path]
        stem, suffix = self.split(path.name)
        paths = [path.with_name(f"{stem}_{file_name(obj)}{suffix}") for obj in objects]
        if len({each.name.casefold() for each in paths}) < len(paths):
            raise HeadfitError("Two of the objects would get the same file name. Rename one.")
        if not self.overwrite and (taken := [each.name for each in paths if each.exists()]):
            raise HeadfitError(
                f"{taken[0]} exists. Choose another name, or tick Overwrite Several."
            )
        return paths


class SavesTable(SavesFiles):
    """A mixin for operators that write one CSV file, by default named `stem`."""

    stem = ""
    format: EnumProperty(items=((".csv", "CSV", "Comma-separated values"),), options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        self.filepath = self.stem + self.format
        return browse(self, context)

    def draw(self, context: bpy.types.Context) -> None:
        pass
