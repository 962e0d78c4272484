"""What glTF, FBX and OBJ files carry by default."""

import json

import numpy as np
import pytest
from harness.rigging import key_names, visible_area
from harness.scenes import add_exact_head, contents, select, world_vertices
from harness.textures import at_vertices, bake
from mathutils import Matrix

from headfit.core.geometry.mesh import lengths
from headfit.core.geometry.points import quick_tree
from headfit.formats.meshes import read_scan
from headfit.formats.scans.gltf_data import GltfData
from headfit.library.models import load_model
from headfit.scene import export, heads, meshes

FORMATS = pytest.mark.parametrize("suffix", [".glb", ".fbx"])


@pytest.fixture
def head(bpy):
    """Lying tilted on a scan in millimetres."""
    scan, head = add_exact_head(load_model())
    tilt = Matrix.Rotation(0.7, 4, (1, 2, 3)) @ Matrix.Scale(1000, 4)
    bpy.context.view_layer.update()
    for obj in (scan, head):
        obj.matrix_world = tilt @ obj.matrix_world
    bpy.context.view_layer.update()
    return head


def round_trip(bpy, path, **options):
    """The mesh that comes back, in a new file."""
    before, frame = contents(), bpy.context.scene.frame_current
    bpy.ops.headfit.export_head(filepath=str(path), **options)
    assert (contents(), bpy.context.scene.frame_current) == (before, frame)
    bpy.ops.wm.read_homefile(use_empty=True)
    if path.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    else:
        bpy.ops.import_scene.fbx(filepath=str(path), anim_offset=0)
    (back,) = (obj for obj in bpy.data.objects if obj.type == "MESH")
    return back


def upright_at(bpy, head, frames):
    """What a file should show at each frame."""
    shapes = []
    bpy.context.scene.frame_set(1)
    back = np.linalg.inv(meshes.world_matrix(head))
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        shapes.append(meshes.transformed(back, world_vertices(head)))
    return shapes


def assert_plays(bpy, back, frames, shapes):
    for frame, shape in zip(frames, shapes, strict=True):
        bpy.context.scene.frame_set(frame)
        assert quick_tree(shape).query(world_vertices(back))[0].max() < 2e-4, frame


def key(owner, path, values):
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


def add_rig(bpy, head):
    rig = bpy.data.objects.new("rig", bpy.data.armatures.new("rig"))
    bpy.context.scene.collection.objects.link(rig)
    rig.matrix_world = head.matrix_world
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("neck").tail = (0, 0, 0.1)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones["neck"].rotation_mode = "XYZ"
    select(head)
    return rig


@FORMATS
def test_it_is_upright_in_metres_whatever_the_scenes_unit(bpy, head, tmp_path, suffix):
    bpy.context.scene.unit_settings.scale_length = 0.001
    wanted = meshes.positions(head.data)
    back = round_trip(bpy, tmp_path / f"a{suffix}")
    assert_plays(bpy, back, [1], [wanted])
    assert back.scale[:] == pytest.approx((1, 1, 1))


@FORMATS
@pytest.mark.parametrize("moved_by", ["weights", "bone", "itself"])
def test_keys_bones_and_their_animation_come_back(bpy, head, tmp_path, suffix, moved_by):
    head.shape_key_add(name="Basis")
    jaw = head.shape_key_add(name="jawOpen")
    meshes.write(jaw.points, "co", meshes.positions(head.data) * (1, 1, 1.2), np.float32)
    key(jaw, "value", {1: 0, 4: 1, 8: 0.2})
    if moved_by == "itself":
        key(head, "location", {1: head.location[:], 8: (90, 0, 40)})
    else:
        rig = add_rig(bpy, head)
        key(rig.pose.bones["neck"], "rotation_euler", {1: (0, 0, 0), 8: (0.3, 0.5, 0)})
        bpy.context.scene.frame_set(1)
    if moved_by == "weights":
        head.modifiers.new("Armature", "ARMATURE").object = rig
        meshes.set_group(head, "neck", np.arange(len(head.data.vertices)))
    elif moved_by == "bone":
        placed = head.matrix_world.copy()
        head.parent, head.parent_type, head.parent_bone = rig, "BONE", "neck"
        bpy.context.view_layer.update()
        head.matrix_world = placed
    frames = (1, 4, 8, 6)
    shapes = upright_at(bpy, head, frames)
    back = round_trip(bpy, tmp_path / f"a{suffix}")
    assert (back.find_armature() is None) == (moved_by == "itself")
    assert_plays(bpy, back, frames, shapes)


@pytest.mark.parametrize(("fps", "base"), [(30, 1.001), (60, 2.5)])
def test_keys_and_bones_keep_the_scenes_time(bpy, head, tmp_path, fps, base):
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = fps, base
    bpy.ops.headfit.add_expressions()
    bpy.ops.headfit.add_rig()
    bpy.ops.headfit.test_performance()
    select(head)
    bpy.ops.headfit.export_head(filepath=str(tmp_path / "a.glb"))
    assert bpy.context.scene.render.fps_base == pytest.approx(base)
    data = GltfData((tmp_path / "a.glb").read_bytes(), {})
    (clip,) = data.tree["animations"]
    assert {"weights", "rotation"} <= {each["target"]["path"] for each in clip["channels"]}
    last = head.find_armature().animation_data.action.frame_range[1]
    for each in clip["samplers"]:
        assert data.accessor(each["input"]).max() == pytest.approx(last * base / fps, rel=1e-5)


def test_a_gltf_key_does_what_it_does_in_blender(bpy, head, tmp_path):
    rest, _ = meshes.positions(head.data), head.shape_key_add(name="Basis")
    wide, tall, muted = (head.shape_key_add(name=name) for name in ("wide", "tall", "muted"))
    for each, scales in (wide, (1.2, 1, 1)), (tall, (1.2, 1, 1.3)), (muted, 2):
        meshes.write(each.points, "co", rest * scales, np.float32)
    wide.value, tall.value, tall.relative_key, muted.value, muted.mute = 0, 0.5, wide, 1, True
    meshes.set_group(head, "top", np.flatnonzero(top := rest[:, 2] > 0))
    tall.vertex_group = "top"
    back = round_trip(bpy, tmp_path / "a.glb")
    assert list(key_names(back)) == ["wide", "tall"] and not bpy.data.actions
    assert not [name for name in back.data.attributes.keys() if name.startswith("_")]
    assert_plays(bpy, back, [1], [np.where(top[:, None], rest * (1, 1, 1.15), rest)])


def test_keys_turn_the_normals_as_blenders_own_exporter_has_them(bpy, head, tmp_path):
    painted(bpy, "512")
    bpy.ops.headfit.add_expressions()
    for name in set(key_names(head)) - {"eyeBlinkLeft", "jawOpen"}:
        head.shape_key_remove(head.data.shape_keys.key_blocks[name])
    bpy.ops.headfit.export_head(filepath=str(tmp_path / "ours.glb"))
    assert head.select_get() and head.visible_get()
    head.matrix_world = Matrix()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "theirs.glb"), use_selection=True)
    (places, ours), (others, theirs) = (
        morph_normals(tmp_path / f"{name}.glb") for name in ("ours", "theirs")
    )
    theirs = theirs[:, quick_tree(others).query(places)[1]]
    turned = lengths(theirs) > 0.1
    assert turned.sum(axis=1).min() > 100
    assert np.quantile(lengths(ours - theirs)[turned] / lengths(theirs)[turned], 0.9) < 0.15
    assert np.quantile(lengths(ours - theirs), 0.99) < 0.03


def morph_normals(path):
    """Each vertex's position and normal (n, 6), and each key's change to the normal (k, n, 3)."""
    data = GltfData(path.read_bytes(), {})
    parts = data.tree["meshes"][0]["primitives"]
    rest = [[data.accessor(p["attributes"][n]) for n in ("POSITION", "NORMAL")] for p in parts]
    changes = [[data.accessor(each["NORMAL"]) for each in part["targets"]] for part in parts]
    return np.block(rest) * np.repeat([1000, 1], 3), np.concatenate(changes, axis=1)


def painted(bpy, size):
    scan = bpy.data.objects["scan"]
    layer = scan.data.color_attributes.new("paint", "FLOAT_COLOR", "POINT")
    colours = np.random.default_rng(0).uniform(0.4, 0.8, (len(layer.data), 4))
    meshes.write(layer.data, "color_srgb", colours, np.float32)
    bake(bpy, size, normal_map=True)


def test_a_light_head_is_small_and_still_blinks(bpy, head, tmp_path):
    painted(bpy, 2048)
    bpy.ops.headfit.add_expressions()
    bpy.ops.headfit.export_head(filepath=str(tmp_path / "a.glb"), light=True)
    back = round_trip(bpy, tmp_path / "a.fbx", light=True)
    assert max(path.stat().st_size for path in tmp_path.iterdir()) < 8e6
    assert 4500 < len(back.data.vertices) < 5500 and len(key_names(back)) == 52
    assert at_vertices(back).mean() == pytest.approx(0.6, abs=0.1)

    triangles, eye = meshes.triangles(back.data), np.zeros(len(back.data.vertices), bool)
    eye[triangles[meshes.triangle_slots(back.data) == 1]] = True
    eye &= world_vertices(back)[:, 0] > 0
    areas = []
    for value in (0, 1):
        back.data.shape_keys.key_blocks["eyeBlinkLeft"].value = value
        shape = heads.HEAD_TO_LOCAL.inverse().apply(world_vertices(back))
        areas.append(visible_area(shape, triangles, eye))
    assert areas[1] < 0.02 * areas[0]

    glb = (tmp_path / "a.glb").read_bytes()
    document = json.loads(glb[20 : 20 + int.from_bytes(glb[12:16], "little")])
    assert "TANGENT" in document["meshes"][0]["primitives"][0]["attributes"]


def test_an_obj_brings_its_material_and_spares_other_files(bpy, head, tmp_path):
    painted(bpy, 512)
    colours = at_vertices(head)
    (tmp_path / "b.mtl").write_text("mine")
    with pytest.raises(RuntimeError, match=r"b\.mtl exists"):
        bpy.ops.headfit.export_head(filepath=str(tmp_path / "b.obj"))
    for _ in range(2):
        bpy.ops.headfit.export_head(filepath=str(tmp_path / "my head.obj"))
    assert read_scan(tmp_path / "my head.obj").colour.materials[0].texture is not None
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.obj_import(filepath=str(tmp_path / "my head.obj"))
    assert np.abs(at_vertices(bpy.context.object) - colours).mean() < 0.002
    assert at_vertices(bpy.context.object, "Normal")[:, 2].mean() > 0.95


def test_a_head_with_keys_needs_a_format_that_has_them(bpy, head):
    assert export.holds_everything(".ply", head)
    head.shape_key_add()
    assert [each for each in export.SUFFIXES if export.holds_everything(each, head)] == [
        ".glb",
        ".gltf",
        ".fbx",
    ]
