"""A small picture of one fit: the scan with its landmarks, beside the head."""

import io

import numpy as np
from PIL import Image, ImageDraw

from ...core.arrays import Floats
from ...core.geometry.raster import Window, shade
from ...core.geometry.similarity import Similarity
from ...core.model.morphable import MorphableModel
from ...core.registration import Registration
from ...core.scan import Scan

SIDE = 160
_WIDTH_MM = 230.0
_BEHIND_MM = 130.0
_MEASURED, _ESTIMATED = (0, 90, 255), (255, 110, 0)


def preview_jpeg(scan: Scan, registration: Registration, model: MorphableModel) -> bytes:
    """Seen from the front of the fitted head, so a wrong fit shows a scan that is turned."""
    to_head = registration.to_scan.inverse()
    marks = to_head.apply(registration.landmarks.points)
    centre = marks.mean(axis=0) + np.array([0, 15, 0])
    window = Window.square(centre, _WIDTH_MM, SIDE)
    left = _scan_picture(scan, to_head, centre, window)
    right = shade(registration.vertices, model.triangles, window, smooth=False)
    picture = Image.fromarray((np.hstack([left, right]) * 255).astype(np.uint8)).convert("RGB")
    draw = ImageDraw.Draw(picture)
    spots = np.rint(window.grid_coordinates(marks) - 0.5).tolist()
    for (column, row), estimated in zip(spots, registration.landmarks.estimated, strict=True):
        box = (column, SIDE - 2 - row, column + 1, SIDE - 1 - row)
        draw.rectangle(box, _ESTIMATED if estimated else _MEASURED)
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=70, subsampling=0, optimize=True)
    return buffer.getvalue()


def _scan_picture(scan: Scan, to_head: Similarity, centre: Floats, window: Window) -> Floats:
    points = to_head.apply(scan.points)
    near = np.abs(points[:, 2] - centre[2]) < _BEHIND_MM
    if not len(scan.triangles):
        return shade(points[near], scan.triangles, window)
    # Most triangles of a dense scan fall between two rows or two columns of pixels.
    drawn = near.take(scan.triangles[:, 0])
    for axis in window.grid_coordinates(points).T:
        first, second, third = np.ceil(axis.clip(0, SIDE)).astype(np.uint8).take(scan.triangles).T
        drawn &= (first != second) | (first != third)
    return shade(points, scan.triangles[drawn], window, smooth=False)
