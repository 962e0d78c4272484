"""Characters and partial faces, unaided, on seeds that the detector was not trained on."""

from dataclasses import replace

import numpy as np
import pytest

from headfit.core.errors import NoFaceError
from headfit.core.geometry.mesh import lengths
from headfit.core.model.landmarks import EYE_LEFT, EYE_RIGHT, INNER, MOUTH
from headfit.core.scan import Scan
from headfit.core.settings import Settings
from headfit.core.simulation.simulator import Recipe, Simulator, any_pose
from headfit.core.simulation.subjects import Cast
from headfit.core.simulation.trials import UNSEEN, character, partial_face
from headfit.formats.meshes import read_scan
from headfit.library.registrars import load_registrar


@pytest.fixture(scope="module")
def registrar():
    return load_registrar()


@pytest.fixture(scope="module")
def simulator(registrar):
    return Simulator(registrar.model)


@pytest.fixture(scope="module")
def cartoons(registrar):
    cast = Cast(registrar.model)
    trials = [character(cast, UNSEEN + seed, "toon") for seed in range(7)]
    return [(trial, registrar.register(trial.scan)) for trial in trials]


def share_missed(points, truth):
    """The mean error on eyes and mouth, as a share of the distance between the eye corners."""
    misses = lengths(points - truth)[np.r_[EYE_LEFT, EYE_RIGHT, MOUTH]]
    return misses.mean() / lengths(truth[36] - truth[45])


def test_cartoons_get_their_points_and_no_wrong_one_is_good(cartoons):
    errors = np.array([share_missed(fit.landmarks.points, one.points) for one, fit in cartoons])
    assert np.median(errors) < 0.04
    assert all(fit.mode == "stylised" for _, fit in cartoons)
    assert all(
        fit.verdict == "check" for (_, fit), e in zip(cartoons, errors, strict=True) if e > 0.1
    )


def test_a_cartoons_head_has_eyes_of_their_true_size(registrar, cartoons):
    ratios = [
        np.ptp(registrar.model.multi_pie.on(fit.scan_vertices)[eye, :2], axis=0)
        / np.ptp(one.points[eye, :2], axis=0)
        for one, fit in cartoons
        for eye in (EYE_LEFT, EYE_RIGHT)
    ]
    assert np.median(ratios, axis=0) == pytest.approx([1, 1], abs=0.1)


def test_a_cartoon_is_found_in_any_pose_and_unit(registrar, cartoons):
    errors = []
    for seed, (one, _) in enumerate(cartoons):
        pose = any_pose(np.random.default_rng(seed))
        fit = registrar.register(replace(one.scan, points=pose.apply(one.scan.points)))
        errors.append(share_missed(pose.inverse().apply(fit.landmarks.points), one.points))
    assert np.median(errors) < 0.04


def test_ignoring_colour_is_the_same_as_having_none(registrar, simulator):
    scan = simulator.scan(UNSEEN, Recipe(scanner="range", props=())).scan
    noise = np.random.default_rng(0).random((len(scan.points), 3))
    ignored = registrar.register(replace(scan, colour=noise), Settings(ignore_colour=True))
    assert np.array_equal(ignored.vertices, registrar.register(scan).vertices)


@pytest.mark.parametrize("kind", ["hand_over_mouth", "mask", "beard", "ends_at_nose"])
def test_a_hidden_mouth_is_estimated_and_left_shut(registrar, simulator, kind):
    trial = partial_face(simulator, UNSEEN, kind)
    result = registrar.register(trial.scan)
    points = result.landmarks.points
    assert result.verdict == "check" and "mouth" in result.message
    assert result.landmarks.estimated[[51, 62, 66, 57]].all()
    assert abs(points[62, 1] - points[66, 1]) < 1.5
    misses = lengths(points - trial.points)
    assert misses[36:48].mean() < 2.5 and misses[MOUTH].mean() < 8


@pytest.mark.parametrize("kind", ["half_face", "profile", "room"])
def test_a_face_is_found_from_what_shows(registrar, simulator, kind):
    trial = partial_face(simulator, UNSEEN, kind)
    result = registrar.register(trial.scan)
    assert result.verdict == "check"
    assert lengths(result.landmarks.points - trial.points)[INNER].mean() < 3.5


@pytest.mark.parametrize("size", [0.6, 1.0])
def test_a_smaller_second_face_is_reported(registrar, simulator, size):
    recipe = Recipe(scanner="all_round", props=(), posed=False)
    one, other = (simulator.scan(UNSEEN + seed, recipe).scan for seed in (1, 2))
    points = np.vstack([one.points, size * other.points + [320, 0, 0]])
    both = Scan(points, np.vstack([one.triangles, other.triangles + len(one.points)]))
    assert "second_face" in [doubt.code for doubt in registrar.register(both).doubts]


def test_a_face_with_no_features_left_is_not_good(registrar, shared):
    try:
        verdict = registrar.register(read_scan(shared / "data/files/blurred-face.ply")).verdict
    except NoFaceError:
        verdict = "failed"
    assert verdict != "good"
