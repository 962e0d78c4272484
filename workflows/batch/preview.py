"""A small picture of one fit: the scan with its landmarks, beside the head."""

import io

import numpy as np
from PIL import Image, ImageDraw

from ...core.arrays import Floats, Ints
from ...core.geometry.raster import Window, all_hits, nearest_of, shade, splat
from ...core.geometry.similarity import Similarity
from ...core.model.morphable import MorphableModel
from ...core.registration import Registration
from ...core.scan import Scan

SIDE = 160
_WIDTH_MM = 230.0
_BEHIND_MM = 130.0
_LEAST_OPAQUE, _FLAT = 0.05, 0.02
_MEASURED, _ESTIMATED = (0, 90, 255), (255, 110, 0)


def preview_jpeg(scan: Scan, registration: Registration, model: MorphableModel) -> bytes:
    """Seen from the front of the fitted head, so a wrong fit shows a scan that is turned."""
    to_head = registration.to_scan.inverse()
    marks = to_head.apply(registration.landmarks.points)
    centre = marks.mean(axis=0) + np.array([0, 15, 0])
    window = Window.square(centre, _WIDTH_MM, SIDE)
    left = _scan_picture(scan, to_head, centre, window)
    right = shade(registration.vertices, model.triangles, window, smooth=False)
    picture = Image.fromarray((np.hstack([left, _grey(right)]) * 255).astype(np.uint8))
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
        picture = _grey(shade(points[near], scan.triangles, window))
        if scan.colour and (found := scan.colour.at_points()):
            hits = splat(points[near], window).hits
            _paint(picture, hits.pixels, found[0][near][hits.triangles])
        return picture
    # Most triangles of a dense scan fall between two rows or two columns of pixels.
    drawn = near.take(scan.triangles[:, 0])
    for axis in window.grid_coordinates(points).T:
        first, second, third = np.ceil(axis.clip(0, SIDE)).astype(np.uint8).take(scan.triangles).T
        drawn &= (first != second) | (first != third)
    rows = np.flatnonzero(drawn)
    picture = _grey(shade(points, scan.triangles[rows], window, smooth=False))
    if scan.colour:
        hits = all_hits(points, scan.triangles[rows], window)
        rows = rows[hits.triangles]
        corners = scan.colour.at_corners(rows, scan.triangles[rows])
        colours, opaque = scan.colour.shade(rows, np.einsum("nc,ncd->nd", hits.weights, corners))
        if opaque.sum() > _LEAST_OPAQUE * len(opaque) and not opaque.all():
            picture.reshape(-1, 3)[_from_top(np.setdiff1d(hits.pixels, hits.pixels[opaque]))] = 1
            hits, colours = hits[opaque], colours[opaque]
        front = nearest_of(hits.pixels, hits.depth)
        _paint(picture, hits.pixels[front], colours[front])
    return picture


def _grey(picture: Floats) -> Floats:
    return np.repeat(picture[..., None], 3, axis=2)


def _from_top(pixels: Ints) -> Ints:
    row, column = np.divmod(pixels, SIDE)
    flat: Ints = (SIDE - 1 - row) * SIDE + column
    return flat


def _paint(picture: Floats, pixels: Ints, colours: Floats) -> None:
    """Some of the shading stays, to show the shape. One flat colour would only hide it."""
    if len(colours) and np.ptp(colours, axis=0).max() > _FLAT:
        flat, pixels = picture.reshape(-1, 3), _from_top(pixels)
        flat[pixels] = colours * (0.55 + 0.5 * flat[pixels]).clip(0, 1)
