import numpy as np
import pytest
from scipy.special import expit

from headfit.core.detection.pictures import features, splat
from headfit.core.detection.views import FACE_CENTRE
from headfit.core.geometry.similarity import Similarity
from headfit.core.simulation.shapes import turn
from headfit.core.training.augmentation import augmented
from headfit.core.training.detector_calibration import logistic_fit, power_fit
from headfit.core.training.detector_examples import Examples
from headfit.core.training.hard_negatives import Ground
from headfit.library.models import load_model


def test_labels_follow_mirrors_turns_and_shifts():
    """A small tilted disc stands for the face."""
    x, y = np.mgrid[-4:4:0.25, -4:4:0.25].reshape(2, -1) + 0.125
    disc = np.column_stack([x + 9, y - 5, 0.6 * x + 0.2 * y])[x**2 + y**2 < 16]
    image = np.rint(127 * features(splat(disc, None, 56, 56))).astype(np.int8)
    one = {"image": image, "centre": [9.0, -5], "up": [0.0, 1, 0], "forward": [-0.6, -0.2, 1]}
    batch = {name: np.array([value] * 24, order="C") for name, value in one.items()}
    batch = augmented("finder", batch, np.random.default_rng(2))
    assert len(np.unique(batch["centre"], axis=0)) == 4
    for image, centre, forward in zip(*map(batch.get, ("image", "centre", "forward")), strict=True):
        covered = image[..., 4] > 0
        assert np.argwhere(covered).mean(axis=0)[::-1] - 27.5 == pytest.approx(centre, abs=0.1)
        slopes = np.median(image[covered, :2], axis=0) / 127
        assert slopes == pytest.approx(-forward[:2] / np.linalg.norm(forward), abs=0.1)


def test_one_seed_gives_the_same_examples_for_all_four_networks():
    examples = Examples(load_model("starter"))
    first, again = (list(examples.of_scene(5)) for _ in range(2))
    assert {network for network, _ in first} == {"finder", "front", "close", "skin"}
    np.testing.assert_equal(first, again)


def test_a_rough_guess_at_the_face_is_no_negative():
    def about_the_face(rotation, scale=1.0):
        return Similarity(rotation, scale, FACE_CENTRE - scale * rotation @ FACE_CENTRE)

    ground = Ground([], None, Similarity())
    assert not ground.is_wrong(about_the_face(turn(30, 20), 1.4))
    assert ground.is_wrong(about_the_face(turn(roll=180)))
    assert ground.is_wrong(about_the_face(np.eye(3), 0.3))
    assert ground.is_wrong(Similarity(translation=np.array([0, -150.0, 0])))


def test_calibration_recovers_known_maps():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 4, (20_000, 1))
    labels = rng.random(len(odds)) < expit(0.5 * odds[:, 0] - 1)
    assert logistic_fit(odds, labels.astype(float)) == pytest.approx((0.5, -1), abs=0.06)
    sigmas = np.exp(rng.uniform(0, 2, 20_000))
    misses = np.abs(rng.normal(0, 1.5 * sigmas**0.8))
    assert power_fit(sigmas, misses) == pytest.approx((1.5, 0.8), abs=0.06)
