import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headfit.core.geometry import raster
from headfit.core.geometry.raster import Window, all_hits, rasterise, shade
from headfit.core.simulation.shapes import ellipsoid, join

WINDOW = Window.square(np.zeros(2), 40, 80)


def ball(radius, z=0.0):
    return ellipsoid(np.array([0, 0, z]), np.full(3, radius), rings=40)


def test_a_sphere_has_its_known_depth_and_area():
    sphere = ball(15)
    view = rasterise(sphere.points, sphere.triangles, WINDOW)
    points = WINDOW.points(view.hits.pixels, view.hits.depth)
    assert np.linalg.norm(points, axis=1) == pytest.approx(15, abs=0.03)
    assert points[:, 2].min() > -0.1
    assert len(points) * WINDOW.step**2 == pytest.approx(np.pi * 15**2, rel=0.01)
    assert np.array_equal(view.triangle_ids < 0, np.isinf(view.depth))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_hits_lie_on_their_triangles_and_the_nearest_wins_whatever_the_order(seed):
    rng = np.random.default_rng(seed)
    vertices, triangles = rng.normal(0, 20, (30, 3)), rng.integers(30, size=(12, 3))
    hits = all_hits(vertices, triangles, WINDOW)
    on_triangles = np.einsum("nc,ncd->nd", hits.weights, vertices[triangles[hits.triangles]])
    assert np.allclose(on_triangles, WINDOW.points(hits.pixels, hits.depth))
    depth = rasterise(vertices, triangles[::-1, ::-1], WINDOW).depth.ravel()
    assert (depth[hits.pixels] >= hits.depth - 1e-9).all()
    assert np.isfinite(depth).sum() == len(set(hits.pixels))


def test_batches_do_not_change_the_result(monkeypatch):
    sphere = ball(15)
    whole = rasterise(sphere.points, sphere.triangles, WINDOW).depth
    monkeypatch.setattr(raster, "_PIXEL_TESTS_AT_ONCE", 500)
    assert np.allclose(rasterise(sphere.points, sphere.triangles, WINDOW).depth, whole)


def test_points_behind_a_surface_are_not_seen():
    scene = join([ball(15), ball(5, z=-30)])
    view = rasterise(scene.points, scene.triangles, WINDOW)
    points = np.array([[0, 0, 15], [9, 0, 12], [0, 0, -25], [9, 0, -12], [18, 18, -99], [99, 0, 0]])
    assert view.sees(points, 0.2).tolist() == [True, True, False, False, True, True]


@pytest.mark.parametrize("bare", [False, True])
def test_pictures_are_upright(bare):
    blob = ellipsoid(np.array([10, 10, 0]), np.full(3, 6), rings=40)
    picture = shade(blob.points, blob.triangles[: 0 if bare else None], WINDOW)
    rows, columns = np.nonzero(picture < 1)
    assert (rows.mean(), columns.mean()) == pytest.approx((19.5, 59.5), abs=1)


def test_nothing_in_view_gives_the_background():
    far = ellipsoid(np.array([500, 0, 0]), np.ones(3))
    assert (shade(far.points, far.triangles, WINDOW, background=0.3) == 0.3).all()
