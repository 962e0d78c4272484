"""Measuring and comparing heads, and distance maps."""

from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty

from ..core.analysis.choices import COEFFICIENT_MEASURES
from ..scene import distance_maps, research, results
from .base import Operator, Status, needs_active_head, needs_head
from .files import SavesFiles, absolute, browse


def _needs_pair(context: bpy.types.Context) -> str | None:
    return None if len(results.selected_heads(context)) == 2 else "Select two registered heads"


class SavesTable(SavesFiles):
    """A mixin for operators that write one CSV file, by default named `stem`."""

    stem = ""
    format: EnumProperty(items=((".csv", "CSV", "Comma-separated values"),), options={"HIDDEN"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Status:
        self.filepath = self.stem + self.format
        return browse(self, context)

    def draw(self, context: bpy.types.Context) -> None:
        pass


class HEADFIT_OT_measure(Operator):
    """Show the standard distances and angles of the head, as it was scanned"""

    bl_idname = "headfit.measure"
    bl_label = "Measure Head"
    bl_options = set()
    unavailable = staticmethod(needs_active_head)

    def run(self, context: bpy.types.Context) -> None:
        from ..workflows.research.analyses import measure

        head: Any = results.active_head(context)
        found = measure({head.name: results.registration_of(head)})[head.name]
        rows = [(one.label, one.text) for one in found.preferred]
        estimated = any(one.estimated for one in found.preferred)
        notes = [found.note, "* Rests on a point that the scan does not show." * estimated]
        research.answers["measure"] = research.Answer(rows, notes, research.subject([head]))


class HEADFIT_OT_export_measurements(SavesTable, Operator):
    """Write the distances and angles of the selected heads as CSV, a row for each"""

    bl_idname = "headfit.export_measurements"
    bl_label = "Export Measurements"
    bl_options = set()
    stem = "measurements"
    unavailable = staticmethod(needs_head)

    def run(self, context: bpy.types.Context) -> None:
        from ..formats.research.study_files import write_measurements
        from ..workflows.research.analyses import measure

        table = measure(research.selected_registrations(context))
        write_measurements(absolute(self.filepath), table)
        if unknown := sum(head.unit is None for head in table.values()):
            self.report({"WARNING"}, f"{unknown} heads have no confirmed unit, so only ratios")
        else:
            self.report({"INFO"}, f"Measured {len(table)} heads")


class HEADFIT_OT_compare(Operator):
    """Show how far apart the two selected heads are, by each of the four measures"""

    bl_idname = "headfit.compare"
    bl_label = "Compare Heads"
    bl_options = set()
    unavailable = staticmethod(_needs_pair)

    def run(self, context: bpy.types.Context) -> None:
        from ..workflows.research.analyses import compare

        heads, rows = research.selected_registrations(context), []
        for measure, label, _ in research.MEASURE_ITEMS:
            found = compare(heads, measure=measure)
            digits = 3 if measure in COEFFICIENT_MEASURES else 0
            unit = {"angle": "rad", "mahalanobis": "SD"}.get(measure, "mm")
            rows.append((label, f"{found.matrix[0, 1]:,.{digits}f} {unit}"))
        notes = [f"Sums over the face, in {found.unit}."]
        about = research.subject(results.selected_heads(context))
        research.answers["compare"] = research.Answer(rows, notes, about)


class HEADFIT_OT_export_distances(SavesTable, Operator):
    """Write the distance between every two of the selected heads as CSV"""

    bl_idname = "headfit.export_distances"
    bl_label = "Export Distances"
    bl_options = set()
    stem = "distances"

    measure: EnumProperty(
        name="Measure", description="How to compare", items=research.MEASURE_ITEMS
    )

    @classmethod
    def unavailable(cls, context: bpy.types.Context) -> str | None:
        return None if len(results.selected_heads(context)) > 1 else "Select two or more heads"

    def draw(self, context: bpy.types.Context) -> None:
        layout: Any = self.layout
        layout.prop(self, "measure")

    def run(self, context: bpy.types.Context) -> None:
        from ..formats.research.study_files import write_distances
        from ..workflows.research.analyses import compare

        found = compare(research.selected_registrations(context), measure=self.measure)
        write_distances(absolute(self.filepath), found)
        self.report({"INFO"}, f"Compared {len(found.names)} heads, in {found.unit}")


class ShowsMap:
    """A mixin for the operators that colour a head."""

    limit: FloatProperty(
        name="Limit (mm)", description="Where the colors end; 0 fits them to the map", min=0
    )

    def show(self, context: bpy.types.Context, head: Any, found: Any, title: str) -> None:
        distance_maps.show_map(context, head, found, title, round(self.limit, 3) or found.limit)


class HEADFIT_OT_map_heads(ShowsMap, Operator):
    """Color the active head by how far it stands out from the other selected head"""

    bl_idname = "headfit.map_heads"
    bl_label = "Map to Other Head"
    unavailable = staticmethod(_needs_pair)

    def run(self, context: bpy.types.Context) -> None:
        from ..workflows.research.analyses import distance_map

        other, head = results.selected_heads(context)
        fits = map(results.registration_of, (head, other))
        found = distance_map(*fits, region=research.choices(context).region)
        self.show(context, head, found, f"Height over {other.name}")


class HEADFIT_OT_map_scan(ShowsMap, Operator):
    """Color the head by how far it stands out from its scan"""

    bl_idname = "headfit.map_scan"
    bl_label = "Map to Scan"
    unavailable = staticmethod(needs_active_head)

    def run(self, context: bpy.types.Context) -> None:
        from ..workflows.research.analyses import scan_map

        head: Any = results.active_head(context)
        scan = results.source_of(head).read(context, colour=False)
        region = research.choices(context).region
        found = scan_map(results.registration_of(head), scan, region=region)
        self.show(context, head, found, "Height over the scan")


class HEADFIT_OT_map_asymmetry(ShowsMap, Operator):
    """Color the head by how far each spot stands out from the same spot on the other side"""

    bl_idname = "headfit.map_asymmetry"
    bl_label = "Map Asymmetry"
    unavailable = staticmethod(needs_active_head)

    def run(self, context: bpy.types.Context) -> None:
        from ..workflows.research.analyses import asymmetry_map

        head: Any = results.active_head(context)
        found = asymmetry_map(
            results.registration_of(head), region=research.choices(context).region
        )
        self.show(context, head, found, "Height over the other side")


class HEADFIT_OT_clear_map(Operator):
    """Remove the map and its legend"""

    bl_idname = "headfit.clear_map"
    bl_label = "Clear Map"

    @classmethod
    def unavailable(cls, context: bpy.types.Context) -> str | None:
        return None if distance_maps.find_maps(context) else "There is no map"

    def run(self, context: bpy.types.Context) -> None:
        distance_maps.clear_maps(context)


CLASSES = (
    *research.CLASSES,
    HEADFIT_OT_measure,
    HEADFIT_OT_export_measurements,
    HEADFIT_OT_compare,
    HEADFIT_OT_export_distances,
    HEADFIT_OT_map_heads,
    HEADFIT_OT_map_scan,
    HEADFIT_OT_map_asymmetry,
    HEADFIT_OT_clear_map,
)


def register() -> None:
    research.register()
    distance_maps.add_legend()


def unregister() -> None:
    distance_maps.remove_legend()
    research.unregister()
