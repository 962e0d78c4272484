import numpy as np
import pytest
from harness.rigging import face_error, figure, landmark, visible_area

from headfit.core.errors import HeadfitError
from headfit.core.rig.binding import Binding
from headfit.core.rig.carry import carry_expressions, wrap
from headfit.core.rig.expressions import adapt_expressions
from headfit.core.scan import Scan


def head_of(model, seed):
    return model.shape(0.7 * np.random.default_rng(seed).normal(size=len(model.identity)))


@pytest.fixture(scope="module", params=[(0, 1.5), (1, -1.5)], ids=["too high", "too low"])
def carried(request, model):
    """The head is off, so that the nearest lip or lid is often the wrong one."""
    seed, error = request.param
    true = head_of(model, seed)
    head, mesh = true + np.float32([0, error, 0]), figure(model, true, seed)
    keys = carry_expressions(Binding(model, head, mesh.mesh), adapt_expressions(model, head))
    return mesh, keys, adapt_expressions(model, true), true


def motions(carried, name):
    mesh, keys, truth, true = carried
    ours = keys.applied(name, mesh.mesh.points) - mesh.mesh.points
    return ours, mesh.spots.on(truth.applied(name, true) - true)


@pytest.mark.parametrize("name", ["jawOpen", "mouthSmileRight", "mouthPucker", "browInnerUp"])
def test_the_face_moves_as_the_heads_does(model, carried, name):
    ours, true = motions(carried, name)
    assert np.linalg.norm(ours - true, axis=1)[carried[0].region(model, "face")].mean() < 0.4


def test_touching_lips_are_not_confused(model, carried):
    mesh, (ours, true) = carried[0], motions(carried, "jawOpen")
    middle = np.abs(mesh.spots.on(model.mean)[:, 0]) < 12
    upper, lower = (mesh.region(model, lip) & middle for lip in ("lip_upper", "lip_lower"))
    assert true[upper, 1].min() - true[lower, 1].max() > 15
    assert np.abs(ours - true)[upper | lower].max() < 3


def test_a_blink_closes_the_meshs_own_lids_and_takes_the_lash(model, carried):
    mesh, (ours, true) = carried[0], motions(carried, "eyeBlinkLeft")
    points, triangles, eye = mesh.mesh.points, mesh.mesh.triangles, mesh.region(model, "eye_left")
    assert visible_area(points + ours, triangles, eye) < 0.02 * visible_area(points, triangles, eye)
    assert true[mesh.lash, 1].max() < -4
    np.testing.assert_allclose(ours[mesh.lash], true[mesh.lash], atol=2)


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("jawOpen", "teeth_lower"),
        ("jawOpen", "teeth_upper"),
        ("tongueOut", "teeth_lower"),
        ("eyeLookOutLeft", "eye_left"),
        ("eyeLookOutLeft", "eye_right"),
        ("eyeBlinkLeft", "eye_left"),
    ],
)
def test_eyes_and_teeth_follow_their_own_part(model, carried, name, part):
    ours, true = motions(carried, name)
    assert np.abs(ours - true)[carried[0].region(model, part)].max() < 1


def test_the_body_stays_and_seams_hold(carried):
    mesh, keys = carried[:2]
    assert not mesh.body[keys.vertices].any()
    origin = mesh.spots.corners[keys.vertices, 0]
    twins = np.flatnonzero(~mesh.lash[keys.vertices])
    twins = twins[np.argsort(origin[twins])]
    same = np.diff(origin[twins]) == 0
    assert same.sum() > 50
    np.testing.assert_array_equal(
        keys.offsets[:, twins[:-1][same]], keys.offsets[:, twins[1:][same]]
    )


@pytest.mark.parametrize("winding", ["flipped", "mixed"])
def test_winding_does_not_matter(model, winding):
    head = head_of(model, 0)
    flip = np.arange(len(model.triangles)) % (1 if winding == "flipped" else 2) == 0
    triangles = np.where(flip[:, None], model.triangles[:, ::-1], model.triangles)
    own = adapt_expressions(model, head)
    keys = carry_expressions(Binding(model, head, Scan(head, triangles)), own)
    assert face_error(model, keys.applied("jawOpen", head), own.applied("jawOpen", head)) < 0.1


def test_wrapping_lands_on_the_other_head_and_leaves_the_body(model):
    first, second = head_of(model, 0), head_of(model, 1)
    mesh = figure(model, first)
    key = wrap(Binding(model, first, mesh.mesh), model.regions["exposed"], second)
    wrapped = key.applied("wrap", mesh.mesh.points)
    misses = np.linalg.norm(wrapped - mesh.spots.on(second), axis=1)
    above_chin = mesh.mesh.points[:, 1] > landmark(model, "chin", first)[1]
    assert face_error(model, first, second) > 1
    assert misses[mesh.region(model, "face") & above_chin].mean() < 0.1
    assert misses[mesh.region(model, "eye_left")].max() < 1
    np.testing.assert_array_equal(wrapped[mesh.body], mesh.mesh.points[mesh.body])


def test_a_mesh_that_the_head_is_not_on_is_refused(model):
    with pytest.raises(HeadfitError, match="no faces on the head"):
        Binding(model, model.mean, Scan(model.mean + 1000, model.triangles))
    with pytest.raises(HeadfitError, match="does not lie on"):
        Binding(model, model.mean, Scan(model.mean * 0.1, model.triangles))
