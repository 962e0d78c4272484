"""Measuring and comparing heads."""

from typing import Any

import bpy
from bpy.props import EnumProperty

from ..core.analysis.choices import COEFFICIENT_MEASURES
from ..scene import research, results
from .base import Operator, needs_active_head, needs_head, needs_pair
from .files import SavesTable, absolute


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
    unavailable = staticmethod(needs_pair)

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


CLASSES = (
    *research.CLASSES,
    HEADFIT_OT_measure,
    HEADFIT_OT_export_measurements,
    HEADFIT_OT_compare,
    HEADFIT_OT_export_distances,
)


def register() -> None:
    research.register()


def unregister() -> None:
    research.unregister()
