import numpy as np
import pytest
from scipy.spatial import cKDTree

from headfit.core.fitting.contacts import Contacts
from headfit.core.fitting.folds import Folds
from headfit.core.geometry.mesh import lengths
from headfit.core.geometry.raster import Window, rasterise
from headfit.core.model.fissures import LIPS
from headfit.core.rig.openings import rim_points


def showing(model, head, *regions):
    """The places (n, 2), a third of a millimetre apart, where the regions show from the front."""
    window = Window.square(np.array([0, -35]), 130, 390)
    hits = rasterise(head, model.triangles, window).hits
    owners = model.triangles[hits.triangles, 0]
    shown = np.any([model.regions[region][owners] for region in regions], axis=0)
    return window.points(hits.pixels, hits.depth)[shown, :2]


def beyond(places, allowed):
    """How many square millimetres of `places` lie over half a millimetre from `allowed`."""
    return np.count_nonzero(cKDTree(allowed).query(places)[0] > 0.5) / 9


def pushed(model, region, forwards):
    return model.mean + model.regions[region][:, None] * np.float32([0, 0, forwards])


def test_a_fold_is_smoothed_out_and_the_rest_stays(space):
    model, folds = space.model, Folds(space.model)
    from_cheek = lengths(model.mean - model.mean[lengths(model.mean - [45, -35, 75]).argmin()])
    head = model.mean + (from_cheek < 3)[:, None] * np.float32([0, 6, 0.3])
    assert len(folds.find(head)) and not len(folds.find(model.mean))
    mended = folds.smooth_out(head)
    assert not len(folds.find(mended))
    assert lengths(mended - head)[from_cheek > 30].max() < 1e-4


@pytest.mark.parametrize("row", ["teeth_upper", "teeth_lower"])
@pytest.mark.parametrize("forwards", [10, 12])
def test_no_tooth_is_left_through_the_lips(space, row, forwards):
    model, contacts = space.model, Contacts(space)
    head = pushed(model, row, forwards)
    mended = contacts.resolve(head)
    seam = rim_points(model.multi_pie.on(model.mean)[LIPS.margins])[:, :2]
    through, left = (
        np.count_nonzero(cKDTree(seam).query(showing(model, shape, row))[0] > 1.5)
        for shape in (head, mended)
    )
    assert through > 100 and left == 0
    skin = model.regions["skin"]
    assert np.array_equal(mended[skin], contacts.resolve(model.mean)[skin])


@pytest.mark.parametrize("forwards", [2.5, 3, 4])
def test_no_eyeball_is_left_through_its_lids(space, forwards):
    model = space.model
    head = pushed(model, "eye_left", forwards)
    mended = Contacts(space).resolve(head)
    opening = showing(model, model.mean, "eye_left")
    assert beyond(showing(model, head, "eye_left"), opening) > 15
    assert beyond(showing(model, mended, "eye_left"), opening) < 1
    assert len(showing(model, mended, "eye_left")) > 0.98 * len(opening)
    lids = model.regions["lid_upper_left"] | model.regions["lid_lower_left"]
    at_rest = Contacts(space).resolve(model.mean)
    assert lengths(mended - at_rest)[lids].mean() < 0.05  # the eyeball gives way, not the skin
