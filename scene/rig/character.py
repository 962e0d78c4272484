"""The user's own meshes following a head: taking its expressions, or wrapping onto another."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import HeadfitError, NoFaceError
from ...core.geometry.points import quick_tree
from ...core.model.morphable import MorphableModel
from ...core.registration import Registration
from ...core.rig.binding import Binding, still_fits
from ...core.rig.carry import carry_expressions, wrap
from ...core.rig.expressions import ShapeKeys, adapt_expressions, has_blend_shapes
from ...core.rig.roles import Makeup, Role
from ...core.rig.wrapped_eyes import refitted_blink
from ...core.scan import Scan
from ...library.catalogue import STARTER
from ...library.models import load_model
from ...library.registrars import load_registrar
from .. import heads, meshes, results, wraps
from ..properties import settings
from ..scans import Source, largest_first
from ..ties import ScanChangedError
from . import controls, roles, shape_keys
from .rest_pose import SHAPING_MODIFIERS, RestMesh, joined, read_rest

MAX_KEYED_VERTICES = 2_500_000  # every key stores every vertex: 52 of them take 1.6 GB
_VISIBLE = 0.02  # mm


class Character:
    """Mesh objects in their rest pose, bound to a head of `model` that lies on them.

    That is `result`'s head if it fits; after posing or editing, the rest pose is registered anew.
    """

    def __init__(
        self,
        context: bpy.types.Context,
        objects: Sequence[bpy.types.Object],
        model: MorphableModel,
        result: bpy.types.Object | None,
    ) -> None:
        self.model, self.parts = model, read_rest(context, objects)
        if not any(len(part.base.triangles) for part in self.parts):
            raise HeadfitError(f"{objects[0].name} has no faces. Choose a mesh with faces.")
        self._take(*(self._stored_fit(result) or self._new_fit()))
        self._lips_stitched = False

    def _take(self, registration: Registration, to_world: Floats) -> None:
        self.registration, self.to_world = registration, to_world
        self._mesh = joined([part.base for part in self.parts], meshes.inverted(to_world))

    @cached_property
    def _whole_head(self) -> Binding:
        return Binding(self.model, self.registration.vertices, self._mesh)

    def _stored_fit(self, result: bpy.types.Object | None) -> tuple[Registration, Floats] | None:
        if result is None:
            return None
        registration = results.registration_of(result)
        try:
            to_world = results.source_of(result).to_world @ registration.to_scan.matrix
        except ScanChangedError:
            return None
        if np.linalg.det(to_world) < 0:  # its left and right have been exchanged
            return None
        surface = joined([part.surface for part in self.parts], meshes.inverted(to_world))
        same_model = registration.model_hash == self.model.content_hash
        if same_model and still_fits(self.model, registration, surface):
            return registration, to_world
        return None

    def _surface(self) -> Scan:
        """In the world, with its colours."""
        surface = joined([part.surface for part in self.parts], np.eye(4))
        objects, matrices = zip(*((part.obj, part.matrix) for part in self.parts), strict=True)
        source = Source(objects, matrices, None)
        if settings(bpy.context).ignore_colour or not source.is_evaluated(bpy.context):
            return surface
        seen = source.read(bpy.context)  # as posed, which changes no colour
        alike = len(seen.points) == len(surface.points)
        alike = alike and np.array_equal(seen.triangles, surface.triangles)
        return replace(seen, points=surface.points) if alike else surface

    def _new_fit(self) -> tuple[Registration, Floats]:
        fit = load_registrar(self.model.name).register(self._surface(), settings(bpy.context))
        return fit, fit.to_scan.matrix

    def _fit_without(self, worn: Ints) -> None:
        """Register again without these vertices, since a head is drawn onto opaque lenses."""
        surface, before = self._surface(), self.registration
        own = meshes.transformed(self.to_world, self._mesh.points)
        ignored = np.isin(quick_tree(own).query(surface.points)[1], worn)
        from_scan = self.to_world @ before.to_scan.inverse().matrix
        pins = {name: meshes.transformed(from_scan, point) for name, point in before.pins.items()}
        with suppress(NoFaceError):
            registrar = load_registrar(self.model.name)
            fit = registrar.register(replace(surface, ignored=ignored), before.settings, pins)
            self._take(fit, fit.to_scan.matrix)

    def _bind(self, makeup: Makeup, strength: float) -> tuple[Binding, ShapeKeys]:
        fit = self.registration
        own = adapt_expressions(self.model, fit.vertices, fit.expression, strength)
        return Binding(self.model, fit.vertices, self._mesh, own.vertices, makeup), own

    @cached_property
    def name(self) -> str:
        """That of the object with the face, which need not be the first or the largest."""
        fit = self.registration
        face = meshes.transformed(self.to_world, fit.vertices[self.model.regions["face"]][::50])
        gaps = [np.mean(quick_tree(part.surface.points).query(face)[0]) for part in self.parts]
        return self.parts[int(np.argmin(gaps))].obj.name

    def warnings(self, *, keys: bool = True) -> Iterator[str]:
        fit = self.registration
        if fit.verdict != "good" and not fit.accepted:
            yield f"Check the result on {self.name}: {fit.message}"
        if self._lips_stitched:
            yield (
                f"The lips of {self.name} share vertices, so they stay shut. To let them part, "
                "rip those vertices in Edit Mode and press Update Expressions"
            )
        for name in (part.obj.name for part in self.parts if part.mirrors):
            lost = "left and right expressions move both sides" if keys else "the copy is symmetric"
            yield f"{name} is mirrored, so {lost}. Apply its Mirror modifier first to avoid that"

    def _by_part(self, keys: ShapeKeys) -> Iterator[tuple[RestMesh, ShapeKeys, Floats]]:
        """Each part's share of `keys` in its own coordinates, and each key's travel in mm."""
        start = 0
        for part in self.parts:
            end = start + len(part.base.points)
            rows = slice(*np.searchsorted(keys.vertices, [start, end]))
            vertices, offsets = keys.vertices[rows] - start, keys.offsets[:, rows]
            local = part.local_offsets(vertices, offsets, self.to_world)
            travel = np.fmax(offsets.max(axis=1, initial=0), -offsets.min(axis=1, initial=0))
            yield part, ShapeKeys(keys.names, vertices, local), travel.max(axis=1)
            start = end

    def add_expressions(
        self, strength: float, *, replace_all: bool, replace_ours: bool
    ) -> tuple[set[str], set[str]]:
        """Returns the names of the keys that were written, and of those that were kept.

        The skin gets every key, so that face capture finds them all; other parts, those that
        move them. Keys are ours if Headfit made them.
        """
        makeup = roles.makeup([part.obj for part in self.parts])
        binding, own = self._bind(makeup, strength)
        if (glasses := binding.glasses & (binding.roles == Role.IGNORED)).any():
            self._fit_without(binding.vertices[glasses[binding.nodes]])
            binding, own = self._bind(makeup, strength)
        keys = carry_expressions(binding, own, cartoon=self.registration.mode == "stylised")
        self._lips_stitched, shares = binding.lips_stitched, list(self._by_part(keys))
        most = max(max(np.count_nonzero(travel > _VISIBLE) for _, _, travel in shares), 1)
        written, kept = set(), set()
        for part, local, travel in shares:
            obj, moves = part.obj, travel > _VISIBLE
            basis, existing = shape_keys.basis(obj), shape_keys.names_in_any_case(obj)
            ours = roles.keys_made(obj) & set(existing.values())
            for name, wanted in zip(keys.names, moves | (moves.sum() == most), strict=True):
                old = existing.get(name.casefold())
                if old and not (replace_all or (replace_ours and old in ours)):
                    kept |= {name} if wanted else set()
                elif wanted:
                    shape_keys.put(obj, old or name, local.applied(name, basis))
                    ours.add(old or name)
                    written.add(name)
                elif old and old in ours:
                    shape_keys.remove(obj, old)
                    ours.remove(old)
            if ours or roles.listed(obj):
                roles.note_keys(obj, ours)
        self._list_pieces(binding, makeup.objects)
        return written, kept

    def _list_pieces(self, binding: Binding, objects: Ints) -> None:
        places, owners = binding.places(), objects[binding.faces]
        face = self.parts[np.bincount(owners, binding.guessed == Role.SKIN).argmax()].obj
        for number, part in enumerate(self.parts):
            if (own := owners == number).any():
                triangles = binding.faces[own] - np.searchsorted(objects, number)
                roles.list_guesses(
                    part.obj, face, triangles, binding.pieces[own], binding.guessed[own], places
                )

    def wrapped(self, context: bpy.types.Context, head: bpy.types.Object) -> list[bpy.types.Object]:
        """Copies in the shape of `head`, lying on it, in the originals' own coordinates."""
        for part in self.parts:
            if any(getattr(each, "mirror_object", None) for each in part.obj.modifiers):
                raise HeadfitError(
                    f"{part.obj.name} is mirrored about another object, which its copy cannot "
                    "take along. Apply its Mirror modifier first."
                )
        binding, shape = self._whole_head, heads.current_shape(head)
        key = wrap(binding, self.registration.measured, shape)
        move = heads.head_to_world(head) @ meshes.inverted(self.to_world)
        copies = []
        for part, local, _ in self._by_part(key):
            copy: Any = part.obj.copy()
            copy.data = meshes.mesh_of(part.obj).copy()
            copy.name = copy.data.name = f"{head.name.removesuffix('.head')}.{part.obj.name}"
            _set_free(copy)
            meshes.set_world_matrix(copy, move @ part.matrix)
            meshes.shift(
                heads.own_mesh(copy), local.applied("wrap", np.zeros_like(part.base.points))
            )
            heads.link(context, copy)
            copies.append(copy)
        self._refit_blinks(copies, key)
        on_face = self.model.regions["face"][binding.spots.corners[:, 0]]
        ends = np.cumsum([len(part.base.points) for part in self.parts])
        skin = binding.vertices[(binding.outside & on_face)[binding.nodes]]
        face = int(np.bincount(np.searchsorted(ends, skin, "right")).argmax())
        to_head = meshes.inverted(self.to_world) @ self.parts[face].matrix
        wraps.note(copies[face], copies[:face] + copies[face + 1 :], head, shape, to_head)
        return copies

    def _refit_blinks(self, copies: Sequence[bpy.types.Object], wrapping: ShapeKeys) -> None:
        """Whichever of the copies' keys shut an eye of the original, under any name."""
        binding, keys = self._whole_head, [shape_keys.blocks(copy) for copy in copies]
        wrapped, offsets = binding.rest.copy(), np.zeros_like(binding.rest)
        wrapped[binding.nodes] += wrapping.offsets[0]
        to_head = [(meshes.inverted(self.to_world) @ part.matrix)[:3, :3].T for part in self.parts]
        bases = [shape_keys.basis(copy) for copy in copies]
        for name in dict.fromkeys(name for own in keys for name in own):
            moves = [
                (shape_keys.shape_of(own[name]) - basis) @ turn if name in own else 0 * basis
                for own, basis, turn in zip(keys, bases, to_head, strict=True)
            ]
            offsets[binding.nodes] = np.vstack(moves)[binding.vertices]
            if (change := refitted_blink(binding, wrapped, offsets)) is None:
                continue
            extra = ShapeKeys((name,), binding.vertices, change[None, binding.nodes])
            for own, (_, local, _) in zip(keys, self._by_part(extra), strict=True):
                if name in own:
                    posed = local.applied(name, shape_keys.shape_of(own[name]))
                    meshes.write(own[name].points, "co", posed, np.float32)


def _set_free(copy: Any) -> None:
    """The original's rig stands elsewhere, and would pull the copy off the scan."""
    copy.parent, copy.hide_viewport, copy.hide_select = None, False, False
    copy.animation_data_clear()
    wraps.forget(copy)
    copy.property_unset("headfit_pieces")
    controls.disconnect(copy)
    copy.constraints.clear()
    for modifier in list(copy.modifiers):
        if modifier.type == "ARMATURE":
            modifier.object = None
        elif modifier.type not in SHAPING_MODIFIERS:
            copy.modifiers.remove(modifier)


def model_with_blend_shapes(model: MorphableModel) -> MorphableModel:
    return model if has_blend_shapes(model) else load_model(STARTER)


def check_can_take_keys(objects: Sequence[bpy.types.Object]) -> None:
    for obj in objects:
        shape_keys.check_can_add(obj)
    if sum(len(meshes.mesh_of(obj).vertices) for obj in objects) > MAX_KEYED_VERTICES:
        largest = largest_first(objects)[0].name
        raise HeadfitError(
            f"{largest} is over the limit of {MAX_KEYED_VERTICES:,} vertices for shape "
            "keys. Decimate it, or add the expressions to its head."
        )
