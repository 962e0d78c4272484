import numpy as np

from headfit.core.model.morphable import LOOSE_PARTS
from headfit.core.model.neutral_head import NeutralHead
from headfit.core.model.regions import find_regions
from headfit.library.models import load_model


def test_the_starters_eyes_teeth_and_tongue_are_found_without_their_names():
    model = load_model()
    found = find_regions(
        NeutralHead(model.mean.astype(float), model.triangles, model.multi_pie, {})
    )
    for part in ("skin", *LOOSE_PARTS):
        assert np.array_equal(found[part], model.regions[part]), part
