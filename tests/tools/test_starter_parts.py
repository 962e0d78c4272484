import numpy as np
import pytest

from headfit.core.geometry.mesh import area_normals, dots, fan_triangles, lengths
from tools.starter import eyes
from tools.starter.riders import grid_quads
from tools.starter.subdivision import subdivide


def test_a_subdivided_cube_has_catmull_and_clarks_points():
    corners = np.array(np.meshgrid(*[[-1.0, 1]] * 3, indexing="ij")).reshape(3, -1).T
    quads = np.array(
        [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    )
    matrix, children = subdivide(quads, 8)
    points = matrix @ corners
    np.testing.assert_allclose(points[:8], corners * 5 / 9)
    np.testing.assert_allclose(np.sort(abs(points[8:20])), [[0, 0.75, 0.75]] * 12)
    assert (dots(area_normals(points, children[:, :3]), points[children[:, 0]]) > 0).all()


def test_a_border_stays_on_its_line():
    points = np.indices((4, 4)).reshape(2, -1).T.astype(float)
    np.testing.assert_allclose(
        (subdivide(grid_quads(4, 4), 16)[0] @ points)[[1, 2]], [[0, 1], [0, 2]]
    )


def test_an_eyeball_is_closed_and_follows_its_lids():
    turns = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    margin = np.column_stack([10 * np.cos(turns), 4 * np.sin(turns), 9 - 2 * np.cos(2 * turns)])
    eye = eyes.eyeball("left", margin, np.zeros((1, 3)))
    triangles = fan_triangles(np.full(len(eye.quads), 4), eye.quads.ravel())
    normals = area_normals(eye.vertices, triangles)
    assert lengths(normals.sum(axis=0)) < 1e-9
    assert lengths(normals).sum() / 2 == pytest.approx(4 * np.pi * 13.5**2, rel=0.03)
    handles = eyes.following_lids(eye, margin) @ np.tile([1.0, 2, 3], 20)
    np.testing.assert_allclose(eye.weights @ handles.reshape(4, 3) - [1, 2, 3], 0, atol=1e-9)
