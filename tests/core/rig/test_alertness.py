import numpy as np
import pytest
from harness.rigging import expression, visible_area
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from headfit.core.rig.alertness import gaze_ahead, lids_opened, squint
from headfit.core.rig.skeleton import skeleton_of

EYES = ("eye_left", "eye_right")


def posed(model, **weights):
    shown = expression(model, **weights)
    return model.shape(np.zeros(len(model.identity)), shown), shown


@settings(max_examples=8)
@given(st.floats(0.2, 0.6), st.booleans())
def test_a_squint_opens_to_the_usual_eye_whether_or_not_the_fit_named_it(model, shut, named):
    head, shown = posed(model, eyeBlinkLeft=shut, eyeBlinkRight=shut)
    offsets = lids_opened(model, head, shown * named)
    assert np.abs(offsets[~model.regions["skin"] | (model.mean[:, 1] < -30)]).max() < 0.01
    for eye in EYES:
        own, usual = (
            visible_area(each, model.triangles, model.regions[eye])
            for each in (head + offsets, model.mean)
        )
        assert own == pytest.approx(usual, rel=0.08)
        alert = head + squint(model, head) * offsets
        assert skeleton_of(model).openness(eye, alert) == pytest.approx(0.88, abs=0.04)


def test_open_eyes_are_no_squint_and_wide_ones_stay_wide(model):
    wide, shown = posed(model, eyeWideLeft=1.0, eyeWideRight=1.0)
    assert squint(model, model.mean) == squint(model, wide) == 0
    before, after = (
        skeleton_of(model).openness("eye_left", each)
        for each in (wide, wide + lids_opened(model, wide, shown))
    )
    assert before > 1.1 and after == pytest.approx(before, abs=0.03)


def test_crossed_eyeballs_turn_ahead_unbent(model):
    head, _ = posed(model, eyeLookInLeft=0.5, eyeLookInRight=0.6)
    ahead = head + gaze_ahead(model, head)
    for ball in (model.regions[eye] for eye in EYES):
        assert np.abs(head - model.mean)[ball].max() > 2
        assert np.abs(ahead - model.mean)[ball].max() < 0.4
        np.testing.assert_allclose(pdist(ahead[ball]), pdist(head[ball]), atol=1e-3)
    assert (ahead == head)[model.regions["skin"]].all()
