import io
from dataclasses import replace

import numpy as np
import pytest
from harness.registrations import exact_head, pose, with_unfollowed
from PIL import Image

from headfit.core.scan import Scan
from headfit.library.models import load_model
from headfit.workflows.batch.preview import SIDE, preview_jpeg

MODEL = load_model()
HEAD = exact_head(MODEL, to_scan=pose(0, 0.1))


def tiles(scan, head):
    """The scan, the head, the profile and the residual."""
    picture = np.asarray(Image.open(io.BytesIO(preview_jpeg(scan, head, MODEL))), float)
    return [tile for row in np.vsplit(picture, 2) for tile in np.hsplit(row, 2)]


def test_followed_not_followed_and_not_scanned_look_different():
    across = MODEL.mean[:, 0]
    head = with_unfollowed(replace(HEAD, measured=across < 15), across < -15)
    _, front, _, residual = tiles(Scan(HEAD.scan_vertices, MODEL.triangles), head)
    columns = SIDE // 2 + np.array([-25, 0, 25])
    yellow, pale, grey = front[35:45, columns].mean(axis=0)
    assert yellow[0] > 2 * yellow[2] and pale[2] > pale[0] > 120 and grey.max() < 100
    blue, white, grey = residual[35:45, columns].mean(axis=0)
    assert blue[2] > 2 * blue[0] and white.min() > 170 and grey.max() < 100


@pytest.mark.parametrize("triangles", [MODEL.triangles, MODEL.triangles[:0]])
def test_the_profile_shows_a_scan_that_stands_before_the_head(triangles):
    def front_of_midline(ahead):
        scan = Scan(HEAD.to_scan.apply(MODEL.mean + np.array([0, 0, ahead])), triangles)
        red, green, _ = np.moveaxis(tiles(scan, HEAD)[2], 2, 0)
        return np.flatnonzero((red - green > 70).any(axis=0)).max()

    assert front_of_midline(10) - front_of_midline(0) == pytest.approx(10 * SIDE / 230, abs=1.5)
