from contextlib import nullcontext

import numpy as np
import pytest
from harness.scenes import add_exact_head, add_person, select, world_landmarks, world_vertices

from headfit.core.model.landmarks import ANTHROPOMETRIC, MULTI_PIE, MULTI_PIE_NAMES, other_side
from headfit.library.models import load_model
from headfit.scene import landmarks, results

CORNER, NEIGHBOUR, OTHER = map(
    MULTI_PIE_NAMES.index, ("mouth_left", "lip_upper_left", "mouth_right")
)


def test_a_pin_holds_pulls_its_neighbours_and_outlasts_a_new_registration(bpy):
    scan = add_person()
    bpy.ops.headfit.register_head()
    head = bpy.context.active_object
    before = world_landmarks(head)
    goal = before[CORNER] + (4, 1.5, 0)
    bpy.ops.ed.undo_push()
    bpy.ops.headfit.pin_landmark("EXEC_DEFAULT", True, name="mouth_left", location=goal)
    after = world_landmarks(head)
    assert after[CORNER] == pytest.approx(goal, abs=1e-3)
    assert after[NEIGHBOUR, 0] - before[NEIGHBOUR, 0] > 0.5
    on_mesh = load_model().landmark_sets[MULTI_PIE].spots.on(world_vertices(head))
    assert np.linalg.norm(on_mesh[CORNER] - goal) < 1

    scan.location.z = 100
    select(scan)
    bpy.ops.headfit.register_head()
    assert world_landmarks(bpy.context.active_object)[CORNER] == pytest.approx(
        np.add(goal, (0, 0, 100)), abs=1e-3
    )
    bpy.ops.headfit.clear_pins()
    released = world_landmarks(bpy.context.active_object)[CORNER] - (0, 0, 100)
    assert np.linalg.norm(released - before[CORNER]) < 1.5
    bpy.ops.ed.undo()
    assert world_landmarks(bpy.data.objects["scan.head"]) == pytest.approx(before)


def test_releasing_bad_pins_restores_the_head_and_its_settings(bpy):
    add_person()
    bpy.ops.headfit.register_head()
    head = bpy.context.active_object
    before, settings = world_landmarks(head), results.registration_of(head).settings
    for name, row in ("eye_right_outer", 36), ("eye_left_outer", 45), ("nose_tip", 30):
        bpy.ops.headfit.pin_landmark(name=name, location=before[row])
    bpy.ops.headfit.pin_landmark(name="mouth_left", location=before[12])
    bpy.ops.headfit.pin_landmark(name="mouth_right", location=before[4])
    assert results.registration_of(head).mode == "stylised"
    assert results.registration_of(head).settings == settings
    bpy.ops.headfit.clear_pins()
    assert results.registration_of(head).verdict == "good"
    assert world_landmarks(head) == pytest.approx(before, abs=0.01)


def test_symmetry_pins_the_other_side_too(bpy):
    head = add_exact_head(load_model())[1]
    before = world_landmarks(head)
    bpy.context.scene.headfit.symmetry = True
    bpy.ops.headfit.pin_landmark(name="mouth_left", location=before[CORNER] + (0.005, 0.002, 0))
    assert set(results.registration_of(head).pins) == {"mouth_left", "mouth_right"}
    assert world_landmarks(head)[OTHER, 0] - before[OTHER, 0] == pytest.approx(-0.005, abs=0.002)


def test_every_sided_landmark_has_its_mirror_image():
    model = load_model()
    for group in model.landmark_sets.values():
        points = dict(zip(group.names, group.spots.on(model.mean), strict=True))
        for name, point in points.items():
            other = other_side(name)
            assert np.linalg.norm(points[other] * (-1, 1, 1) - point) < 3, name


def test_own_points_reach_other_heads_and_other_files(bpy):
    model = load_model()
    first, second = (add_exact_head(model, seed)[1] for seed in (0, 1))
    vertex = np.flatnonzero(model.regions["face"])[500]
    landmarks.mark(bpy.context, first, ["mole"], world_vertices(first)[[vertex]])
    assert world_landmarks(second) == pytest.approx(world_vertices(second)[[vertex]], abs=1e-5)
    bpy.ops.headfit.save_set(name="moles")
    bpy.ops.headfit.remove_point()
    with pytest.raises(RuntimeError, match="marked no points"):
        bpy.ops.headfit.landmarks_to_empties()
    bpy.ops.headfit.load_set(name="moles")
    assert landmarks.shown(bpy.context, second).names == ("mole",)
    assert world_landmarks(second) == pytest.approx(world_vertices(second)[[vertex]], abs=1e-5)


def test_own_points_cannot_share_a_name(bpy):
    head = add_exact_head(load_model())[1]
    landmarks.mark(bpy.context, head, ["a", "b"], world_landmarks(head)[30:32])
    bpy.context.scene.headfit.own_points[1].name = "a"
    assert landmarks.shown(bpy.context, head).names == ("a", "a_1")


def test_empties_follow_their_object(bpy):
    scan, head = add_exact_head(load_model())
    bpy.context.scene.headfit.landmark_set = ANTHROPOMETRIC
    scan.scale = (2, 2, 2)
    select(scan)
    bpy.ops.headfit.landmarks_to_empties()
    scan.rotation_euler.z = 1
    tip = world_landmarks(head)[landmarks.shown(bpy.context, head).names.index("prn")]
    assert bpy.data.objects["prn"].matrix_world.translation[:] == pytest.approx(tip, abs=1e-5)


def test_groups_hold_the_nearest_vertex_and_spare_a_shared_mesh(bpy):
    scan, head = add_exact_head(load_model())
    twin = scan.copy()
    select(scan)
    for _ in range(2):
        bpy.ops.headfit.landmarks_to_groups()
    assert len(scan.vertex_groups) == 68 and not twin.vertex_groups
    vertex = np.linalg.norm(world_vertices(scan) - world_landmarks(head)[30], axis=1).argmin()
    assert scan.vertex_groups["landmark.nose_tip"].weight(int(vertex)) == 1


@pytest.mark.parametrize("how", ["hidden", "disabled", "excluded"])
def test_a_hidden_scan_is_used_and_one_that_blender_does_not_evaluate_is_refused(bpy, how):
    scan, head = add_exact_head(load_model())
    if how == "excluded":
        stored = bpy.data.collections.new("stored")
        bpy.context.scene.collection.children.link(stored)
        stored.objects.link(scan)
        bpy.context.scene.collection.objects.unlink(scan)
        bpy.context.view_layer.layer_collection.children["stored"].exclude = True
    else:
        scan.hide_set(True)
        scan.hide_viewport = how == "disabled"
    bpy.context.scene.headfit.symmetry = True
    before = world_landmarks(head)
    with nullcontext() if how == "hidden" else pytest.raises(RuntimeError, match="Enable it"):
        bpy.ops.headfit.pin_landmark(name="mouth_left", location=before[CORNER])
    assert np.abs(world_landmarks(head) - before).max() < 0.005
