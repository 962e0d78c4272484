"""Dots, lines and text on a region, in pixels."""

from collections.abc import Sequence
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.arrays import Floats

Colour = Sequence[float]
WHITE = (1.0, 1.0, 1.0, 1.0)
SHADOW = (0.0, 0.0, 0.0, 0.75)

_TURN = np.linspace(0, 2 * np.pi, 13)
_RIM = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_DISC = np.stack([_RIM[:-1], _RIM[1:], 0 * _RIM[1:]], axis=1).reshape(-1, 2)


def ui_scale() -> float:
    assert bpy.context.preferences
    return bpy.context.preferences.system.ui_scale or 1.0


def _draw(name: str, kind: str, pixels: Floats, colours: Floats, **uniforms: Any) -> None:
    if not len(pixels):
        return
    api: Any = gpu
    shader = api.shader.from_builtin(name)
    content = {"pos": np.pad(pixels, ((0, 0), (0, 1))), "color": colours}
    # Blender reads these buffers as contiguous float32, whatever they are.
    buffers: Any = {
        key: np.ascontiguousarray(values, np.float32) for key, values in content.items()
    }
    batch = batch_for_shader(shader, kind, buffers)
    for key, value in uniforms.items():
        shader.uniform_float(key, value)
    api.state.blend_set("ALPHA")
    batch.draw(shader)
    api.state.blend_set("NONE")


def dots(pixels: Floats, radius: float, colours: Floats | Colour) -> None:
    """One colour (4,) for all, or one for each (n, 4)."""
    corners = (pixels[:, None] + radius * ui_scale() * _DISC).reshape(-1, 2)
    each = np.broadcast_to(colours, (len(pixels), 4))
    _draw("FLAT_COLOR", "TRIS", corners, np.repeat(each, len(_DISC), axis=0))


def lines(segments: Floats, colour: Colour) -> None:
    """`segments` is (n, 2 ends, 2)."""
    api: Any = gpu
    ends = segments.reshape(-1, 2)
    style = {"viewportSize": api.state.viewport_get()[2:], "lineWidth": 1.5 * ui_scale()}
    _draw("POLYLINE_FLAT_COLOR", "LINES", ends, np.tile(colour, (len(ends), 1)), **style)


def box(low: Floats, high: Floats, colour: Colour) -> None:
    corners = np.array([low, (high[0], low[1]), (low[0], high[1]), high])
    _draw("FLAT_COLOR", "TRI_STRIP", corners, np.tile(colour, (4, 1)))


def text(pixel: Floats, words: str, size: float = 11) -> None:
    fonts: Any = blf
    fonts.size(0, size * ui_scale())
    fonts.color(0, *WHITE)
    fonts.enable(0, fonts.SHADOW)
    fonts.shadow(0, 5, 0, 0, 0, 1)
    fonts.shadow_offset(0, 0, 0)
    fonts.position(0, pixel[0], pixel[1], 0)
    fonts.draw(0, words)
    fonts.disable(0, fonts.SHADOW)
