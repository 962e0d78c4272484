import numpy as np
import pytest
from scipy import ndimage

from headfit.core.detection.network import convolve
from headfit.core.detection.pictures import COLOUR, features, splat
from headfit.core.detection.views import MIRRORED, Camera, head_frame
from headfit.core.model.landmarks import MULTI_PIE_NAMES, other_side
from headfit.core.simulation.shapes import turn
from headfit.core.simulation.simulator import any_pose
from headfit.library.models import load_model


@pytest.mark.parametrize("stride", [1, 2])
def test_convolution_agrees_with_scipy(stride):
    rng = np.random.default_rng(0)
    image, kernel = rng.normal(size=(9, 12, 3)), rng.normal(size=(3, 3, 3, 2))
    for out in range(2):
        wanted = sum(
            ndimage.correlate(image[..., i], kernel[..., i, out], mode="constant") for i in range(3)
        )
        found = convolve(image, kernel, stride)[..., out]
        assert found == pytest.approx(wanted[::stride, ::stride], abs=1e-4)


def slope(density, seed=0):
    """Random samples of the plane z = x / 2, `density` to a pixel."""
    x, y = np.random.default_rng(seed).uniform(-16, 16, (2, int(1024 * density)))
    return np.column_stack([x, y, x / 2]).astype(np.float32)


@pytest.mark.parametrize(("density", "error"), [(3, 0.03), (0.4, 0.15)])
def test_a_picture_has_the_depth_at_each_pixels_centre(density, error):
    picture = splat(slope(density), None, 32, 32)
    assert picture.covered[4:-4, 4:-4].all()
    assert np.abs(picture.depth - (np.arange(32) - 15.5) / 2)[4:-4, 4:-4].mean() < error


def test_a_hidden_sheet_does_not_show_through_the_gaps():
    points = np.vstack([slope(2), slope(4, seed=1) - np.float32([0, 0, 20])])
    values = (np.arange(len(points)) < 2048)[:, None].astype(np.float32)
    assert splat(points, values, 32, 32).values[0, 2:-2, 2:-2] == pytest.approx(1, abs=1e-4)


def test_a_plain_colour_looks_like_none():
    points = slope(3)
    plain = splat(points, np.tile(np.float32([0.8, 0.5, 0.2]), (len(points), 1)), 32, 32)
    bare = splat(points, None, 32, 32)
    assert features(plain) == pytest.approx(features(bare), abs=1e-3)
    assert np.abs(features(plain, plain.middle())[..., COLOUR]).max() < 1e-3


def test_lifting_undoes_projection_even_in_a_mirror():
    camera = Camera(np.array([1.0, 2, 3]), turn(20, 30, 40) * [[-1], [1], [1]], 0.7, 64)
    points = np.random.default_rng(0).normal(size=(5, 3))
    assert camera.lift(camera.project(points)) == pytest.approx(points)


def test_mirrored_points_have_mirrored_names():
    assert [MULTI_PIE_NAMES[row] for row in MIRRORED] == list(map(other_side, MULTI_PIE_NAMES))


def test_the_head_frame_is_the_pose_of_a_mean_face_and_ignores_a_muzzle():
    model, pose = load_model("starter"), any_pose(np.random.default_rng(1))
    mean = model.spots(MULTI_PIE_NAMES).on(model.mean).astype(float)
    assert head_frame(mean, pose.apply(mean), pose.rotation.T).matrix == pytest.approx(pose.matrix)
    assert head_frame(mean, mean * [1, 1, 3], np.eye(3)).scale == pytest.approx(1)
