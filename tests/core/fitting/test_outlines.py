import numpy as np
import pytest

from headfit.core.fitting.outlines import along_lids, heights, opening_expression, with_seams_closed
from headfit.core.model.fissures import FISSURES, LIDS, LIPS
from headfit.library.models import load_model


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture
def points(model):
    return model.multi_pie.on(model.mean).astype(float)


def expressed(model, points):
    weights = opening_expression(model, points)
    return model.multi_pie.on(model.shape(np.zeros(len(model.identity)), weights))


def test_open_eyes_and_shut_lips_need_no_expression(model, points):
    assert not opening_expression(model, points).any()


def test_parted_lips_open_the_mouth_as_far(model, points):
    points[LIPS.facing[1], 1] -= 12
    assert heights(expressed(model, points), LIPS).mean() == pytest.approx(
        heights(points, LIPS).mean(), abs=0.1
    )


def test_a_wink_shuts_one_eye(model, points):
    shut, other = LIDS.values()
    points[shut.facing[0]] = points[shut.facing[1]]
    head = expressed(model, points)
    assert abs(heights(head, shut).mean()) < 0.1
    assert heights(head, other) == pytest.approx(heights(points, other), abs=0.1)


def test_crossed_lips_are_uncrossed_and_open_eyes_left_alone(points):
    crossed = points.copy()
    crossed[LIPS.facing[0], 1] -= 3
    closed = with_seams_closed(crossed, points)
    for fissure in FISSURES.values():
        assert heights(closed, fissure) == pytest.approx(heights(points, fissure))


def test_the_lids_of_a_round_eye_lie_on_its_circle(points):
    across = np.linspace(-20, 20, 4)
    for lids in LIDS.values():
        for margin, side in zip(lids.margins, (1, -1), strict=True):
            points[margin] = np.column_stack([across, side * np.sqrt(400 - across**2), 0 * across])
    margins, _ = along_lids(points)
    assert np.linalg.norm(margins, axis=1) == pytest.approx(20)
