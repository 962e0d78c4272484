"""The whole chain on seeded simulated scans. The bounds guard the accuracy in docs/figures.md."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from headfit.core.analysis.anthropometry import LENGTHS, measure_head
from headfit.core.detection.detector import Detector
from headfit.core.doubts import Doubt
from headfit.core.errors import HeadfitError, NoFaceError
from headfit.core.fitting.folds import Folds
from headfit.core.geometry.closest import ClosestPoints
from headfit.core.geometry.mesh import lengths, vertex_normals
from headfit.core.model.landmarks import INNER, MULTI_PIE_NAMES
from headfit.core.refitting import Refitter
from headfit.core.scan import Scan
from headfit.core.settings import Settings
from headfit.core.simulation.non_faces import NON_FACES, non_face
from headfit.core.simulation.simulator import Recipe, Simulator, any_pose
from headfit.library.registrars import load_registrar


@pytest.fixture(scope="module")
def registrar():
    return load_registrar()


@cache
def simulated(seed=0, **choices):
    plain = {
        "scanner": "all_round",
        "expression": "neutral",
        "props": (),
        "hair": 12,
        "posed": False,
    }
    return Simulator(load_registrar().model).scan(seed, Recipe(**plain | choices))


@pytest.fixture(scope="module")
def plain(registrar):
    return registrar.register(simulated().scan)


def landmark_error(result, truth):
    return lengths(truth.to_scan.inverse().apply(result.landmarks.points) - truth.landmarks)[
        INNER
    ].mean()


def surface_error(model, result, truth, region="face"):
    head = truth.to_scan.inverse().apply(result.scan_vertices)
    return (
        ClosestPoints(head, model.triangles)
        .query(truth.vertices[model.regions[region]][::5])[2]
        .mean()
    )


def opening(points, upper, lower):
    return lengths(points[upper] - points[lower]).mean()


@pytest.mark.parametrize(
    ("seed", "scanner", "expression"),
    [
        (1, "range", "neutral"),
        (2, "all_round", "laugh"),
        (3, "coarse", "smile"),
        (4, "cloud", "surprise"),
        (5, "all_round", "blink"),
    ],
)
def test_accuracy_in_any_pose_and_unit(registrar, seed, scanner, expression):
    truth = simulated(seed, scanner=scanner, expression=expression, posed=True)
    result = registrar.register(truth.scan)
    points = truth.to_scan.inverse().apply(result.landmarks.points)
    assert result.verdict == "good"
    assert landmark_error(result, truth) < 1.7
    assert surface_error(registrar.model, result, truth) < 0.45
    assert not len(Folds(registrar.model).find(result.vertices))
    for upper, lower in (([62], [66]), ([37, 44], [41, 46])):
        assert opening(points, upper, lower) == pytest.approx(
            opening(truth.landmarks, upper, lower), abs=2.5
        )


def test_the_same_input_gives_the_same_output(registrar, plain):
    assert np.array_equal(registrar.register(simulated().scan).vertices, plain.vertices)


def test_pose_unit_order_and_winding_do_not_matter(registrar, plain):
    scan, rng = simulated().scan, np.random.default_rng(1)
    pose, order = any_pose(rng), rng.permutation(len(scan.points))
    pose = replace(pose, translation=pose.translation + 1e6)
    triangles = rng.permuted(rng.permutation(np.argsort(order)[scan.triangles]), axis=1)
    moved = registrar.register(Scan(pose.apply(scan.points[order]), triangles))
    assert (
        lengths(pose.inverse().apply(moved.landmarks.points) - plain.landmarks.points)[INNER].mean()
        < 0.5
    )


def test_the_stages_singly_give_the_same_head(registrar, plain):
    staged = registrar.refine(simulated().scan, registrar.register(simulated().scan, rounds=()))
    assert lengths(staged.scan_vertices - plain.scan_vertices).mean() < 0.02
    shape = registrar.model.shape(plain.identity, plain.expression)
    assert np.allclose(shape + plain.deformation, plain.vertices, atol=1e-3)


@pytest.mark.parametrize(("kind", "seed"), [*((kind, 0) for kind in NON_FACES), ("blob", 30_000)])
def test_what_is_not_a_face_gets_no_head(registrar, kind, seed):
    with pytest.raises(NoFaceError, match="No face found"):
        registrar.register(non_face(kind, seed))


@pytest.mark.parametrize(
    "points", [np.zeros((500, 3)), np.eye(3), np.outer(np.arange(500.0), [1, 2, 3])]
)
@pytest.mark.parametrize("triangles", [np.empty((0, 3), int), np.tile([0, 1, 2], (40, 1))])
def test_degenerate_input_is_refused(registrar, points, triangles):
    with pytest.raises(NoFaceError):
        registrar.register(Scan(points, triangles))


def test_a_depth_cameras_invalid_pixels_do_not_hide_the_face(registrar):
    truth = simulated(scanner="cloud")
    result = registrar.register(Scan(np.vstack([truth.scan.points, np.zeros((300_000, 3))])))
    assert landmark_error(result, truth) < 1.7


def test_two_faces_are_not_called_good_even_after_a_refit(registrar):
    scan = simulated().scan
    points = np.vstack([scan.points, scan.points + np.array([300, 0, 0])])
    both = Scan(points, np.vstack([scan.triangles, scan.triangles + len(scan.points)]))
    result = registrar.register(both)
    assert (result.verdict, result.doubts) == ("check", (Doubt("second_face"),))
    assert "more than one face" in result.message

    noted = replace(result, notes=("The unnamed points were read as the set multipie68.",))
    pin = {"chin": result.landmarks.points[8]}
    for again in registrar.refine(both, noted), Refitter(registrar, both, noted).finish(pin):
        assert (again.doubts, again.notes) == (result.doubts, noted.notes)


def test_an_ignored_mouth_is_filled_in_and_said_to_be(registrar):
    truth = simulated()
    ignored = lengths(truth.scan.points - truth.landmarks[62]) < 30
    result = registrar.register(replace(truth.scan, ignored=ignored))
    assert result.verdict == "check"
    assert "mouth" in result.message
    assert result.landmarks.estimated[62] and not result.landmarks.estimated[30]
    assert not result.measured[registrar.model.regions["lip_upper"]].any()
    assert (
        result.measured[registrar.model.regions["nose"] & registrar.model.regions["exposed"]].mean()
        > 0.6
    )


def test_hair_pulls_the_scalp_only_on_request_and_a_bald_one_is_followed(registrar, plain):
    model = registrar.model
    normals = vertex_normals(simulated().vertices, model.triangles)
    hairy = registrar.register(simulated().scan, Settings(follow_hair=True))
    kept, followed = (
        np.sum((result.scan_vertices - simulated().vertices) * normals, axis=1)[
            model.regions["scalp"]
        ].mean()
        for result in (plain, hairy)
    )
    assert abs(kept) < 4 < followed - kept
    bald = simulated(hair=0)
    assert surface_error(model, registrar.register(bald.scan), bald, "scalp") < 0.5


def test_more_detail_follows_the_scan_more_closely(registrar, plain):
    smooth, fine = (
        registrar.refine(simulated().scan, plain, Settings(detail=level)) for level in (0, 1)
    )
    assert fine.surface_error < plain.surface_error < smooth.surface_error


def test_neutral_holds_the_expression_at_zero(registrar):
    assert not registrar.register(simulated().scan, Settings(expression="neutral")).expression.any()


def test_three_landmarks_stand_in_for_the_search(registrar, monkeypatch):
    monkeypatch.setattr(Detector, "find", lambda *_: [])
    truth = simulated(posed=True)
    pins = {MULTI_PIE_NAMES[i]: truth.to_scan.apply(truth.landmarks[i]) for i in (36, 45, 8)}
    assert landmark_error(registrar.register(truth.scan, pins=pins), truth) < 1.5


def test_pins_that_fix_no_pose_still_hold(registrar):
    truth = simulated()
    pins = {MULTI_PIE_NAMES[i]: truth.landmarks[i] for i in (27, 28, 29)}
    result = registrar.register(truth.scan, pins=pins)
    assert landmark_error(result, truth) < 1.5
    assert np.array_equal(result.landmarks.points[27:30], truth.landmarks[27:30])


def test_a_refit_takes_the_head_and_the_neighbours_to_a_moved_pin(registrar, plain):
    wanted = plain.landmarks.points[54] + [4, 1, -2]
    result = Refitter(registrar, simulated().scan, plain).preview({"mouth_left": wanted})
    moves = lengths(result.landmarks.points - plain.landmarks.points)
    assert lengths(registrar.model.spots(("mouth_left",)).on(result.scan_vertices) - wanted) < 0.3
    assert moves[64] > 2 > 4 * moves[36]


def test_a_pin_on_the_wrong_feature_is_not_called_good(registrar):
    truth = simulated()
    assert registrar.register(truth.scan, pins={"nose_tip": truth.landmarks[8]}).verdict == "check"


def with_bad_pins(truth, count):
    pins = {MULTI_PIE_NAMES[i]: truth.landmarks[i] for i in (36, 45, 30)}
    bad = [("mouth_left", truth.landmarks[12]), ("mouth_right", truth.landmarks[4])]
    return pins | dict(bad[:count])


@pytest.mark.parametrize("by_dragging", [False, True])
@pytest.mark.parametrize(("count", "mode"), [(1, "human"), (2, "stylised")])
def test_bad_pins_change_no_setting_and_releasing_them_repairs_the_fit(
    registrar, by_dragging, count, mode
):
    truth, settings = simulated(2, expression="laugh"), Settings(detail=0.6)
    first, pins = registrar.register(truth.scan, settings), with_bad_pins(truth, count)
    if by_dragging:
        spoilt = Refitter(registrar, truth.scan, first).finish(pins)
    else:
        spoilt = registrar.register(truth.scan, settings, pins)
    assert (spoilt.mode, spoilt.verdict, spoilt.settings) == (mode, "check", settings)

    released = Refitter(registrar, truth.scan, spoilt).finish({})
    assert (released.mode, released.verdict, released.settings) == ("human", "good", settings)
    assert lengths(released.landmarks.points - first.landmarks.points)[INNER].max() < 1


def test_a_released_pin_leaves_no_dent(registrar, plain):
    scan = simulated().scan
    dented = Refitter(registrar, scan, plain).finish({"nose_tip": simulated().landmarks[51]})
    released = Refitter(registrar, scan, dented).finish({})
    assert lengths(dented.landmarks.points - plain.landmarks.points).max() > 15
    assert lengths(released.landmarks.points - plain.landmarks.points)[INNER].max() < 1


def test_a_point_is_estimated_alike_in_files_and_in_measurements(registrar):
    truth, model = simulated(1, scanner="range"), registrar.model
    ignored = lengths(truth.scan.points - truth.landmarks[54]) < 8
    scan = replace(truth.scan, ignored=ignored)
    result = registrar.register(scan)
    found = registrar.landmarks(scan, result, model.landmark_sets["anthropometric"])
    estimated = dict(zip(found.names, found.estimated, strict=True))
    assert estimated["ch_left"] and result.landmarks.estimated[54]
    assert not estimated["ch_right"] and not result.landmarks.estimated[48]
    measured = measure_head("head", result, model)
    for name, ends in LENGTHS.items():
        if ratio := measured.get(name, "ratio"):
            assert ratio.estimated == any(estimated[end] for end in ends)


def test_another_models_result_is_refused(registrar, plain):
    with pytest.raises(HeadfitError, match="another model"):
        registrar.refine(simulated().scan, replace(plain, model_hash="other"))


@pytest.mark.parametrize("seed", [5, 9, 11])
def test_a_wide_laugh_is_recognised_as_a_whole_face(registrar, seed):
    recipe = Recipe(scanner="range", expression="laugh", props=(), spread=1.4)
    assert not registrar.find(Simulator(registrar.model).scan(seed, recipe).scan).doubts
