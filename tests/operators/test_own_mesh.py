"""Expressions on the artist's own meshes, and wrapping a base mesh."""

import numpy as np
import pytest
from harness.rigging import figure, key_names, key_offsets, landmark, visible_area
from harness.scenes import add_exact_head, add_mesh, select, world_vertices

from headfit.core.rig.expressions import adapt_expressions
from headfit.library.models import load_model
from headfit.scene import heads, meshes, results

TO_LOCAL = heads.HEAD_TO_LOCAL


@pytest.fixture(scope="module")
def model():
    return load_model("starter")


def add_part(name, points, triangles, chosen):
    kept, corners = np.unique(triangles[chosen[triangles].all(axis=1)], return_inverse=True)
    return add_mesh(name, TO_LOCAL.apply(points[kept]), corners.reshape(-1, 3)), kept


def jaw_error(model, obj, origin):
    """Of the jawOpen key against the model's own, on the chin, in millimetres."""
    true = adapt_expressions(model, model.mean).applied("jawOpen", model.mean) - model.mean
    on_chin = np.linalg.norm(model.mean[origin] - landmark(model, "chin", model.mean), axis=1) < 20
    ours = TO_LOCAL.inverse().apply(key_offsets(obj, "jawOpen"))
    return np.linalg.norm(ours - true[origin], axis=1)[on_chin].mean()


def add_rig(bpy, skin, *children):
    rig = bpy.data.objects.new("rig", bpy.data.armatures.new("rig"))
    bpy.context.scene.collection.objects.link(rig)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("head").tail = (0, 0, 0.1)
    bpy.ops.object.mode_set(mode="OBJECT")
    skin.parent = skin.modifiers.new("Armature", "ARMATURE").object = rig
    meshes.set_group(skin, "head", np.arange(len(skin.data.vertices)))
    for child in children:
        child.parent, child.parent_type, child.parent_bone = rig, "BONE", "head"
        bpy.context.view_layer.update()
        meshes.set_world_matrix(child, np.eye(4))
    return rig


@pytest.mark.parametrize("registered", ["never", "at rest", "posed"])
def test_a_posed_character_in_several_objects(bpy, model, registered):
    mesh = figure(model, model.mean)
    points, triangles = mesh.mesh.points, mesh.mesh.triangles
    parts = {name: mesh.region(model, name) for name in ("eye_left", "teeth_lower")}
    (eye, _), (teeth, _) = (add_part(name, points, triangles, parts[name]) for name in parts)
    lash, _ = add_part("lash", points, triangles, mesh.lash)
    skin, kept = add_part("skin", points, triangles, ~np.any([*parts.values(), mesh.lash], axis=0))
    rig = add_rig(bpy, skin, eye, teeth, lash)
    for when, turn in ("at rest", (1, 0, 0, 0)), ("posed", (0.8, 0.2, 0.55, 0.1)):
        rig.pose.bones["head"].rotation_quaternion = turn
        select(eye, teeth, lash, skin)
        if registered == when:
            bpy.ops.headfit.register_head()
    before, count = world_vertices(skin), len(bpy.data.objects)

    bpy.ops.headfit.add_expressions_to_mesh()
    np.testing.assert_allclose(world_vertices(skin), before, atol=1e-6)
    assert (len(bpy.data.objects), rig.data.pose_position) == (count, "POSE")
    assert len(key_names(skin)) == 52
    assert jaw_error(model, skin, mesh.spots.corners[kept, 0]) < 3
    assert not any(key_offsets(skin, name)[mesh.body[kept]].any() for name in key_names(skin))
    assert key_offsets(teeth, "jawOpen")[:, 2].min() < -0.015
    assert key_offsets(lash, "eyeBlinkLeft")[:, 2].max() < -0.004
    assert "eyeLookUpLeft" in key_names(eye)
    assert "jawOpen" not in key_names(eye)

    select(skin)
    bpy.context.scene.headfit_character.samples[0] = 0.5
    assert [part.data.shape_keys.key_blocks["jawOpen"].value for part in (skin, teeth)] == [0.5] * 2
    assert tuple(bpy.context.scene.headfit_character.samples) == (0.5, 0, 0, 0)


def test_existing_keys_are_replaced_only_on_request(bpy, model):
    scan, _ = add_exact_head(model)
    twin = bpy.data.objects.new("twin", scan.data)
    scan.shape_key_add(name="Basis")
    for name in ("JawOpen", "mine"):
        scan.shape_key_add(name=name, from_mix=False).data[0].co.x += 0.01
    bpy.ops.headfit.add_expressions_to_mesh()
    assert len(key_names(scan)) == 53
    assert np.count_nonzero(key_offsets(scan, "JawOpen")) == 1
    assert key_names(twin) == ["JawOpen", "mine"]

    bpy.ops.ed.undo_push()
    bpy.ops.headfit.add_expressions_to_mesh("EXEC_DEFAULT", True, replace=True)
    assert len(key_names(scan)) == 53
    assert key_offsets(scan, "JawOpen")[:, 2].min() < -0.015
    assert np.count_nonzero(key_offsets(scan, "mine")) == 1
    bpy.ops.ed.undo()
    assert np.count_nonzero(key_offsets(bpy.data.objects["scan"], "JawOpen")) == 1


def test_a_mirrored_half_does_not_tear(bpy, model):
    points = model.mean.copy()
    points[np.abs(points[:, 0]) < 0.05, 0] = 0
    half, kept = add_part("half", points, model.triangles, points[:, 0] >= 0)
    half.modifiers.new("Mirror", "MIRROR").merge_threshold = 1e-5
    bpy.ops.headfit.register_head()
    bpy.ops.headfit.add_expressions_to_mesh()
    assert jaw_error(model, half, kept) < 3
    for name in key_names(half):
        assert np.abs(key_offsets(half, name)[points[kept, 0] == 0, 0]).max() < 1e-7, name


def test_a_subdivided_cage_blinks(bpy, model):
    cage = add_mesh("cage", [[0, 0, 0]])
    sizes, corners = model.polygon_sizes, model.polygon_corners
    shown = model.regions["exposed"] | model.regions["eye_left"] | model.regions["eye_right"]
    outer = np.logical_or.reduceat(shown[corners], np.cumsum(sizes) - sizes)
    faces = sizes[outer], corners[np.repeat(outer, sizes)]
    cage.data = meshes.new_mesh("cage", TO_LOCAL.apply(model.mean), *faces)
    cage.modifiers.new("Subdivision", "SUBSURF").levels = 1
    bpy.ops.headfit.add_expressions_to_mesh()
    assert jaw_error(model, cage, np.arange(len(model.mean))) < 3
    assert [modifier.type for modifier in cage.modifiers] == ["SUBSURF"]

    meshes.set_group(cage, "eye", np.flatnonzero(model.regions["eye_left"]))
    cage.data.shape_keys.key_blocks["eyeBlinkLeft"].value = 1
    shown = meshes.evaluated_mesh(bpy.context, cage)
    eye = np.array([bool(vertex.groups) for vertex in shown.vertices])
    blink = TO_LOCAL.inverse().apply(meshes.positions(shown))
    assert visible_area(blink, meshes.triangles(shown), eye) < 6


def test_something_that_is_no_face_is_left_alone(bpy):
    bpy.ops.mesh.primitive_torus_add()
    with pytest.raises(RuntimeError, match="face"):
        bpy.ops.headfit.add_expressions_to_mesh()
    assert bpy.context.active_object.data.shape_keys is None


def test_a_wrapped_base_mesh_keeps_its_data_and_lies_on_each_scan(bpy, model):
    base, _ = add_exact_head(model, 0, "base")
    uvs = np.random.default_rng(0).random((len(base.data.loops), 2), np.float32)
    meshes.write(base.data.uv_layers.new().uv, "vector", uvs, np.float32)
    base.vertex_groups.new(name="jaw").add([7], 0.25, "REPLACE")
    base.shape_key_add(name="Basis")
    base.shape_key_add(name="mine").data[0].co.x += 0.01
    before = world_vertices(base)
    scans, fitted = zip(*(add_exact_head(model, seed, f"s{seed}") for seed in (1, 2)), strict=True)
    select(*fitted)
    with pytest.raises(RuntimeError, match="Choose a base mesh"):
        bpy.ops.headfit.wrap_base_mesh()
    bpy.context.scene.headfit_character.base_mesh = base
    bpy.ops.headfit.wrap_base_mesh()

    np.testing.assert_array_equal(world_vertices(base), before)
    for scan in scans:
        copy = bpy.data.objects[f"{scan.name}.base"]
        misses = np.linalg.norm(world_vertices(copy) - world_vertices(scan), axis=1)
        assert misses[model.regions["face"]].mean() < 0.0002
        np.testing.assert_array_equal(meshes.uvs(copy.data), uvs)
        assert copy.vertex_groups["jaw"].weight(7) == 0.25
        assert key_offsets(copy, "mine")[0, 0] == pytest.approx(0.01, abs=1e-6)
        assert not results.is_result(copy)


def test_a_real_avatar_blinks_and_keeps_its_body_still(bpy, shared):
    bpy.ops.import_scene.gltf(filepath=str(shared / "data/heads/avatar.glb"))
    bpy.ops.headfit.register_head()
    to_head = np.linalg.inv(heads.head_to_world(bpy.context.active_object))
    bpy.ops.headfit.add_expressions_to_mesh()
    skin, eye = bpy.data.objects["H_DDS_HighRes"], bpy.data.objects["h_L_eye"]

    def eye_showing():
        points = meshes.transformed(to_head, np.vstack([world_vertices(skin), world_vertices(eye)]))
        count = len(skin.data.vertices)
        triangles = np.vstack([meshes.triangles(skin.data), meshes.triangles(eye.data) + count])
        return visible_area(points, triangles, np.arange(len(points)) >= count)

    body = meshes.transformed(to_head, world_vertices(skin))[:, 1] < -190
    assert not any(key_offsets(skin, name)[body].any() for name in key_names(skin))
    assert "jawOpen" in key_names(bpy.data.objects["h_TeethDown"])
    assert "jawOpen" not in key_names(bpy.data.objects["h_TeethUp"])
    before = eye_showing()
    skin.data.shape_keys.key_blocks["eyeBlinkLeft"].value = 1
    assert eye_showing() < 0.02 * before

    bpy.ops.headfit.align_upright()
    np.testing.assert_allclose(world_vertices(eye).mean(axis=0), [0.031, -0.068, 0], atol=0.008)
