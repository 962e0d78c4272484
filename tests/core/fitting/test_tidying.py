import numpy as np
import pytest

from headfit.core.fitting.contacts import Contacts
from headfit.core.fitting.folds import Folds
from headfit.core.fitting.space import ShapeSpace
from headfit.core.geometry.mesh import lengths
from headfit.core.geometry.raster import Window, rasterise
from headfit.library.models import load_model


@pytest.fixture(scope="module")
def space():
    return ShapeSpace(load_model())


def pixels_showing(model, head, region):
    seen = rasterise(
        head, model.triangles, Window.square(np.array([0, -30]), 130, 260)
    ).triangle_ids
    return np.count_nonzero(model.regions[region][model.triangles[seen[seen >= 0], 0]])


def test_a_fold_is_smoothed_out_and_the_rest_stays(space):
    model, folds = space.model, Folds(space.model)
    from_cheek = lengths(model.mean - model.mean[lengths(model.mean - [45, -35, 75]).argmin()])
    head = model.mean + (from_cheek < 3)[:, None] * np.float32([0, 6, 0.3])
    assert len(folds.find(head)) and not len(folds.find(model.mean))
    mended = folds.smooth_out(head)
    assert not len(folds.find(mended))
    assert lengths(mended - head)[from_cheek > 30].max() < 1e-4


def test_teeth_that_poke_through_the_lips_go_back_in(space):
    model = space.model
    head = model.mean.copy()
    while pixels_showing(model, head, "teeth_upper") < 100:
        head[model.regions["teeth_upper"], 2] += 0.5
    mended = Contacts(space).resolve(head)
    assert pixels_showing(model, mended, "teeth_upper") < 0.3 * pixels_showing(
        model, head, "teeth_upper"
    )


def test_an_eyeball_that_bulges_through_its_lids_is_covered_again(space):
    model = space.model
    head = model.mean + model.regions["eye_left"][:, None] * np.float32([0, 0, 2.5])
    usual, bulging, mended = (
        pixels_showing(model, shape, "eye_left")
        for shape in (model.mean, head, Contacts(space).resolve(head))
    )
    assert mended - usual < 0.5 * (bulging - usual)
