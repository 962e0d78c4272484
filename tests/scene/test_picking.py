import numpy as np
import pytest
from harness.scenes import add_mesh

from headfit.scene.picking import Surface, View
from headfit.scene.scans import Source

# Cameras at the origin, looking down -Z, on a region of 200 x 100 pixels.
PERSPECTIVE = np.array([[1, 0, 0, 0], [0, 2, 0, 0], [0, 0, -1.002, -0.2], [0, 0, -1, 0]])
ORTHOGRAPHIC = np.diag([0.25, 0.5, -0.01, 1])
SIZE = np.array([200.0, 100])


@pytest.mark.parametrize("camera", [PERSPECTIVE, ORTHOGRAPHIC])
@pytest.mark.parametrize("faces", [[(0, 1, 2)], []], ids=["surface", "cloud"])
def test_a_click_lands_on_the_nearer_of_two_mirrored_objects(bpy, camera, faces):
    corners = np.array([(-9, -9, 0), (9, -9, 0), (0, 9, 0), (-0.5, 0.5, 0)], float)
    objects = [add_mesh(name, corners, faces) for name in ("far", "near")]
    for obj, depth in zip(objects, (-4.1, -4), strict=True):
        obj.location.z, obj.scale.x = depth, -2
    bpy.context.view_layer.update()
    surface, view = Surface(Source.as_placed(objects)), View(camera, SIZE)
    assert surface.hit(view, np.array([125, 62.5])) == pytest.approx((1, 0.5, -4), abs=1e-4)
    assert surface.hit(view, np.array([9000, 0])) is None
    assert surface.nearest(np.array([1, 0.5, -3])) == pytest.approx((1, 0.5, -4), abs=1e-4)


def test_points_behind_the_viewer_have_no_pixel():
    pixels = View(PERSPECTIVE, SIZE).project(np.array([(1, 0.5, -4), (1, 0.5, 4)]))[0]
    assert pixels[0].tolist() == [125, 62.5] and np.isnan(pixels[1]).all()
