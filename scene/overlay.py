"""Landmarks in the viewport: where they appear, how they are drawn, and which one is picked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats, Ints, Mask
from ..core.errors import HeadfitError
from ..core.geometry.mesh import dots, lengths, unit_vectors
from ..core.model.landmarks import MULTI_PIE_NAMES, Landmarks
from ..core.registration import Registration
from . import drawing, landmarks, properties, results
from .picking import View

PINNED = (0.2, 0.6, 1.0, 1.0)
_DOUBTFUL_TO_SURE = np.array([(1, 0.2, 0.15, 1), (1, 0.8, 0.1, 1), (0.25, 0.9, 0.35, 1)])
_PICK_RADIUS = 9
_MOST_RESULTS = 24
_OPEN_CONTOURS = ((0, 16), (17, 21), (22, 26), (27, 30), (31, 35))
_CLOSED_CONTOURS = ((36, 41), (42, 47), (48, 59), (60, 67))

# While a point is dragged: what to show in place of a result's stored fit, by its session_uid.
previews: dict[int, tuple[Registration, Landmarks]] = {}


@dataclass(frozen=True, eq=False)
class OnScreen:
    """One result's landmarks in one viewport. Only the `facing` ones are drawn and picked."""

    result: bpy.types.Object
    fit: Registration
    points: Landmarks
    pixels: Floats
    facing: Mask


def on_screen(context: bpy.types.Context, region: Any) -> Iterator[OnScreen]:
    space: Any = context.space_data
    wanted = properties.options(context).show_landmarks and space.overlay.show_overlays
    if not wanted or context.mode != "OBJECT":
        return
    for result in results.selected_results(context)[-_MOST_RESULTS:]:
        if landmarks.is_posed(result):
            continue
        try:
            fit, points = previews.get(result.session_uid) or (
                results.registration_of(result),
                landmarks.shown(context, result),
            )
            view = View.of(region, landmarks.placement(result))
            pixels = view.project(points.points)[0]
            sight = view.rays(pixels)[1]
        except HeadfitError:  # the sidebar says why
            continue
        outward = unit_vectors(points.points - fit.to_scan.apply(np.array([0.0, -30, 0])))
        yield OnScreen(result, fit, points, pixels, dots(outward, sight) < 0.35)


def pick(context: bpy.types.Context, region: Any, pixel: Floats) -> tuple[OnScreen, int] | None:
    """The landmark under `pixel`, as its row."""
    best, reach = None, _PICK_RADIUS * drawing.ui_scale()
    for shown in on_screen(context, region):
        gaps = np.where(shown.facing, lengths(shown.pixels - pixel), np.inf)
        if gaps.min(initial=np.inf) < reach:
            best, reach = (shown, int(gaps.argmin())), gaps.min()
    return best


@lru_cache(maxsize=8)
def contours(names: tuple[str, ...]) -> Ints:
    """Pairs of rows (n, 2) to join: the Multi-PIE outlines, through whichever points a set has."""
    row_of = {name.removeprefix("p60_"): row for row, name in enumerate(names)}
    pairs: list[tuple[int, int]] = []
    for first, last in (*_OPEN_CONTOURS, *_CLOSED_CONTOURS):
        rows = [row_of[name] for name in MULTI_PIE_NAMES[first : last + 1] if name in row_of]
        ends = rows[1:] + rows[:1] if (first, last) in _CLOSED_CONTOURS else rows[1:]
        pairs += zip(rows, ends, strict=False)
    return np.array(pairs, int).reshape(-1, 2)


def _colours(shown: OnScreen) -> Floats:
    ramp = [np.interp(shown.points.confidence, (0.3, 0.6, 0.9), at) for at in _DOUBTFUL_TO_SURE.T]
    colours = np.column_stack(ramp)
    colours[np.array([name in shown.fit.pins for name in shown.points.names], bool)] = PINNED
    return colours


def draw_landmarks() -> None:
    context = bpy.context
    options = properties.options(context)
    for shown in on_screen(context, context.region):
        pixels, facing = shown.pixels, shown.facing
        if options.show_contours:
            pairs = contours(shown.points.names)
            drawing.lines(pixels[pairs[facing[pairs].all(axis=1)]], (1, 1, 1, 0.55))
        drawing.dots(pixels[facing], 4.6, drawing.SHADOW)
        drawing.dots(pixels[facing], 3.5, _colours(shown)[facing])
        drawing.dots(pixels[facing & shown.points.estimated], 2.1, (0, 0, 0, 1))
        for row in np.flatnonzero(facing & options.show_names):
            drawing.text(pixels[row] + 5 * drawing.ui_scale(), shown.points.names[row], 9)


def highlight(pixel: Floats, name: str) -> None:
    drawing.dots(pixel[None], 8, (1, 1, 1, 0.5))
    drawing.text(pixel + 10 * drawing.ui_scale(), name, 12)


def add_painter(paint: Callable[[], None]) -> Callable[[], None]:
    """Call `paint` after each viewport is drawn, until the returned function is called."""
    space: Any = bpy.types.SpaceView3D
    handle = space.draw_handler_add(paint, (), "WINDOW", "POST_PIXEL")
    return lambda: space.draw_handler_remove(handle, "WINDOW")


def draw_guide(face: Floats, asked: int, title: str, hint: str) -> None:
    """A card that asks for one point: a sketch of the 68 `face` points (68, 2) with it marked."""
    assert bpy.context.region
    scale = drawing.ui_scale()
    corner = scale * np.array([70.0, 20.0])
    drawing.box(corner, corner + scale * np.array([520, 130]), (0.08, 0.08, 0.08, 0.9))
    sketch = corner + scale * (15 + 100 * (face - face.min(axis=0)) / np.ptp(face, axis=0).max())
    drawing.lines(sketch[contours(MULTI_PIE_NAMES)], (1, 1, 1, 0.7))
    drawing.dots(sketch[asked : asked + 1], 5.5, PINNED)
    drawing.text(corner + scale * np.array([135, 78]), title, 15)
    drawing.text(corner + scale * np.array([135, 46]), hint)
