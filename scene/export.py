"""Writing a head to a mesh file."""

import warnings
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats, Ints, Mask
from ..core.errors import HeadfitError
from ..core.geometry.mesh import cropped
from ..core.units import MILLIMETRES_PER
from ..formats.atomic import write_bytes, write_text
from ..formats.meshes import HeadWriter
from ..workflows.notices import HeadfitWarning
from . import (
    export_copy,
    export_materials,
    frames,
    head_mesh,
    heads,
    lashes,
    light_head,
    meshes,
    results,
    state,
    wraps,
)

SUFFIXES = (".obj", ".ply", ".glb", ".gltf", ".fbx")
USUAL, UPRIGHT = "USUAL", "UPRIGHT"
_STILL = (".obj", ".ply")  # formats with neither shape keys nor bones


def export_head(
    context: bpy.types.Context,
    head: Any,
    path: Path,
    frame: str,
    *,
    face_only: bool = False,
    light: bool = False,
) -> None:
    """In the format of the suffix. `frame` is USUAL, UPRIGHT or one of `frames.FRAMES`."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise HeadfitError(f"Cannot export {path.name}. End the name in {', '.join(SUFFIXES)}.")
    if not meshes.mesh_of(head).polygons:
        raise HeadfitError(f"{head.name} has no faces left. Undo that, or register again.")
    if face_only and suffix not in _STILL:
        raise HeadfitError("Face Only works with OBJ and PLY. Choose one of them, or untick it.")
    if light and suffix in _STILL:
        raise HeadfitError("Light Head works with glTF and FBX. Choose one of them, or untick it.")
    if wraps.is_wrap(head):
        _check_wrapped(head, whole=not (face_only or light), alone=suffix in _STILL)
    if suffix in _STILL:
        matrix = _to_file(head, "FILE" if frame == USUAL else frame, y_up=suffix == ".obj")
        _warn_if_renumbered(head)
        with export_copy.bare_copy(context, head) as copy:
            kept = _face(head) if face_only else None
            _write_in_order(meshes.evaluated_mesh(context, copy), copy.data, matrix, kept, path)
        return
    from . import exporters

    span = export_copy.animated_frames(context, head)
    with export_copy.timeline(context, span), export_copy.bare_copy(context, head) as copy:
        # These exporters convert the axes themselves, as their importers do.
        matrix = _to_file(head, UPRIGHT if frame in (USUAL, UPRIGHT) else "WORLD", y_up=False)
        hairs = lashes.for_export(head, light=light)
        if light:
            light_head.decimate(context, head, copy, len(hairs.corners) if hairs else 0)
            export_materials.shrink_textures(copy.data, light_head.TEXTURE_PIXELS)
        if hairs:
            lashes.join_to(copy, head, hairs)
        state.select_only(context, export_copy.stage(context, head, copy, matrix))
        with state.unevaluated([head, *head.children, *wraps.others_of(head)]):
            if suffix == ".fbx":
                in_metres = frame in (USUAL, UPRIGHT)
                write_bytes(path, exporters.fbx(animated=span is not None, in_metres=in_metres))
            else:
                glb = exporters.gltf(context, animated=span is not None)
                write_bytes(path, *([glb.as_text()] if suffix == ".gltf" else glb.as_binary()))


def holds_everything(suffix: str, head: Any) -> bool:
    """Whether that format has room for the head's shape keys, bones, animation and materials."""
    if suffix not in _STILL:
        return True
    moves = head.data.shape_keys or export_copy.rig_of(head) or head.animation_data
    moves = moves or wraps.others_of(head)
    return not (moves or (suffix == ".ply" and any(head.data.materials)))


def _check_wrapped(obj: Any, *, whole: bool, alone: bool) -> None:
    if not whole:
        raise HeadfitError("Face Only and Light Head do not work on a wrapped mesh. Untick them.")
    for part in obj, *wraps.others_of(obj):
        if any(each.type == "MIRROR" for each in part.modifiers):
            raise HeadfitError(
                f"Only half of {part.name} would be written. Apply its Mirror first."
            )
    if alone and wraps.others_of(obj):
        message = f"This format holds {obj.name} alone. For its other parts, choose glTF or FBX"
        warnings.warn(message, HeadfitWarning, stacklevel=2)


def _warn_if_renumbered(head: bpy.types.Object) -> None:
    if wraps.is_wrap(head):
        return
    fit = results.registration_of(head)
    own = np.sort(head_mesh.numbers(head, fit))
    if not np.array_equal(own, np.arange(len(fit.vertices))):
        message = (
            f"{head.name} has lost or gained vertices, so the file's numbers are not the model's"
        )
        warnings.warn(message, HeadfitWarning, stacklevel=2)


def _to_file(obj: bpy.types.Object, frame: str, *, y_up: bool) -> Floats:
    """From the coordinates of a head or a wrapped mesh (4, 4)."""
    if wraps.is_wrap(obj):
        head, to_head = wraps.head_of(obj), wraps.to_head(obj)
    else:
        head, to_head = obj, heads.head_to_local(obj).inverse().matrix
    fit = results.registration_of(head) if head else None
    if frame != UPRIGHT:
        if fit is None:
            raise HeadfitError(
                f"The head of {obj.name} is gone. For Coordinates, choose Upright at Origin."
            )
        return frames.result_to_frame(head, frame) @ fit.to_scan.matrix @ to_head
    unit = fit and fit.settings.unit
    metres = (fit.to_scan.scale * MILLIMETRES_PER[unit] if fit and unit else 1) / 1000
    turn = np.eye(4) if y_up else heads.Y_UP_TO_Z_UP.matrix
    return turn @ np.diag([metres, metres, metres, 1]) @ to_head


def _face(head: bpy.types.Object) -> Mask:
    """Among the head's vertices in the model's order."""
    return results.model_of(head).regions["face"][np.sort(heads.model_numbers(head))]


def _write_in_order(
    mesh: bpy.types.Mesh, dressed: Any, matrix: Floats, kept: Mask | None, path: Path
) -> None:
    """`dressed` is the mesh before evaluation, for its materials."""
    vertices, (sizes, corners), uvs = (
        meshes.positions(mesh),
        meshes.polygons(mesh),
        meshes.uvs(mesh),
    )
    slots = meshes.read(mesh.polygons, "material_index", np.int32)
    if kept is not None:
        starts = np.cumsum(sizes) - sizes
        sizes, corners, at_corner = cropped(sizes, corners, kept)
        vertices, uvs = vertices[kept], None if uvs is None else uvs[at_corner]
        slots = slots[at_corner[starts]]
    if np.linalg.det(matrix) < 0:
        order = _reversed_corners(sizes)
        corners, uvs = corners[order], None if uvs is None else uvs[order]
    writer, vertices = HeadWriter(sizes, corners, uvs), meshes.transformed(matrix, vertices)
    if path.suffix.lower() == ".obj" and any(dressed.materials):
        _write_with_materials(path, writer.obj_text(vertices), dressed, slots)
    else:
        writer.write(path, vertices)


def _write_with_materials(path: Path, text: str, mesh: Any, slots: Ints) -> None:
    stem = "_".join(path.stem.split())  # in an OBJ file, a space ends a name
    companions = export_materials.obj_companions(mesh, stem)
    taken = [name for name in companions if path.with_name(name).exists()]
    if taken and not path.exists():
        raise HeadfitError(f"{taken[0]} exists, and belongs to another file. Choose another name.")
    lines, names = text.splitlines(keepends=True), export_materials.material_names(mesh)
    for polygon in np.flatnonzero(np.diff(slots, prepend=-1)):
        line, name = polygon - len(slots), names[min(slots[polygon], len(names) - 1)]
        lines[line] = f"usemtl {name}\n{lines[line]}"
    lines.insert(1, f"mtllib {stem}.mtl\n")
    write_text(path, "".join(lines))
    for name, content in companions.items():
        write_bytes(path.with_name(name), content)


def _reversed_corners(sizes: Ints) -> Ints:
    """The order of corners that keeps normals outward in a mirrored frame."""
    order: Ints = np.repeat(2 * np.cumsum(sizes) - sizes - 1, sizes) - np.arange(sizes.sum())
    return order
