"""Two rows of fourteen teeth in their gums, at average adult sizes."""

import numpy as np

from headfit.core.arrays import Floats, Ints
from headfit.core.geometry.mesh import lengths, unit_vectors

from .cage import UV_BOXES, fit_in_box
from .riders import Rider, grid_quads

# From the midline back, in mm: width, thickness at the neck and at the biting edge, height.
_CROWNS = {
    "upper": [
        (8.6, 6.5, 1.4, 11.0), (6.6, 5.8, 1.3, 9.6), (7.6, 7.5, 2.2, 10.8), (7.0, 8.5, 6.5, 8.8),
        (6.7, 8.5, 7.0, 8.2), (10.0, 10.5, 9.0, 7.8), (9.2, 10.5, 9.0, 7.4),
    ],
    "lower": [
        (5.3, 5.5, 1.3, 9.4), (5.8, 5.8, 1.3, 9.6), (6.8, 7.0, 2.0, 10.6), (7.0, 7.5, 5.0, 8.8),
        (7.1, 8.0, 6.5, 8.2), (11.0, 10.0, 8.5, 7.8), (10.4, 10.0, 8.5, 7.4),
    ],
}  # fmt: skip
_HALF_WIDTH = {"upper": 27.0, "lower": 25.5}  # of the arch, 42 mm behind the incisors
_OVERJET, _OVERBITE = 2.2, 1.5
# A crown is a 9 x 9 grid of points pulled over the tooth like a sock: rings 0 and 1 are the biting
# surface, and the others climb to the gum.
_RING_HEIGHT = np.array([0.0, 0.0, 0.1, 0.5, 1.15])
_RING_WIDTH = np.array([0.0, 0.72, 0.98, 1.02, 0.72])
_RING_THICKNESS = np.array([0.0, 0.0, 0.2, 0.8, 1.0])
# Across the gum, from the cheek's side: outwards in tooth thicknesses, and mm beyond the crown.
_GUM = np.array([(0.55, 7), (0.66, 3), (0.58, -0.6), (0, -2), (-0.6, -0.8), (-0.85, 3), (-1.2, 7)])


def row_of_teeth(row: str, incisors: Floats) -> Rider:
    """The `upper` or `lower` row, given the point where the upper incisors' edges meet."""
    crowns = np.array(_CROWNS[row])
    ends = np.cumsum(crowns[:, 0])
    middles = ends - crowns[:, 0] / 2
    pieces = [
        _crown(row, sign * middles[tooth], crowns[tooth], pointed=tooth == 2)
        for sign, order in ((-1, range(6, -1, -1)), (1, range(7)))
        for tooth in order
    ]
    pieces.append(_gum(row, crowns, ends))
    quads, uvs, count = [], [], 0
    for number, grid in enumerate(pieces):
        rows, columns = grid.shape[:2]
        own = grid_quads(rows, columns)[:, :: 1 if row == "upper" else -1]
        box = (number % 7, number // 7, 0.9, 0.9) if number < 14 else (0, 2, 6.9, 0.8)
        plan = np.indices((rows, columns))[::-1].reshape(2, -1).T.astype(float)
        uvs.append(fit_in_box(plan[own] * [1 if row == "upper" else -1, 1], box))
        quads.append(own + count)
        count += rows * columns
    points = np.vstack([grid.reshape(-1, 3) for grid in pieces])
    if row == "lower":
        points *= [1, -1, 1]
        points[:, 1] += np.interp(points[:, 2], [-18, -5], [0, _OVERBITE])
        points[:, 2] -= _OVERJET
    layout = fit_in_box(np.concatenate(uvs), UV_BOXES[f"teeth_{row}"])
    return Rider(incisors, points, np.vstack(quads), layout)


def _arch(row: str, distances: Floats) -> tuple[Floats, Floats]:
    """Points and outward directions (n, 3) at signed distances along the biting line."""
    x = np.linspace(-1.2, 1.2, 801)
    curve = np.column_stack([_HALF_WIDTH[row] * x, 0 * x, -16 * x**2 - 26 * x**6])
    along = np.r_[0, np.cumsum(lengths(np.diff(curve, axis=0)))]
    both = np.hstack([curve, unit_vectors(np.cross(np.gradient(curve, axis=0), [0, 1, 0]))])
    found = np.column_stack([np.interp(distances, along - along[400], column) for column in both.T])
    return found[:, :3], found[:, 3:]


def _crown(row: str, middle: float, size: Floats, *, pointed: bool) -> Floats:
    width, neck, edge, height = size
    steps: Ints = np.stack(np.meshgrid(np.arange(-4, 5), np.arange(-4, 5)))
    ring = abs(steps).max(axis=0)
    outline = steps / np.maximum((steps**4).sum(axis=0) ** 0.25, 1)
    thickness = (edge + (neck - edge) * _RING_THICKNESS[ring]) * np.minimum(ring, 1.4) / 1.4
    along = outline[0] * _RING_WIDTH[ring] * width / 2
    rise = height * _RING_HEIGHT[ring]
    if pointed:
        rise += (abs(along) / 2.6 - 0.5) * (ring < 3)
    elif edge > 4:
        rise += (ring < 2) * (1.0 * (steps[1] == 0) - 0.3)  # the groove between the cusps
    # Crowns lean outwards, so the necks lie inside the biting line.
    out = outline[1] * thickness / 2 - _lean(neck, edge) * _RING_THICKNESS[ring]
    points, outwards = _arch(row, (middle + along).ravel())
    grid: Floats = points + outwards * out.reshape(-1, 1) + rise.reshape(-1, 1) * [0, 1, 0]
    return grid.reshape(9, 9, 3)


def _gum(row: str, crowns: Floats, ends: Floats) -> Floats:
    half = np.interp(np.arange(30) / 4, np.arange(9), np.r_[0, ends, ends[-1] + 10])
    distances = np.r_[-half[:0:-1], half]
    middles = ends - crowns[:, 0] / 2
    _, neck, edge, height = (np.interp(abs(distances), middles, column) for column in crowns.T)
    between = np.cos(np.arange(len(distances)) * np.pi / 4 - 29 * np.pi / 4) ** 4
    points, outwards = _arch(row, distances)
    out = _GUM[:, :1] * neck - _lean(neck, edge)
    rise = height + _GUM[:, 1:] - 2.4 * between * (_GUM[:, 1:] < 0)
    gum: Floats = points + outwards * out[..., None] + rise[..., None] * [0, 1, 0]
    return gum[::-1]


def _lean(neck: Floats, edge: Floats) -> Floats:
    return 0.45 * (neck - edge)
