"""The starter's ready-made landmark models, and training, on scans that they have not seen."""

from dataclasses import replace

import numpy as np
import pytest

from headfit.core.detection.localiser import localise, nose_tip
from headfit.core.detection.range_map import range_map
from headfit.core.errors import HeadfitError
from headfit.core.geometry.mesh import lengths
from headfit.core.geometry.similarity import Similarity
from headfit.core.model.landmarks import INNER, MULTI_PIE, MULTI_PIE_NAMES, PAPER
from headfit.core.scan.sampling import Sampler
from headfit.core.scan.target import prepare_target
from headfit.core.simulation.scanners import SCANNERS
from headfit.core.simulation.shapes import turn
from headfit.core.simulation.simulator import Recipe, Simulator
from headfit.core.training.labelled import TrainingSet
from headfit.core.training.landmark_models import train_landmark_models
from headfit.library.landmark_models import landmark_models_for
from headfit.library.models import load_model

UNSEEN = 10**6
ROUGHLY = Similarity(turn(3, -3, 2), 1.04, np.array([2.0, -3, 1]))


@pytest.fixture(scope="module")
def simulator():
    return Simulator(load_model())


@pytest.fixture(scope="module")
def models():
    return landmark_models_for(load_model())


def case(simulator, seed, **choices):
    """A scan with its Target in a slightly wrong frame, and the true 68 points in that frame."""
    made = simulator.scan(UNSEEN + seed, Recipe(props=(), **choices))
    target = prepare_target(Sampler(made.scan), made.to_scan @ ROUGHLY)
    return made, target, ROUGHLY.inverse().apply(made.landmarks)


@pytest.fixture(scope="module")
def cases(simulator):
    return [case(simulator, seed, scanner=name) for seed, name in enumerate(4 * [*SCANNERS])]


def test_curvature_finds_the_nose_tip(cases):
    assert max(lengths(nose_tip(range_map(t)) - truth[30]) for _, t, truth in cases) < 8


def test_the_papers_method_halves_the_error_of_its_start(simulator, models, cases):
    localiser, spots = models.localisers[PAPER], simulator.model.landmark_sets[PAPER].spots
    before, after = [], []
    for made, target, _ in cases:
        truth, found = spots.on(made.vertices), localise(localiser, target)[0]
        before.append(lengths(ROUGHLY.apply(localiser.start(range_map(target))) - truth).mean())
        after.append(lengths(made.to_scan.inverse().apply(found) - truth).mean())
    assert np.mean(after) < min(3.2, np.mean(before) / 2)


def test_the_regressor_is_accurate_on_every_scanner(models, cases):
    errors = [lengths(models.regressor.locate(t).points - truth)[INNER] for _, t, truth in cases]
    assert np.mean(errors) < 1.9
    assert np.mean(errors, axis=1).max() < 3.2


@pytest.mark.parametrize(
    ("expression", "upper", "lower"), [("surprise", 62, 66), ("blink", 37, 41)]
)
def test_the_regressor_follows_open_mouths_and_shut_eyes(
    simulator, models, expression, upper, lower
):
    misses = []
    for seed in range(3):
        _, target, truth = case(simulator, seed, scanner="all_round", expression=expression)
        offsets = models.regressor.locate(target).points - truth
        misses.append(abs(offsets[upper, 1] - offsets[lower, 1]))
    assert np.mean(misses) < 3  # of about 20 mm of gape, or 9 mm of blink


def test_a_point_in_a_hole_counts_for_less(simulator, models):
    _, whole, truth = case(simulator, 0, scanner="all_round", expression="neutral")
    kept = whole[lengths(whole.points - truth[48]) > 12]
    holed = replace(whole, **vars(kept))
    points, confidence = localise(models.localisers[MULTI_PIE], holed)
    assert confidence[48] < 0.5 < confidence[54]
    assert lengths(holed.to_scan.inverse().apply(points[48]) - truth[48]) < 7
    weights = models.regressor.locate(holed).weights
    assert weights[48] < 0.3 * weights[54]


def test_confidence_falls_where_the_head_and_the_detections_differ(models, cases):
    detections = models.regressor.locate(cases[1][1])
    head = detections.points.copy()
    head[48] += [-6, 0, 0]
    confidence = detections.confidence(head)
    assert confidence[48] < 0.3 < 0.8 < confidence[54] <= 1
    assert confidence[0] < confidence[30]  # no detection is near the ear


def test_no_surface_in_view_gives_doubtful_points_and_no_error(models, cases):
    _, target, _ = cases[0]
    away = replace(target, points=target.points + np.float32(900))
    assert localise(models.localisers[PAPER], away)[1].max() <= 0.3
    assert np.isfinite(models.regressor.locate(away).points).all()


def test_training_reports_progress_and_beats_the_mean_shape(cases):
    shares = []
    trained = train_landmark_models(load_model(), shares.append, scans=20)
    assert shares == sorted(shares)
    assert shares[0] == 0 < 0.8 < shares[-1] <= 1
    truths = np.array([truth for *_, truth in cases])
    found = np.array([trained.regressor.locate(target).points for _, target, _ in cases])
    guessed = lengths(truths - truths.mean(axis=0))[:, INNER].mean()
    assert lengths(found - truths)[:, INNER].mean() < 0.85 * guessed


def test_labelled_scans_are_matched_by_name_and_mislabelled_ones_left_out(models, cases):
    rows = np.array([36, 39, 42, 45, 30, 48, 54])
    names, labelled = np.array(MULTI_PIE_NAMES)[rows], TrainingSet(models.regressor)
    for number, (made, target, _) in enumerate(cases[:13]):
        order = np.roll(np.arange(7), number)
        points = made.to_scan.apply(made.landmarks[rows[order]])
        labelled.add(str(number), target, list(names[order]), points[:: -1 if number == 4 else 1])
        if number == 5:
            with pytest.raises(HeadfitError, match="at least 10 labelled scans"):
                labelled.learn()
    with pytest.raises(HeadfitError, match="not those of the first scan: chin"):
        labelled.add("odd", target, [*names, "chin"], np.zeros((8, 3)))
    assert list(labelled.drop_mislabelled()) == ["4"]
    localiser = labelled.learn()
    errors = [
        lengths(t.to_scan.inverse().apply(localise(localiser, t)[0]) - truth[rows])
        for _, t, truth in cases[13:]
    ]
    assert np.mean(errors) < 4.5
