import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from headfit.core.fitting.anchors import Anchors
from headfit.core.fitting.solver import State, step
from headfit.core.geometry.mesh import lengths
from headfit.core.geometry.similarity import Similarity


def solved(space, vertices, neutral=False):
    """The state that exact correspondences lead to."""
    probes = space.anatomy.probes[:500]
    anchors = Anchors(space.at_vertices(probes), vertices[probes])
    state = State(Similarity(), np.zeros(space.size))
    for _ in range(6):
        state = step(space, state, [anchors.correspondences(state, 1, 1)], 0.05, neutral=neutral)
    return state


def pulled(space, **shapes):
    return np.array([shapes.get(name, 0.0) for name in space.model.expression_names])


def test_gauss_newton_recovers_a_known_pose_identity_and_expression(space):
    identity = np.random.default_rng(0).normal(size=len(space.model.identity))
    pose = Similarity(Rotation.from_rotvec([0.1, -0.2, 0.1]).as_matrix(), 1.1, np.array([5, -3, 8]))
    truth = pose.apply(space.model.shape(identity, pulled(space, jawOpen=0.5)))
    state = solved(space, truth)
    errors = lengths(state.pose.apply(space.vertices(state.coefficients)) - truth)
    assert errors[space.model.regions["face"]].mean() < 0.1
    assert state.coefficients[space.expression] @ pulled(space, jawOpen=1) == pytest.approx(
        0.5, abs=0.03
    )
    assert np.corrcoef(state.coefficients[:30], identity[:30])[0, 1] > 0.9


def test_blend_shapes_never_go_negative_and_stay_at_zero_when_neutral(space):
    rest = np.zeros(len(space.model.identity))
    backwards = solved(space, space.model.shape(rest, pulled(space, mouthSmileLeft=-0.5)))
    held = solved(space, space.model.shape(rest, pulled(space, jawOpen=0.5)), neutral=True)
    assert backwards.coefficients[space.expression].min() > -1e-9
    assert not held.coefficients[space.expression].any()


def test_smooth_coefficients_are_read_back_from_their_displacement(space):
    coefficients = np.zeros(space.size)
    coefficients[space.smooth] = np.random.default_rng(0).normal(size=space.size)[space.smooth]
    found = space.smooth_part(space.vertices(coefficients) - space.model.mean)
    assert found == pytest.approx(coefficients[space.smooth], rel=0.05, abs=0.02)
