from dataclasses import replace

import numpy as np
import pytest
import trimesh
from harness.frames import acted, rest, scan_of, slide
from harness.registrations import pose

import headfit
from headfit.core.geometry.mesh import vertex_normals
from headfit.core.history import History
from headfit.formats.registration_file import read_registration, registration_to_bytes

MODEL = headfit.load_model()
JAW = MODEL.expression_names.index("jawOpen")


def bump(centre, width):
    return np.exp(-((MODEL.mean - centre) ** 2).sum(axis=1) / width**2) * MODEL.regions["skin"]


def cheek():
    marks = MODEL.multi_pie.on(MODEL.mean)
    face = MODEL.mean[MODEL.regions["face"]]
    return face[np.linalg.norm(face - marks[[13, 35, 46]].mean(axis=0), axis=1).argmin()]


def test_vertices_keep_their_skin_in_another_pose_unit_and_expression():
    place, true = pose(1, 0.001), acted(jaw=0.5)
    head = headfit.register_scan(scan_of(place.apply(true)), baseline=rest())
    assert slide(place.inverse().apply(head.scan_vertices), true) < 0.4
    assert head.expression[JAW] == pytest.approx(0.5, abs=0.1)
    np.testing.assert_array_equal(head.identity, rest().identity)


def test_a_swelling_is_followed_and_is_still_the_same_person():
    normals, swelling = vertex_normals(acted(), MODEL.triangles), 9 * bump(cheek(), 18)
    true = acted() + swelling[:, None] * normals
    head = headfit.register_scan(scan_of(true), baseline=rest())
    heights = ((head.scan_vertices - acted()) * normals).sum(axis=1)
    assert np.abs(heights - swelling)[swelling > 6].mean() < 1
    assert "other_person" not in [doubt.code for doubt in head.doubts]


def test_colour_shows_a_slide_that_shape_cannot():
    """The paint moves over a surface that stays as it is."""

    def painted(shift):
        x, y, _ = (acted() - shift).T
        return scan_of(acted(), np.tile(0.5 + 0.15 * (np.sin(x / 3) + np.sin(y / 3))[:, None], 3))

    first = headfit.register_scan(painted(0), baseline=rest())
    first = read_registration(registration_to_bytes(first))
    where = bump(cheek(), 25) + bump(cheek() * [-1, 1, 1], 25)
    later = painted(1.5 * where[:, None] * [0, 1, 0])

    def rise(baseline):
        head = headfit.register_scan(later, baseline=baseline)
        return (head.scan_vertices - first.scan_vertices)[where > 0.7, 1].mean()

    assert rise(first) == pytest.approx(1.5 * where[where > 0.7].mean(), abs=0.5)
    assert abs(rise(replace(first, brightness=None))) < 0.3


def test_a_pin_and_a_neutral_setting_are_honoured():
    pin = MODEL.multi_pie.on(acted())[19] + [2, 0, 0]
    head = headfit.register_scan(
        scan_of(acted(jaw=0.1)),
        settings=headfit.Settings(expression="neutral"),
        landmarks={rest().landmarks.names[19]: pin},
        baseline=rest(),
    )
    assert np.linalg.norm(head.landmarks.points[19] - pin) < 0.3
    assert not head.expression.any()


def test_another_person_is_doubted_and_starts_no_frame():
    head = headfit.register_scan(scan_of(acted(seed=1)), baseline=rest())
    assert "other_person" in [doubt.code for doubt in head.doubts]
    assert History().then(rest()).then(head).recent == (rest(),)


def test_a_baseline_of_another_model_or_of_no_scan_is_refused():
    with pytest.raises(headfit.HeadfitError, match="another model"):
        headfit.register_scan(scan_of(acted()), baseline=replace(rest(), model_hash="other"))
    unscanned = replace(rest(), measured=np.zeros_like(rest().measured))
    with pytest.raises(headfit.HeadfitError, match="no scan"):
        next(headfit.register_sequence([scan_of(acted())], baseline=unscanned))


def test_a_sequence_is_followed_over_a_bad_frame_and_a_jump():
    box = trimesh.creation.box((200, 200, 200))
    truths = [acted(), acted(0.1, 3), acted(0.7, 8), pose(2).apply(acted(0.2))]
    frames = list(map(scan_of, truths))
    frames.insert(2, headfit.Scan(box.vertices, box.faces))
    with pytest.warns(headfit.HeadfitWarning, match="Frame 2"):
        heads = list(headfit.register_sequence(frames, baseline=rest()))
    assert heads.pop(2) is None
    for head, true in zip(heads, truths, strict=True):
        assert slide(head.scan_vertices, true) < 0.4
        assert head.to_scan.scale == pytest.approx(heads[0].to_scan.scale, rel=1e-9)
