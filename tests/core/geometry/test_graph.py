import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headfit.core.geometry.graph import EdgeGraph, adjacency, cotangent_edges, laplacian
from headfit.core.geometry.mesh import adjacent_triangles, boundary_edges
from headfit.core.geometry.pca import principal_components
from headfit.core.geometry.raster import foremost, z_buffer
from headfit.core.scan import Scan
from headfit.core.scan.distance import offsets_from
from headfit.core.simulation.shapes import sheet

GRID = sheet(np.dstack([*np.meshgrid(np.arange(6.0), np.arange(5.0)), np.zeros((5, 6))]))
X, Y, _ = GRID.points.T
seeded = settings(derandomize=True, max_examples=20, deadline=None)


def test_the_cotangent_laplacian_of_a_parabola_is_its_curvature():
    links = adjacency(*cotangent_edges(GRID.points, GRID.triangles), len(X))
    inner = (X % 5 > 0) & (Y % 4 > 0)
    assert (laplacian(links) @ (3 * X - Y + 7))[inner] == pytest.approx(0)
    # The diagonals' weight of zero is clipped to 0.03 on each side.
    assert (laplacian(links) @ X**2)[inner] == pytest.approx(-2 * 1.06)


def test_paths_distances_and_pieces_on_a_grid():
    graph = EdgeGraph(GRID.points, GRID.triangles)
    assert np.array_equal(graph.path(np.array([0, 5, 29])), (Y == 0) | (X == 5))
    assert graph.distances(X == 0, 3.5) == pytest.approx(np.minimum(X, 3.5))
    assert np.array_equal(graph.joined_to(np.array([0]), X != 2), X < 2)
    assert len(boundary_edges(GRID.triangles)) == 18
    assert adjacent_triangles(GRID.triangles).shape == (2, len(graph.edges) - 18)


@seeded
@given(st.integers(0, 10**6), st.integers(3, 12), st.integers(2, 12))
def test_components_rebuild_their_examples_on_orthonormal_axes(seed, count, width):
    rows = np.random.default_rng(seed).normal(5, 2, (count, width))
    components = principal_components(rows)
    axes = components.axes(rows)
    assert axes @ axes.T == pytest.approx(np.eye(len(axes)), abs=1e-6)
    assert rows.mean(axis=0) + components.scores @ axes == pytest.approx(rows)


@seeded
@given(st.integers(0, 10**6))
def test_the_z_buffer_keeps_the_greatest_depth(seed):
    rng = np.random.default_rng(seed)
    pixels, depth = rng.integers(12, size=20), rng.normal(size=20)
    wanted = [depth[pixels == pixel].max(initial=-np.inf) for pixel in range(12)]
    assert z_buffer(pixels, depth, 12).tolist() == wanted
    assert np.r_[depth, -np.inf][foremost(pixels, depth, 12)].tolist() == wanted


def test_the_distance_to_a_mesh_is_exact_and_to_its_points_close():
    points = np.array([[1.3, 2.4, 0.7], [3.5, 0.5, -0.2]])
    exact = offsets_from(Scan(GRID.points, GRID.triangles), points, 2)
    assert exact.vectors == pytest.approx(points * [0, 0, 1])
    cloud = offsets_from(Scan(GRID.points), points, 2)
    assert cloud.vectors == pytest.approx(exact.vectors, abs=0.2)
    assert cloud.spans == pytest.approx(2**0.5)
    assert np.isinf(offsets_from(Scan(GRID.points), points + 50, 2).distances).all()


@pytest.mark.parametrize("side", [12, 220])  # solved directly, and by iteration
def test_a_slope_is_continued_exactly_across_a_hole_of_any_size(side):
    x, y = np.mgrid[:side, :side].reshape(2, -1)
    flat = sheet(0.4 * np.column_stack([x, y, 0 * x]).reshape(side, side, 3))
    graph = EdgeGraph(flat.points, flat.triangles)
    slope, rim = (0.3 * x - 0.2 * y)[:, None], (x % (side - 1) == 0) | (y % (side - 1) == 0)
    np.testing.assert_allclose(graph.fill(slope * rim[:, None], rim), slope, atol=1e-3)
