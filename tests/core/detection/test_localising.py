"""The shipped localisers of Guan et al., and training, on scans that they have not seen."""

from dataclasses import replace

import numpy as np
import pytest

from headfit.core.detection.localiser import localise, nose_tip
from headfit.core.detection.range_map import range_map
from headfit.core.errors import HeadfitError
from headfit.core.geometry.mesh import lengths
from headfit.core.geometry.similarity import Similarity
from headfit.core.model.landmarks import EYE_LEFT, INNER, MULTI_PIE, MULTI_PIE_NAMES, PAPER
from headfit.core.scan.sampling import Sampler
from headfit.core.scan.target import prepare_target
from headfit.core.simulation.scanners import SCANNERS
from headfit.core.simulation.shapes import turn
from headfit.core.simulation.simulator import Recipe, Simulator
from headfit.core.training.labelled import TrainingSet
from headfit.core.training.localisers import train_localisers
from headfit.formats.localisers_file import read_localisers, write_localisers
from headfit.library.models import load_model

UNSEEN = 10**6
ROUGHLY = Similarity(turn(3, -3, 2), 1.04, np.array([2.0, -3, 1]))


@pytest.fixture(scope="module")
def simulator():
    return Simulator(load_model())


@pytest.fixture(scope="module")
def localisers():
    return read_localisers()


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


def test_the_papers_method_halves_the_error_of_its_start(simulator, localisers, cases):
    localiser, spots = localisers[PAPER], simulator.model.landmark_sets[PAPER].spots
    before, after = [], []
    for made, target, _ in cases:
        truth, found = spots.on(made.vertices), localise(localiser, target)[0]
        before.append(lengths(ROUGHLY.apply(localiser.start(range_map(target))) - truth).mean())
        after.append(lengths(made.to_scan.inverse().apply(found) - truth).mean())
    assert np.mean(after) < min(3.2, np.mean(before) / 2)


def test_a_point_in_a_hole_counts_for_less(simulator, localisers):
    _, whole, truth = case(simulator, 0, scanner="all_round", expression="neutral")
    kept = whole[lengths(whole.points - truth[48]) > 12]
    holed = replace(whole, **vars(kept))
    points, confidence = localise(localisers[MULTI_PIE], holed)
    assert confidence[48] < 0.5 < confidence[54]
    assert lengths(holed.to_scan.inverse().apply(points[48]) - truth[48]) < 7


def test_no_surface_in_view_gives_doubtful_points_and_no_error(localisers, cases):
    _, target, _ = cases[0]
    away = replace(target, points=target.points + np.float32(900))
    assert localise(localisers[PAPER], away)[1].max() <= 0.3


def test_training_reports_progress_and_beats_the_start_after_a_round_trip(cases, tmp_path):
    shares = []
    write_localisers(tmp_path / "new.npz", train_localisers(load_model(), shares.append, scans=20))
    assert shares == sorted(shares)
    assert shares[0] == 0 < 0.8 < shares[-1] <= 1
    trained = read_localisers(tmp_path / "new.npz")[MULTI_PIE]
    found, started = (
        np.mean([lengths(find(target) - truth)[INNER] for _, target, truth in cases])
        for find in (
            lambda target: target.to_scan.inverse().apply(localise(trained, target)[0]),
            lambda target: trained.start(range_map(target)),
        )
    )
    assert found < 0.85 * started


def test_the_first_releases_landmark_models_still_open(stored, cases):
    (path,) = (stored / "home" / "landmarks").iterdir()
    _, target, truth = cases[1]
    points = localise(read_localisers(path)[MULTI_PIE], target)[0]
    assert lengths(target.to_scan.inverse().apply(points) - truth)[EYE_LEFT].mean() < 3.2


def test_labelled_scans_are_matched_by_name_and_mislabelled_ones_left_out(cases):
    rows = np.array([36, 39, 42, 45, 30, 48, 54])
    names, labelled = np.array(MULTI_PIE_NAMES)[rows], TrainingSet()
    for number, (made, target, truth) in enumerate(cases[:13]):
        order = np.roll(np.arange(7), number)
        points = made.to_scan.apply(made.landmarks[rows[order]])
        labelled.add(
            str(number), target, truth, list(names[order]), points[:: -1 if number == 4 else 1]
        )
        if number == 5:
            with pytest.raises(HeadfitError, match="at least 10 labelled scans"):
                labelled.learn()
    with pytest.raises(HeadfitError, match="not those of the first scan: chin"):
        labelled.add("odd", target, truth, [*names, "chin"], np.zeros((8, 3)))
    assert list(labelled.drop_mislabelled()) == ["4"]
    localiser = labelled.learn()
    errors = [
        lengths(t.to_scan.inverse().apply(localise(localiser, t)[0]) - truth[rows])
        for _, t, truth in cases[13:]
    ]
    assert np.mean(errors) < 4.5
