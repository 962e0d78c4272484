"""The skin mask of a perfect fit, under hair of known extent."""

import numpy as np
import pytest
from harness.targets import target_of

from headfit.core.fitting.occlusion import Occlusion
from headfit.core.geometry.similarity import Similarity
from headfit.core.simulation.props import hair_growth


@pytest.fixture(scope="module")
def share_of_skin(space):
    occlusion, regions = Occlusion(space), space.model.regions

    def shares(scanned, called_skin=1.0):
        mask = occlusion.skin_mask(
            target_of(space.model, scanned),
            Similarity(),
            space.model.mean,
            lambda at: np.full(len(at), called_skin),
        )
        return lambda region, where=True: mask[regions[region] & regions["exposed"] & where].mean()

    return shares


def test_a_bald_head_is_skin_all_over(space, share_of_skin):
    share = share_of_skin(space.model.mean)
    assert min(map(share, ("face", "scalp", "ears", "neck"))) > 0.97


@pytest.mark.parametrize("thickness", [9, 25])
def test_hair_is_not_skin_and_leaves_the_face(space, share_of_skin, thickness):
    share = share_of_skin(space.model.mean + thickness * hair_growth(space.model))
    past_the_hairline = np.linalg.norm(hair_growth(space.model), axis=1) > 0.99
    assert share("scalp", past_the_hairline) < 0.05 and share("face") > 0.97


def test_thin_smooth_hair_is_left_if_the_detector_calls_it_hair(space, share_of_skin):
    share = share_of_skin(space.model.mean + 2 * hair_growth(space.model), called_skin=0.2)
    assert share("scalp", np.linalg.norm(hair_growth(space.model), axis=1) > 0.99) < 0.05
    assert share("face", space.anatomy.hairless) == 1


def test_a_collar_is_not_skin(space, share_of_skin):
    mean = space.model.mean
    lift = np.clip((-95 - mean[:, 1]) / 5, 0, 1) * np.clip(space.anatomy.from_face / 10, 0, 1)
    share = share_of_skin(mean + 9 * lift[:, None] * space.anatomy.normals)
    assert share("neck", (mean[:, 1] < -115) & (space.anatomy.from_face > 20)) < 0.05
    assert share("scalp") > 0.9


def test_a_covered_ear_is_left_out_and_the_other_kept(space, share_of_skin):
    mean = space.model.mean
    left, curtain = mean[:, 0] > 0, mean.copy()
    covered = left & (space.anatomy.from_ears < 15)
    curtain[covered, 0] = mean[:, 0][space.model.regions["ears"]].max() + 12 + mean[covered, 0] / 50
    share = share_of_skin(curtain)
    assert share("ears", left) < 0.05 and share("ears", ~left) > 0.95
