from dataclasses import replace

import numpy as np
import pytest
from harness.registrations import exact_head
from harness.rigging import expression, face_error, landmark, visible_area
from scipy.spatial.distance import pdist

from headfit.core.model.arkit import ARKIT_NAMES
from headfit.core.rig.expressions import adapt_expressions, neutral_vertices
from headfit.core.rig.skeleton import skeleton_of


def person(model, seed, spread=1.2):
    return spread * np.random.default_rng(seed).normal(size=len(model.identity))


def gaps(model, feature, vertices):
    opening = skeleton_of(model).openings[feature]
    return opening.gaps(vertices[opening.vertices])


@pytest.fixture(scope="module", params=range(4))
def rigged(request, model):
    rest = model.shape(person(model, request.param))
    return rest, adapt_expressions(model, rest)


def test_the_keys_are_arkits(rigged):
    _, keys = rigged
    assert sorted(keys.names) == sorted(ARKIT_NAMES)
    assert (np.abs(keys.offsets).max(axis=(1, 2)) > 0.3).all()


@pytest.mark.parametrize(("side", "other"), [("left", "right"), ("right", "left")])
def test_a_blink_hides_that_eye_only(model, rigged, side, other):
    rest, keys = rigged
    blink = keys.applied(f"eyeBlink{side.title()}", rest)
    shut, still_open = model.regions[f"eye_{side}"], model.regions[f"eye_{other}"]
    before = visible_area(rest, model.triangles, shut)
    assert before > 50
    assert visible_area(blink, model.triangles, shut) < 0.02 * before
    assert visible_area(blink, model.triangles, still_open) == pytest.approx(
        visible_area(rest, model.triangles, still_open), rel=0.03
    )


def test_a_blink_closes_eyes_that_the_models_own_blink_leaves_open(model):
    rest = model.shape(person(model, 0, 0), expression(model, eyeWideLeft=1.0, eyeBlinkLeft=-0.3))
    eye = model.regions["eye_left"]
    plain = rest + model.expression[model.expression_names.index("eyeBlinkLeft")]
    adapted = adapt_expressions(model, rest).applied("eyeBlinkLeft", rest)
    assert visible_area(plain, model.triangles, eye) > 20
    assert visible_area(adapted, model.triangles, eye) < 4


@pytest.mark.parametrize("look", ["Down", "Up", "In", "Out"])
def test_a_blink_shuts_the_eye_wherever_it_looks(model, rigged, look):
    rest, keys = rigged
    blink = keys.applied("eyeBlinkLeft", rest)
    both, eye = keys.applied(f"eyeLook{look}Left", blink), model.regions["eye_left"]
    assert visible_area(both, model.triangles, eye) < 0.05 * visible_area(
        rest, model.triangles, eye
    )
    overlaps, alone = (-gaps(model, "eye_left", each) for each in (both, blink))
    assert overlaps[np.isfinite(overlaps)][1:-1].max() < 1  # between the corners
    assert np.nanmax(overlaps) < np.nanmax(alone) + 0.25


def test_eyeballs_turn_in_a_model_whose_looks_move_only_the_lids(model):
    eyes = model.regions["eye_left"] | model.regions["eye_right"]
    stiff = replace(model, expression=model.expression * ~eyes[:, None])
    ours, theirs = (adapt_expressions(each, model.mean) for each in (stiff, model))
    for name in (name for name in ours.names if name.startswith("eyeLook")):
        turned, wanted = (keys.applied(name, model.mean)[eyes] for keys in (ours, theirs))
        assert np.abs(wanted - model.mean[eyes]).max() > 4
        np.testing.assert_allclose(turned, wanted, atol=0.3)


def test_strength_scales_a_smile_but_not_a_blink(model):
    weak, full = (adapt_expressions(model, model.mean, strength=each) for each in (0.5, 1))
    for name, share in ("mouthSmileLeft", 0.5), ("eyeBlinkLeft", 1), ("eyeLookInLeft", 1):
        sizes = [
            np.linalg.norm(keys.applied(name, model.mean) - model.mean) for keys in (weak, full)
        ]
        assert sizes[0] / sizes[1] == pytest.approx(share, abs=0.03)


def test_shut_eyes_do_not_shut_twice(model):
    shown = expression(model, eyeBlinkLeft=1.0)
    rest = model.shape(person(model, 1), shown)
    blink = adapt_expressions(model, rest, shown).applied("eyeBlinkLeft", rest)
    assert np.abs(blink - rest)[model.regions["exposed"]].max() < 1


def test_a_smile_goes_on_from_a_smile_and_no_key_is_dead(model):
    shown = expression(model, mouthSmileLeft=1.0, browDownLeft=1.0)
    plain = adapt_expressions(model, model.mean)
    keys = adapt_expressions(model, model.shape(person(model, 0, 0), shown), shown)
    shares = np.abs(keys.offsets).max(axis=(1, 2)) / np.abs(plain.offsets).max(axis=(1, 2))
    assert 0.2 < shares[keys.names.index("mouthSmileLeft")] < 0.45
    assert shares[keys.names.index("browDownLeft")] > 0.8


def test_the_jaw_takes_the_lower_teeth_and_tongue_unbent(model, rigged):
    rest, keys = rigged
    opened, regions = keys.applied("jawOpen", rest), model.regions
    drop = rest[:, 1] - opened[:, 1]
    chin = (landmark(model, "chin", rest) - landmark(model, "chin", opened))[1]
    assert chin > 15
    assert 0.7 * chin < drop[regions["teeth_lower"]].max() < 1.4 * chin
    assert drop[regions["tongue"]].max() > 0.5 * chin
    assert np.abs(drop[regions["teeth_upper"]]).max() < 0.5
    teeth = np.flatnonzero(regions["teeth_lower"])[::20]
    np.testing.assert_allclose(pdist(opened[teeth]), pdist(rest[teeth]), atol=0.01)


@pytest.mark.parametrize(("row", "hidden_by"), [("teeth_upper", 4), ("teeth_lower", -4)])
def test_an_open_jaw_shows_teeth_that_long_lips_would_hide(model, row, hidden_by):
    teeth = model.regions[row]
    rest = model.mean + np.outer(teeth, (0, hidden_by, 0)).astype(np.float32)
    front = teeth & (np.abs(rest[:, 0]) < 9)
    plain = rest + model.expression[model.expression_names.index("jawOpen")]
    keys = adapt_expressions(model, rest)
    opened = keys.applied("jawOpen", rest)
    assert visible_area(plain, model.triangles, front) < 15
    assert visible_area(opened, model.triangles, front) > 30
    assert np.nanmedian(gaps(model, "mouth", keys.applied("mouthClose", opened))) < 0.3


def test_nothing_moves_at_the_foot_of_the_neck(model, rigged):
    _, keys = rigged
    low = model.mean[:, 1] < model.mean[:, 1].min() + 9
    assert low.any()
    assert not low[keys.vertices].any()


def test_shut_lips_do_not_cross(model, rigged):
    rest, keys = rigged
    allowed = min(np.nanmin(gaps(model, "mouth", rest)), 0) - 0.6
    for name in ("mouthDimpleLeft", "mouthFrownRight", "mouthStretchLeft", "jawLeft", "jawForward"):
        assert np.nanmin(gaps(model, "mouth", keys.applied(name, rest))) > allowed, name


def test_mouth_close_shuts_the_lips_over_an_open_jaw(model, rigged):
    rest, keys = rigged
    both = keys.applied("mouthClose", keys.applied("jawOpen", rest))
    assert np.nanmedian(gaps(model, "mouth", both)) < 0.3


def test_a_wider_face_smiles_wider(model):
    def sideways(rest):
        smile = adapt_expressions(model, rest).applied("mouthSmileLeft", rest)
        return landmark(model, "mouth_left", smile - rest)[0]

    assert sideways(model.mean * [1.3, 1, 1]) / sideways(model.mean) == pytest.approx(1.3, abs=0.1)


def test_neutralising_removes_the_expression_and_keeps_the_detail(model):
    identity = person(model, 2, 1.0)
    shown = expression(model, mouthSmileLeft=1.0, jawOpen=0.5, eyeBlinkLeft=1.0)
    wart = np.zeros_like(model.mean)
    wart[np.linalg.norm(model.mean - landmark(model, "nose_tip", model.mean), axis=1) < 4, 2] = 3
    head = exact_head(model, identity, expression=shown, deformation=wart)
    neutral, wanted = neutral_vertices(model, head), model.shape(identity) + wart
    assert face_error(model, head.vertices, wanted) > 2
    assert face_error(model, neutral, wanted) < 0.15
    np.testing.assert_allclose(neutral[wart[:, 2] > 0], wanted[wart[:, 2] > 0], atol=0.1)


def test_neutralising_opens_lids_that_the_detail_helped_to_shut(model):
    half = expression(model, eyeBlinkLeft=0.5)
    rest_of_blink = np.tensordot(half, model.expression, 1)
    head = exact_head(model, person(model, 0, 0), expression=half, deformation=rest_of_blink)
    opened = np.nanmax(gaps(model, "eye_left", neutral_vertices(model, head)))
    assert opened == pytest.approx(np.nanmax(gaps(model, "eye_left", model.mean)), abs=0.7)
