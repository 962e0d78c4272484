"""Reading and writing what a head remembers of its sliders and expressions."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from .. import results


def shape_state(head: bpy.types.Object) -> Any:
    """The head's HeadfitShape."""
    return head.headfit_shape  # type: ignore[attr-defined]


def stored_array(head: bpy.types.Object, name: str) -> Floats:
    """A flat array kept with the head; empty if there is none."""
    return np.frombuffer(bytes(shape_state(head).get(name, b"")), np.float32)


def store_array(head: bpy.types.Object, name: str, values: Floats) -> None:
    shape_state(head).pop(name, None)  # bytes written over others would end at their first zero
    shape_state(head)[name] = values.astype(np.float32).tobytes()


def has_expressions(head: bpy.types.Object) -> bool:
    keys = getattr(head.data, "shape_keys", None)
    return keys is not None and "keyed_names" in shape_state(head)


def expressions_are_stale(head: bpy.types.Object) -> bool:
    return has_expressions(head) and shape_state(head).keyed_for != results.record(head).stamp
