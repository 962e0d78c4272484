"""The parts of the method of Guan et al., against known answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headfit.core.detection.range_map import principal_curvatures, range_map, rolled, unrolled
from headfit.core.detection.shape_model import ShapeModel
from headfit.core.detection.surface_model import (
    SurfaceModels,
    base_plane_heights,
    bezier_matrix,
    square_offsets,
)
from headfit.core.geometry.closest import even_weights
from headfit.core.geometry.mesh import lengths, unit_vectors
from headfit.core.geometry.similarity import fit_similarity
from headfit.core.scan.sampling import Samples
from headfit.core.simulation.shapes import any_turn
from headfit.core.simulation.simulator import any_pose

EXTENT = np.array([[-20, -20], [20, 20]])
CENTRE = np.array([0, 0, 30])
seeded = settings(max_examples=15, deadline=None, derandomize=True)


def dome(radius=60.0):
    """The front of a sphere, sampled about every millimetre."""
    weights = even_weights(8000)[:, 1:]
    spread = 100 * np.vstack([weights, 1 - weights]) - 50
    normals = unit_vectors(np.column_stack([spread, np.full(len(spread), 60)]))
    return Samples(CENTRE + radius * normals, normals, np.ones(len(normals)))


def test_unrolling_can_be_undone():
    points = np.random.default_rng(0).normal(0, 80, (50, 3))
    assert np.allclose(rolled(unrolled(points)), points)


def test_preparation_removes_burrs_and_inner_layers_and_fills_holes():
    outer, inner = dome(), dome(48)
    outer.points[::150] += 12 * outer.normals[::150]
    outer = outer[lengths(outer.points - [10, 5, 89]) > 5]
    inner = inner[inner.points[:, 0] < -5]
    parts = ("points", "normals", "areas")
    both = Samples(*(np.concatenate([getattr(outer, p), getattr(inner, p)]) for p in parts))
    surface = range_map(both, EXTENT)
    errors = np.abs(lengths(surface.vertices - CENTRE) - 60)[3:-3, 3:-3]
    assert errors.max() < 1
    assert errors.mean() < 0.1
    assert surface.covers(np.array([[10, 5, 89], [-10, 5, 89]])).tolist() == [False, True]


def test_a_sphere_has_its_known_curvatures():
    for curvatures in principal_curvatures(range_map(dome(), EXTENT), 4):
        assert curvatures[20, 20] == pytest.approx(1 / 60, rel=0.1)


def test_the_bezier_surface_keeps_corners_and_planes_and_flattens_a_peak():
    controls = np.random.default_rng(0).normal(size=(11, 11))
    surface = (bezier_matrix() @ controls.ravel()).reshape(21, 21)
    assert np.allclose(surface[::20, ::20], controls[::10, ::10])
    assert np.allclose(bezier_matrix() @ square_offsets(5), square_offsets(10) / 2)
    assert bezier_matrix()[220, 60] == pytest.approx((252 / 1024) ** 2)


@seeded
@given(st.integers(0, 10**6))
def test_heights_are_signed_least_squares_and_ignore_the_pose(seed):
    rng, grid = np.random.default_rng(seed), square_offsets(5)
    cap = -0.03 * (grid**2).sum(axis=1)
    patch = np.column_stack([grid, cap]) @ any_turn(rng).T + rng.normal(0, 50, 3)
    assert np.allclose(base_plane_heights(patch), cap, atol=1e-3)
    rough = patch + rng.normal(0, 0.3, patch.shape)
    least = np.linalg.svd(rough - rough[60], compute_uv=False)[-1]
    assert lengths(base_plane_heights(rough)) == pytest.approx(least, rel=1e-3)


def test_the_folded_score_is_the_papers_mahalanobis_distance():
    rng = np.random.default_rng(0)
    heights, candidates = rng.normal(size=(60, 121)), rng.normal(size=(5, 121))
    descriptive = (heights - heights.mean(axis=0)) @ bezier_matrix().T
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(np.cov(descriptive.T)))
    kept = np.argmax(np.cumsum(variances) >= 0.95 * variances.sum()) + 1
    projected = (candidates - heights.mean(axis=0)) @ bezier_matrix().T @ axes[:, :kept]
    models = SurfaceModels.learn([heights], bezier_matrix())
    assert models.dimensions.tolist() == [kept]
    expected = (projected**2 / variances[:kept]).sum(axis=1)
    assert models.scores(candidates[None])[0] == pytest.approx(expected, rel=1e-4)


@seeded
@given(st.integers(0, 10**6))
def test_shapes_are_held_within_three_deviations_in_any_pose(seed):
    rng = np.random.default_rng(seed)
    mean, mode = rng.normal(0, 40, (20, 3)), rng.normal(0, 1, (20, 3))
    model = ShapeModel.learn(mean + rng.normal(size=(50, 1, 1)) * mode)
    assert len(model.modes) == 1
    step, pose = (model.deviations * model.modes.T).reshape(-1, 3), any_pose(rng)
    for wanted, allowed in ((2, 2), (-7, -3)):
        held = model.constrain(pose.apply(model.mean + wanted * step), np.ones(20))
        expected = model.mean + allowed * step
        assert lengths(fit_similarity(held, expected).apply(held) - expected).max() < 0.1
    lost = model.mean + step
    lost[0] += 100
    found = model.constrain(lost, np.r_[0, np.ones(19)])
    assert lengths(found[0] - model.mean[0] - step[0]) < 0.1
