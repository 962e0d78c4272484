"""Install the zip in an isolated, headless Blender and register one scan with it.

Writes the head, its landmarks, a .blend and a before-and-after picture.
"""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

MODULE = "bl_ext.user_default.headfit"
_HALF_GAP = 0.125  # metres between each head and the picture's middle


def load_scan(bpy: Any, path: Path | None) -> None:
    """Leaves the scan selected."""
    if path is None:
        bpy.ops.headfit.add_sample_scan()
        return
    importers = {
        ".obj": bpy.ops.wm.obj_import,
        ".ply": bpy.ops.wm.ply_import,
        ".stl": bpy.ops.wm.stl_import,
        ".glb": bpy.ops.import_scene.gltf,
        ".gltf": bpy.ops.import_scene.gltf,
        ".fbx": bpy.ops.import_scene.fbx,
    }
    if not path.is_file() or path.suffix.lower() not in importers:
        raise RuntimeError(f"{path} is not a file ending in one of {', '.join(importers)}.")
    importers[path.suffix.lower()](filepath=str(path.resolve()))
    if not any(obj.type == "MESH" for obj in bpy.context.selected_objects):
        raise RuntimeError(f"Blender could read no mesh from {path}. Export it again.")
    bpy.context.scene.headfit.grouping = "ONE"


def stage(bpy: Any, head: Any) -> None:
    """A new scene with the scan on the left and the head, with its edges, on the right."""
    from mathutils import Matrix

    meshes, results = (import_module(f"{MODULE}.scene.{name}") for name in ("meshes", "results"))
    source = results.source_of(head)
    scan = source.read(bpy.context)
    to_head = meshes.inverted(meshes.world_matrix(head)) @ source.to_world
    points, triangles = meshes.transformed(to_head, scan.points), scan.triangles
    near = np.abs(points[:, 0]) < 1.15 * _HALF_GAP
    triangles = triangles[near[triangles].all(axis=1)]
    before = meshes.new_mesh("before", points, np.full(len(triangles), 3), triangles.ravel())
    after = head.data
    scene = bpy.context.window.scene = bpy.data.scenes.new("Picture")
    shown = []
    for mesh, side in ((before, -1), (after, 1), (after.copy(), 1)):
        shown.append(obj := bpy.data.objects.new("shown", mesh))
        scene.collection.objects.link(obj)
        obj.matrix_world = Matrix.Translation((side * _HALF_GAP, 0, 0)) @ Matrix.Rotation(
            -0.4, 4, "Z"
        )
    if not len(triangles):
        _draw_as_dots(bpy, shown[0])
    wire = shown[2].modifiers.new("Edges", "WIREFRAME")
    wire.thickness, wire.use_even_offset = 0.00022, False
    colours = (0.55, 0.52, 0.5), (0.72, 0.5, 0.38), (0.1, 0.06, 0.05)
    for obj, colour in zip(shown, colours, strict=True):
        material = bpy.data.materials.new("shown")
        material.diffuse_color, material.roughness = (*colour, 1), 0.6
        obj.data.materials.append(material)


def _draw_as_dots(bpy: Any, cloud: Any) -> None:
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1, radius=0.0008)
    bpy.context.active_object.parent = cloud
    cloud.instance_type = "VERTS"


def render(bpy: Any, path: Path) -> None:
    """With Cycles, which needs no graphics driver."""
    scene = bpy.context.scene
    bpy.ops.object.camera_add(location=(0, -1, -0.025), rotation=(np.pi / 2, 0, 0))
    scene.camera = bpy.context.active_object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 4.3 * _HALF_GAP
    for rotation, strength in (((0.95, 0, -0.15), 2.6), ((1.3, 0, 1.1), 0.7)):
        bpy.ops.object.light_add(type="SUN", rotation=rotation)
        light = bpy.context.active_object.data
        light.energy, light.angle = strength, 0.5
    scene.world = bpy.data.worlds.new("Picture")
    scene.world.color = (0.12, 0.13, 0.15)
    scene.view_settings.view_transform = "Standard"
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 20, 1, False
    scene.render.resolution_x, scene.render.resolution_y = 1200, 720
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def demonstrate(bpy: Any, scan: Path | None, output: Path) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    load_scan(bpy, scan)
    bpy.ops.headfit.register_head()
    head = bpy.context.active_object
    fit = import_module(f"{MODULE}.scene.results").registration_of(head)
    stem = output / (scan.stem if scan else "sample")
    bpy.ops.headfit.export_head(filepath=f"{stem}.head.obj")
    bpy.ops.headfit.export_landmarks(filepath=f"{stem}.landmarks.csv")
    bpy.ops.wm.save_as_mainfile(filepath=f"{stem}.blend")
    stage(bpy, head)
    render(bpy, Path(f"{stem}.before-after.png"))
    print(f"\n{head.name}: {fit.verdict}. {fit.message}")
    print(f"The head, its landmarks, a .blend and a picture are in {output}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path, help="the extension")
    parser.add_argument("output", type=Path, help="the folder to write to")
    parser.add_argument("scan", type=Path, nargs="?", help="a mesh file; default: the sample scan")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        os.environ["BLENDER_USER_RESOURCES"] = profile  # read when bpy is first imported
        bpy: Any = import_module("bpy")
        bpy.ops.extensions.package_install_files(
            filepath=str(arguments.zip.resolve()), repo="user_default", enable_on_install=True
        )
        try:
            demonstrate(bpy, arguments.scan, arguments.output.resolve())
        except RuntimeError as error:  # how Blender passes on an operator's report
            sys.exit(str(error).strip())
        finally:
            bpy.ops.preferences.addon_disable(module=MODULE)


if __name__ == "__main__":
    main()
