from dataclasses import replace

import numpy as np
import pytest

from headfit.core.detection.detector import Detections
from headfit.core.fitting.guidance import guided
from headfit.core.geometry.mesh import lengths
from headfit.library.models import load_model

SEVEN = [36, 39, 42, 45, 30, 48, 54]


@pytest.fixture(scope="module")
def mean():
    model = load_model()
    return model.multi_pie.on(model.mean).astype(float)


@pytest.fixture
def human(mean):
    return Detections(
        points=mean, sigma=np.ones(68), visible=np.ones(68), stylised=0.0, presence=1.0
    )


@pytest.mark.parametrize("bad", range(len(SEVEN)))
def test_one_bad_pin_does_not_overrule_the_detector(mean, human, bad):
    pins = mean[SEVEN]
    pins[bad] += [0, -40, 0]
    assert guided(human, mean, mean[SEVEN], pins) is human


def test_a_pin_on_a_character_takes_its_neighbours_along_and_leaves_the_rest(mean, human):
    character = replace(human, stylised=1.0)
    moved = guided(character, mean, mean[[54]], mean[[54]] + [8, 0, 0])
    moves = lengths(moved.points - mean)
    assert moves[54] == pytest.approx(8, abs=0.3)
    assert moves[64] > 6 and moves[36:48].max() < 0.1


@pytest.mark.parametrize(("stretch", "stylised"), [(1.0, 0.0), (2.2, 1.0)])
def test_pins_alone_place_a_face_that_the_detector_does_not_see(mean, human, stretch, stylised):
    truth = mean * [1, stretch, 1]
    found = guided(replace(human, presence=0.1), mean, mean[SEVEN], truth[SEVEN])
    assert found.stylised == stylised
    assert lengths(found.points - truth)[36:].mean() < 3
