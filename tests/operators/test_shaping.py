"""Sliders, random heads, scans as keys, and aligning."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from harness.rigging import expression, face_error, key_names, key_offsets
from harness.scenes import add_exact_head, add_mesh, select, world_vertices

from headfit.core.rig.skeleton import skeleton_of
from headfit.core.settings import Settings
from headfit.core.simulation.simulator import Recipe, Simulator
from headfit.library.models import load_model
from headfit.scene import heads, meshes, results
from headfit.scene.heads import current_shape
from headfit.scene.rig.head_shape import expressions_are_stale


@pytest.fixture(scope="module")
def model():
    return load_model("starter")


def test_sliders_reshape_the_head_and_reset_brings_it_back(bpy, model):
    (_, other), (_, head) = add_exact_head(model, 1, "other"), add_exact_head(model, 2)
    mine, theirs = (results.registration_of(each).identity for each in (head, other))
    head.data.vertices[0].co.x += 0.005
    sculpted = current_shape(head)
    carving = sculpted - model.shape(mine)
    shape = head.headfit_shape

    def check(identity):
        np.testing.assert_allclose(current_shape(head), model.shape(identity) + carving, atol=0.01)

    shape.caricature = 1.5
    check(1.5 * mine)
    shape.modes[1] = -2
    check(1.5 * mine - 2 * np.eye(len(mine))[1])
    bpy.ops.headfit.reset_shape()
    check(mine)
    shape.other, shape.blend = other, 0.25
    check(0.75 * mine + 0.25 * theirs)


def test_sliders_carry_the_keys_and_survive_saving(bpy, model, tmp_path):
    _, head = add_exact_head(model)
    before = world_vertices(head)
    bpy.ops.headfit.add_expressions()
    jaw = key_offsets(head, "jawOpen")
    head.headfit_shape.caricature = 0
    assert np.abs(world_vertices(head) - before).max() > 0.003
    np.testing.assert_allclose(key_offsets(head, "jawOpen"), jaw, atol=1e-6)
    assert expressions_are_stale(head)
    bpy.ops.headfit.add_expressions()
    assert not expressions_are_stale(head)

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "head.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "head.blend"))
    head = bpy.data.objects["scan.head"]
    head.headfit_shape.caricature = 1
    bpy.ops.headfit.add_expressions()
    np.testing.assert_allclose(world_vertices(head), before, atol=1e-6)
    np.testing.assert_allclose(key_offsets(head, "jawOpen"), jaw, atol=2e-5)


@pytest.mark.parametrize("chosen", [None, 0.0])
def test_make_character_opens_a_squint_unless_the_slider_is_set(bpy, model, chosen):
    squint = expression(model, eyeBlinkLeft=0.35, eyeBlinkRight=0.35)
    scan, head = add_exact_head(model, expression=squint)
    bpy.data.objects.remove(scan)
    openness = partial(skeleton_of(model).openness, "eye_left")
    scanned = openness(current_shape(head))
    if chosen is not None:
        head.headfit_shape.open_eyes = chosen
    bpy.ops.headfit.make_character()
    assert [obj for obj in bpy.data.objects if obj.type == "MESH"] == [head]
    assert scanned < 0.75
    wanted = 0.88 if chosen is None else scanned
    assert openness(current_shape(head)) == pytest.approx(wanted, abs=0.05)
    blink = heads.HEAD_TO_LOCAL.inverse().apply(key_offsets(head, "eyeBlinkLeft"))
    assert openness(current_shape(head) + blink) < 0.02
    bpy.ops.headfit.reset_shape()
    assert openness(current_shape(head)) == pytest.approx(scanned, abs=0.01)


def test_a_scanned_blink_still_shuts_eyes_that_the_slider_opened(bpy, model):
    _, blink = add_exact_head(model, name="blink", expression=expression(model, eyeBlinkLeft=1.0))
    _, head = add_exact_head(model, expression=expression(model, eyeBlinkLeft=0.35))
    bpy.data.objects.remove(bpy.data.objects["blink"])
    head.headfit_shape.open_eyes = 1
    select(blink, head)
    bpy.ops.headfit.add_scan_as_key()
    key = heads.HEAD_TO_LOCAL.inverse().apply(key_offsets(head, "blink"))
    assert skeleton_of(model).openness("eye_left", current_shape(head) + key) < 0.1


def test_a_deleted_blend_partner_is_not_saved(bpy, model, tmp_path):
    (_, other), (_, head) = add_exact_head(model, 1, "other"), add_exact_head(model, 2)
    head.headfit_shape.other = other
    blended = world_vertices(head)
    select(other)
    bpy.ops.object.delete()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "head.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "head.blend"))
    assert "other.head" not in bpy.data.objects
    np.testing.assert_array_equal(world_vertices(bpy.data.objects["scan.head"]), blended)


def test_a_slider_that_cannot_work_says_why(bpy, model):
    _, head = add_exact_head(model)
    head.data.vertices.add(1)
    head.headfit_shape.caricature = 2
    assert "Vertices were added" in head.headfit_shape.problem


def test_random_heads_repeat_by_seed_and_can_be_animated(bpy):
    shapes = []
    for seed in (1, 2, 1):
        bpy.ops.headfit.add_random_head(seed=seed)
        shapes.append(world_vertices(bpy.context.active_object))
    np.testing.assert_array_equal(shapes[0], shapes[2])
    assert np.abs(shapes[0] - shapes[1]).max() > 0.003
    assert 0.2 < np.ptp(shapes[0][:, 2]) < 0.4
    bpy.ops.headfit.add_expressions()
    assert len(key_names(bpy.context.active_object)) == 52


def test_another_scan_becomes_a_shape_key(bpy, model):
    recipe = Recipe(scanner="all_round", hair=0, props=(), person=4)
    scans = {
        name: Simulator(model).scan(seed, replace(recipe, expression=name))
        for seed, name in enumerate(("laugh", "neutral"))
    }
    select(*(add_mesh(name, each.scan.points, each.scan.triangles) for name, each in scans.items()))
    bpy.ops.headfit.register_head()
    head = bpy.data.objects["neutral.head"]
    select(bpy.data.objects["laugh.head"], head)
    bpy.ops.headfit.add_scan_as_key()
    true = scans["laugh"].vertices - scans["neutral"].vertices
    ours = heads.HEAD_TO_LOCAL.inverse().apply(key_offsets(head, "laugh"))
    assert face_error(model, ours, true) < 0.4 * face_error(model, true, 0)


def test_an_unregistered_scan_is_stood_upright_at_life_size(bpy, model):
    made = Simulator(model).scan(5, Recipe(scanner="all_round", expression="neutral", props=()))
    scan = add_mesh("scan", made.scan.points, made.scan.triangles)
    scan.location, scan.rotation_euler = (1, 2, 3), (1, 2, 3)
    before = meshes.positions(scan.data)
    bpy.ops.headfit.align_upright()
    marks = meshes.transformed(meshes.world_matrix(scan), made.to_scan.apply(made.landmarks))
    assert np.linalg.norm(marks - heads.HEAD_TO_LOCAL.apply(made.landmarks), axis=1).mean() < 0.012
    np.testing.assert_array_equal(meshes.positions(scan.data), before)
    assert list(bpy.data.objects) == [scan]


def test_aligning_takes_the_head_along_and_keeps_a_stated_size(bpy, model):
    scan, head = add_exact_head(model, 1)
    fit = results.registration_of(head)
    results.store(head, replace(fit, settings=Settings(unit="cm")))
    bpy.ops.ed.undo_push()
    bpy.ops.headfit.align_upright("EXEC_DEFAULT", True)
    wanted = heads.HEAD_TO_LOCAL.apply(fit.vertices) / 100
    for obj in (scan, head):
        np.testing.assert_allclose(world_vertices(obj), wanted, atol=1e-7)
    bpy.ops.ed.undo()
    np.testing.assert_allclose(
        world_vertices(bpy.data.objects["scan"]), fit.scan_vertices, atol=1e-6
    )


def test_a_smile_is_not_caricatured(bpy, model):
    smile = expression(model, mouthSmileLeft=1.0)
    _, head = add_exact_head(model, expression=smile)
    head.headfit_shape.caricature = 0
    np.testing.assert_allclose(
        current_shape(head), model.shape(np.zeros(len(model.identity)), smile), atol=0.01
    )
