"""A head's sliders and its neutral shape. The mesh moves by differences, so sculpting stays."""

import warnings
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from ...core.errors import HeadfitError
from ...core.geometry.similarity import Similarity
from ...core.history import History, is_astray
from ...core.model.morphable import MorphableModel
from ...core.registration import Registration
from ...core.rig.alertness import gaze_ahead, lids_opened, squint
from ...core.rig.evident import evident_expression
from ...core.rig.expressions import neutral_vertices
from ...core.rig.shaping import random_head, reshaped, scanned_expression
from ...core.tracking import register_from
from ...library.models import load_model
from ...workflows.notices import HeadfitWarning
from .. import heads, meshes, results, ties
from ..fit_requests import FitRequest
from ..properties import model_name
from . import materials, shape_keys
from .head_shape import shape_state, store_array, stored_array


def shown_expression(head: bpy.types.Object) -> Floats:
    """The coefficients (e,) of the expression that the head's basis has."""
    own = results.registration_of(head).expression * (not shape_state(head).neutral)
    other = _blend_partner(head)
    if other is None:
        return own
    theirs = results.registration_of(other).expression * (not shape_state(other).neutral)
    mixed: Floats = own + shape_state(head).blend * (theirs - own)
    return mixed


def apply_sliders(head: bpy.types.Object) -> None:
    """Give the head the shape that its HeadfitShape asks for."""
    state, registration, model = (
        shape_state(head),
        results.registration_of(head),
        results.model_of(head),
    )
    if head.mode in ("EDIT", "SCULPT"):
        raise HeadfitError("The sliders do not work in Edit or Sculpt Mode. Leave it first.")
    vertices = _at_rest(model, registration, state.neutral) + _eye_opening(head)
    if (other := _blend_partner(head)) is not None:
        vertices = vertices + state.blend * (heads.current_shape(other) - vertices)
    expression = _expression(model, shown_expression(head).astype(np.float32).tobytes())
    wanted = reshaped(model, vertices, expression, state.caricature, np.array(state.modes))

    offset, before = wanted - registration.vertices, stored_array(head, "offset").reshape(-1, 3)
    shift = heads.local_offsets(head, offset - before if len(before) else offset)
    meshes.shift(heads.own_mesh(head), shift)
    store_array(head, "offset", offset)
    state.keyed_for = ""


def reset_sliders(head: bpy.types.Object) -> None:
    heads.check_editable(head)
    heads.check_matches_model(head)
    results.model_of(head)
    for name in ("modes", "caricature", "open_eyes", "other", "blend"):
        shape_state(head).property_unset(name)
    apply_sliders(head)
    shape_state(head).problem = ""


def make_alert(head: bpy.types.Object) -> None:
    """Set a person's Open Eyes unless it is set, and turn eyes that are not yet drawn ahead."""
    state, registration = shape_state(head), results.registration_of(head)
    if registration.mode != "human":
        return
    model = results.model_of(head)
    if state.open_eyes:
        apply_sliders(head)  # the fit may be a new one
    elif not state.is_property_set("open_eyes") and (
        share := squint(model, _at_rest(model, registration, state.neutral))
    ):
        state.open_eyes = share
    if not materials.slots_of(head, "eyes"):
        turns = gaze_ahead(model, heads.current_shape(head))
        meshes.shift(heads.own_mesh(head), heads.local_offsets(head, turns))


def _eye_opening(head: bpy.types.Object) -> Floats | float:
    """The offsets (v, 3) that Open Eyes asks for."""
    if not (state := shape_state(head)).open_eyes:
        return 0.0
    whole = _lids_opened(results.model_of(head), results.registration_of(head), state.neutral)
    return float(state.open_eyes) * whole


@lru_cache(maxsize=4)
def _at_rest(model: MorphableModel, registration: Registration, neutral: bool) -> Floats:
    return neutral_vertices(model, registration) if neutral else registration.vertices


@lru_cache(maxsize=4)
def _lids_opened(model: MorphableModel, registration: Registration, neutral: bool) -> Floats:
    left = registration.expression - neutral * evident_expression(model, registration)
    return lids_opened(model, _at_rest(model, registration, neutral), left)


@lru_cache(maxsize=1)
def _expression(model: MorphableModel, coefficients: bytes) -> Floats:
    return np.tensordot(np.frombuffer(coefficients, np.float32), model.expression, 1)


def _blend_partner(head: bpy.types.Object) -> bpy.types.Object | None:
    other: bpy.types.Object | None = shape_state(head).other
    if other is not None:
        check_same_model(head, other)
    return other


def check_same_model(head: bpy.types.Object, other: bpy.types.Object) -> None:
    mine = results.registration_of(head)
    if not results.is_head(other) or results.registration_of(other).model_hash != mine.model_hash:
        raise HeadfitError(
            f"{other.name} is not a head of the same model as {head.name}. "
            f"Register its scan with {mine.model_name}."
        )


def scanned_key(
    context: bpy.types.Context, head: bpy.types.Object, other: bpy.types.Object
) -> Floats:
    """The shape (n, 3), in `head`'s coordinates, that gives it `other`'s expression."""
    check_same_model(head, other)
    shape_keys.check_can_add(head)
    heads.check_matches_model(head)
    pair = results.registration_of(head), _from_baseline(context, head, other)
    neutral = shape_state(head).neutral
    offsets = scanned_expression(results.model_of(head), *pair, from_neutral=neutral)
    return shape_keys.basis(head) + heads.local_offsets(head, offsets - _eye_opening(head))


def _from_baseline(
    context: bpy.types.Context, head: bpy.types.Object, other: bpy.types.Object
) -> Registration:
    """The scan of `other` registered from `head`, or its own fit if that cannot be."""
    baseline, own = results.registration_of(head), results.registration_of(other)
    if not (ties.scan_objects(other) and baseline.measured.any()):
        return own
    request = FitRequest.updating(other)
    scan = request.source.read(context, colour=not own.settings.ignore_colour)
    pins = own.pins if own.pins and request.continues(context) else {}
    fit = register_from(results.registrar_of(head), History(baseline), scan, own.settings, pins)
    if fit.doubts:
        warnings.warn(f"{other.name}: {fit.message}", HeadfitWarning, stacklevel=2)
    return own if is_astray(fit) else fit


def add_random_head(context: bpy.types.Context, seed: int) -> bpy.types.Object:
    """Of the sidebar's model, at the 3D cursor, upright and life-sized."""
    model = load_model(model_name(context))
    scene: Any = context.scene
    place = Similarity(translation=np.array(scene.cursor.location)) @ life_size(context)
    return heads.create_head(context, f"Random {seed}.head", model, random_head(model, seed, place))


def life_size(context: bpy.types.Context) -> Similarity:
    """From millimetres in the head frame to the scene's units and axes."""
    scene: Any = context.scene
    units = scene.unit_settings
    metres = 1.0 if units.system == "NONE" else units.scale_length
    return Similarity(scale=1 / metres) @ heads.HEAD_TO_LOCAL
