import numpy as np
import pytest

from headfit.core.geometry.mesh import dots, lengths, unit_vectors
from headfit.core.geometry.similarity import Similarity
from headfit.core.scan import Scan
from headfit.core.scan.sampling import Sampler
from headfit.core.scan.target import prepare_target

CENTRE = np.array([0, -25, 0])


def ball(radius, rng, rows=80):
    """With random winding."""
    up, around = np.meshgrid(np.linspace(0, np.pi, rows), np.linspace(0, 2 * np.pi, rows))
    points = np.stack([np.sin(up) * np.cos(around), np.cos(up), np.sin(up) * np.sin(around)], -1)
    grid = np.arange(rows**2).reshape(rows, rows)
    quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], -1).reshape(
        -1, 4
    )
    triangles = rng.permuted(np.vstack([quads[:, :3], quads[:, [0, 2, 3]]]), axis=1)
    return CENTRE + radius * points.reshape(-1, 3), triangles


def test_normals_point_outwards_whatever_the_winding_and_areas_add_up():
    target = prepare_target(Sampler(Scan(*ball(90, np.random.default_rng(0)))), Similarity())
    assert dots(target.normals, unit_vectors(target.points - CENTRE)).min() > 0.99
    assert target.areas.sum() == pytest.approx(4 * np.pi * 90**2, rel=0.03)


def test_a_surface_three_millimetres_under_the_skin_is_dropped():
    rng = np.random.default_rng(0)
    (outer, triangles), (inner, _) = ball(90, rng), ball(87, rng)
    scan = Scan(np.vstack([outer, inner]), np.vstack([triangles, triangles + len(outer)]))
    target = prepare_target(Sampler(scan), Similarity())
    assert np.mean(lengths(target.points - CENTRE) < 88.5) < 0.03


@pytest.mark.parametrize("bare_points", [False, True])
def test_ignored_points_leave_no_samples(bare_points):
    points, triangles = ball(90, np.random.default_rng(0))
    scan = Scan(points, triangles[:0] if bare_points else triangles, points[:, 0] > 0)
    assert prepare_target(Sampler(scan), Similarity()).points[:, 0].max() < 0.01
