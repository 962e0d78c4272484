"""Lips and lids in the fit: when they count as shut, and what holding them together does."""

import numpy as np
import pytest
from harness.targets import state_with, target_of

from headfit.core.fitting.anchors import Anchors
from headfit.core.fitting.seams import Seams
from headfit.core.fitting.solver import step
from headfit.core.model.fissures import FISSURES, LIPS


@pytest.fixture(scope="module")
def seams(space):
    return Seams(space)


def heights(space, state, fissure):
    points = space.model.multi_pie.on(space.vertices(state.coefficients))
    upper, lower = points[FISSURES[fissure].facing, 1]
    return upper - lower


def held(space, seams, state, *, mouth_shut):
    """After a few steps in which only the seams act, and a few spots keep the pose."""
    skull = space.at_vertices(np.flatnonzero(space.model.regions["scalp"])[::50])
    still = Anchors(skull, skull.positions(state.coefficients))
    for _ in range(3):
        groups = [
            seams.correspondences(state, mouth_shut=mouth_shut),
            still.correspondences(state, 1, 1),
        ]
        state = step(space, state, groups, 1e-3, neutral=False)
    return state


@pytest.mark.parametrize(
    ("fitted", "scanned", "shut"),
    [(0, 0, True), (0.08, 0, True), (0.08, 0.15, False), (0.5, 0, False)],
)
def test_the_scan_decides_only_for_lips_that_are_ajar(space, seams, fitted, scanned, shut):
    scan = space.vertices(state_with(space, jawOpen=scanned).coefficients)
    state = state_with(space, jawOpen=fitted)
    assert seams.mouth_is_shut(target_of(space.model, scan), state) == shut


def test_open_lips_and_lids_are_left_alone(space, seams):
    assert not len(seams.correspondences(state_with(space, jawOpen=0.5), mouth_shut=False).spots)


def test_the_residuals_of_a_shut_mouth_are_its_gaps(space, seams):
    state = state_with(space, jawOpen=0.1)
    residuals = seams.correspondences(state, mouth_shut=True).residuals[:3]
    assert residuals == pytest.approx(0.2 - heights(space, state, "mouth"), abs=0.01)


def test_a_shut_mouth_is_closed(space, seams):
    ajar = state_with(space, jawOpen=0.1)
    assert heights(space, ajar, "mouth").min() > 2
    after = heights(space, held(space, seams, ajar, mouth_shut=True), "mouth")
    assert after == pytest.approx(0.2, abs=0.3)


def test_crossed_lids_are_parted_and_the_other_eye_is_left_alone(space, seams):
    crossed = state_with(space, eyeBlinkLeft=1.3)
    assert heights(space, crossed, "eye_left").max() < -1
    after = held(space, seams, crossed, mouth_shut=False)
    assert heights(space, after, "eye_left").min() > 0
    at_rest, now = (
        seams.correspondences(s, mouth_shut=False) for s in (state_with(space), crossed)
    )
    assert len(now.spots) == len(at_rest.spots) + 2


def test_lips_touch_along_their_width_until_the_jaw_opens(space):
    model = space.model
    shut = model.mean[LIPS.touching(model.mean, model.regions)[:, 0], 0]
    gaping = space.vertices(state_with(space, jawOpen=0.6).coefficients)
    apart = model.mean[LIPS.touching(gaping, model.regions)[:, 0], 0]
    assert np.diff(np.unique(shut)).max() < 3 and np.ptp(shut) > 45
    assert np.abs(apart).min(initial=np.inf) > 18
