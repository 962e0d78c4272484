"""One button from a scan to a finished character."""

import warnings
from collections.abc import Iterator

import bpy

from ..core.errors import HeadfitError
from ..scene import display, fit_requests, properties, results, state, ties
from ..scene.rig.properties import choices
from ..scene.state import Milestone
from ..workflows.notices import HeadfitWarning
from .baking import bake_selected
from .playing import rigged
from .registering import Step


class HEADFIT_OT_make_character(Step):
    bl_idname = "headfit.make_character"
    bl_label = "Make Character"
    bl_description = (
        "Turn each selected scan into a textured head with expressions, visemes and a rig. A head "
        "that is registered already keeps its fit"
    )

    def steps(self, context: bpy.types.Context) -> Iterator[Milestone]:
        from ..scene.rig.expressions import check

        chosen = results.selected_heads(context)
        for head in chosen:
            check(head)
        todo = [
            each
            for each in fit_requests.selected_requests(context)
            if not {each.previous, *each.source.objects} & set(chosen)
        ]
        if todo or not chosen:
            for share, text in self.fit_each(context, todo, chosen):
                yield 0.1 * share, text
        for number, head in enumerate(chosen):
            for share, text in _finish(context, head):
                yield 0.1 + 0.9 * (number + share) / len(chosen), text
        state.select_only(context, chosen)
        if self.options.is_invoke:
            doubtful = any(results.registration_of(head).verdict != "good" for head in chosen)
            properties.options(context).show_landmarks = doubtful
            display.face(context, chosen[-1])


def _finish(context: bpy.types.Context, head: bpy.types.Object) -> Iterator[Milestone]:
    from ..scene.rig.expressions import add_expressions, neutralise
    from ..scene.rig.shaping import make_alert
    from ..scene.rig.visemes import add_visemes

    yield 0.0, f"Adding expressions to {head.name}"
    state.set_hidden(context, [head], False)
    state.select_only(context, [head])
    neutralise(head)
    make_alert(head)
    add_expressions(head, choices(context).strength)
    add_visemes([head], replace=False)
    try:
        for share, text in bake_selected(context) if ties.scan_objects(head) else ():
            yield 0.1 + 0.8 * share, text
    except HeadfitError as error:
        warnings.warn(f"{head.name} got no textures. {error}", HeadfitWarning, stacklevel=1)
    yield 0.9, f"Rigging {head.name}"
    rigged(context)


CLASSES = (HEADFIT_OT_make_character,)
