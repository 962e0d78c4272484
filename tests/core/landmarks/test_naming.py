from types import SimpleNamespace

import numpy as np
import pytest

from headfit.core.errors import HeadfitError
from headfit.core.geometry.similarity import Similarity
from headfit.core.landmarks.naming import names_by_position, surface_gaps
from headfit.core.model.landmarks import MULTI_PIE_NAMES
from headfit.core.scan import Scan
from headfit.library.models import load_model

TO_SCAN = Similarity(np.eye(3)[[1, 2, 0]], 0.001, np.array([5.0, 0, 1]))


@pytest.fixture(scope="module")
def face():
    """A fit, and the 68 points as someone might click them: a millimetre or two off."""
    model, rng = load_model(), np.random.default_rng(0)
    vertices = model.shape(rng.normal(size=len(model.identity)))
    clicked = model.spots(MULTI_PIE_NAMES).on(vertices) + rng.normal(0, 1, (68, 3))
    return model, SimpleNamespace(vertices=vertices, to_scan=TO_SCAN), TO_SCAN.apply(clicked)


@pytest.mark.parametrize(
    "rows",
    [
        np.arange(68),
        np.arange(17, 68),
        np.r_[0:17, 36:48, 17:22, 27:36, 22:27, 48:68],
        np.r_[16:-1:-1, 17:68],
        np.array([45, 36, 30, 54, 48]),
    ],
)
def test_unnamed_points_get_their_names(face, rows):
    model, fit, points = face
    names, _ = names_by_position(points[rows], model, fit)
    assert names == tuple(MULTI_PIE_NAMES[row] for row in rows)


def test_without_a_fit_only_the_usual_order_is_recognised(face):
    model, _, points = face
    with_gap = np.where(np.arange(68)[:, None] == 3, np.nan, points)
    assert names_by_position(with_gap, model, None)[0] == MULTI_PIE_NAMES
    with pytest.raises(HeadfitError, match="unknown order"):
        names_by_position(points[np.r_[0:36, 37:42, 36, 42:68]], model, None)


@pytest.mark.parametrize("count", [3, 5, 51, 60, 68])
def test_arbitrary_points_on_the_face_are_refused(face, count):
    model, fit, _ = face
    skin = TO_SCAN.apply(fit.vertices[model.regions["face"]])
    for seed in range(20):
        with pytest.raises(HeadfitError, match="unknown order"):
            names_by_position(np.random.default_rng(seed).permutation(skin)[:count], model, fit)


def test_gaps_are_to_the_surface_not_to_its_vertices():
    plane = Scan(np.array([[-500.0, -500, 0], [500, -500, 0], [0, 500, 0]]), np.array([[0, 1, 2]]))
    on, near, off = surface_gaps(plane, np.array([[0.0, 0, 0], [100, 0, 2], [0, 100, 20]]))
    assert on == pytest.approx(0, abs=1e-9)
    assert near < 1 < off == pytest.approx(10 * near)
