from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from headfit.core.analysis.evaluation import evaluate
from headfit.core.analysis.measures import Distances, Measure
from headfit.core.analysis.recognition import Search
from headfit.core.errors import HeadfitError
from headfit.library.models import load_model

STARTER = load_model()
ANGLE = Measure("angle", STARTER)


def on_a_line(places, failed=()):
    line = np.array(list(places.values()), float)[:, None]
    distances = Distances(tuple(places), cdist(line, line), "angle", "radians")
    return evaluate(distances, {name: name[0] for name in [*places, *failed]}, ANGLE)


def test_figures_worked_by_hand():
    # a1 and a2 find each other first. b1 meets a2 and a1 before b2, which finds b1 at once.
    found = on_a_line({"a1": 0, "a2": 1, "b1": 3, "b2": 10})
    assert found.rank1 == 3 / 4
    assert found.mean_average_precision == pytest.approx((1 + 1 + 1 / 3 + 1) / 4)
    assert found.first_match.tolist() == [1, 1, 7, 7]
    assert found.first_non_match.tolist() == [3, 2, 2, 9]
    assert found.error_rates(2.5) == (2 / 4, 2 / 4)
    assert found.equal_error_rate == 0.5


def test_a_failed_scan_is_a_miss_and_is_never_retrieved():
    found = on_a_line({"a1": 0, "a2": 1, "b1": 8, "b2": 9}, failed=["a3"])
    assert found.rank1 == 4 / 5
    assert found.mean_average_precision == pytest.approx((0.5 + 0.5 + 0 + 1 + 1) / 5)
    assert (found.precision[0], found.precision[-1]) == (4 / 5, 2 / 5)
    assert found.error_rates(2.0)[1] == pytest.approx(1 / 5)


def test_a_single_scan_distracts_but_is_no_probe_and_a_tie_is_a_miss():
    assert on_a_line({"a1": 0, "a2": 2, "b1": 4}).rank1 == 1 / 2


@pytest.mark.parametrize("names", [("a1", "b1"), ("a1", "a2")])
def test_useless_labels_are_refused(names):
    with pytest.raises(HeadfitError, match="Check the labels"):
        on_a_line(dict(zip(names, (0, 1), strict=True)))


@pytest.mark.parametrize("name", ["angle", "mahalanobis"])
@pytest.mark.parametrize(
    ("modes", "bias", "people"), [(99, 0, 3), (99, 0, 900), (99, 1.5, 60), (25, 0, 60)]
)
def test_the_threshold_follows_the_model_the_population_and_the_size(name, modes, bias, people):
    model = replace(STARTER, identity=STARTER.identity[:modes])
    measure, rng = Measure(name, model), np.random.default_rng(0)
    enrolled, strangers = (bias + rng.normal(size=(n, len(model.identity))) for n in (people, 300))
    labels = list(map(str, range(people)))
    search = Search(measure, measure.features(enrolled), labels, labels)

    def accepted(probes):
        nearest = [search.nearest(probe, 1)[0].distance for probe in measure.features(probes)]
        return np.mean(np.array(nearest) <= search.threshold)

    assert accepted(strangers) <= 0.01
    assert accepted(enrolled + 0.3 * rng.normal(size=enrolled.shape)) >= 0.97


@pytest.mark.parametrize("seed", range(5))
def test_search_ranks_people_by_their_nearest_head(seed):
    rng, measure = np.random.default_rng(seed), Measure("mahalanobis", STARTER)
    features, probe = rng.normal(size=(60, 8)), rng.normal(size=8)
    people = rng.integers(9, size=60).astype(str)
    gaps = np.linalg.norm(features - probe, axis=1)
    expected = sorted((gaps[people == one].min(), one) for one in set(people))[:4]
    found = Search(measure, features, people, list(range(60))).nearest(probe, 4)
    assert [(m.distance, m.person) for m in found] == [(pytest.approx(d), p) for d, p in expected]
    assert gaps[found[0].head] == gaps.min()
