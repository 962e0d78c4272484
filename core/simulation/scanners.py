"""Virtual scanners and their flaws. Scenes and scans are in the head frame."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..geometry.mesh import area_normals, lengths, sum_by, unit_vectors
from ..geometry.raster import Window, all_hits, nearest_of, rasterise
from .shapes import Mesh, Rng, any_turn, ellipsoid, join, random_field, sheet, turn

_CAMERA_FIELD_MM = 380
_MAX_DEPTH_JUMP = 5  # in grid steps; steeper surface returns no light
_MOST_GRID_CELLS = 120_000
_CELL_KEY = np.array([1 << 40, 1 << 20, 1])


def range_image(scene: Mesh, view: Floats, step: float) -> Mesh:
    """What a depth camera sees once the rotation `view` has turned the scene towards it."""
    window = Window.square(np.array([0, -30]), _CAMERA_FIELD_MM, round(_CAMERA_FIELD_MM / step))
    depth = rasterise(scene.turned(view).points, scene.triangles, window).depth.ravel()
    grid = window.points(np.arange(depth.size), depth).reshape(window.rows, window.columns, 3)
    seen = sheet(grid).only(np.isfinite(depth))
    jumps = np.ptp(seen.points[:, 2].take(seen.triangles.T.copy()), axis=0)
    seen = Mesh(seen.points, seen.triangles[jumps < _MAX_DEPTH_JUMP * step])
    return seen.without_loose_points().turned(view.T)


def outer_surface(scene: Mesh, tilt: Floats, step: float) -> Mesh:
    """Remesh what can be seen from six sides, as a surface net on a grid turned by `tilt`.

    Each crossing of a grid line gives a quad, whose corners are the four cells round it.
    """
    points = scene.turned(tilt).points / step
    normals = area_normals(points, scene.triangles)
    parts = [_crossings(points, scene, normals[:, axis] > 0, axis) for axis in range(3)]
    crossings, cells, outermost = (np.concatenate(part) for part in zip(*parts, strict=True))
    unique, corners = np.unique(cells.ravel(), return_inverse=True)
    counts = np.bincount(corners)
    centres = sum_by(corners, crossings.repeat(4, axis=0), len(unique)) / counts[:, None]
    lit = np.bincount(corners, outermost.repeat(4)) > 0
    quads = corners.reshape(-1, 4)
    quads = quads[lit[quads].sum(axis=1) >= 3]
    net = Mesh(centres * step, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
    return net.without_loose_points().turned(tilt.T)


def _crossings(points: Floats, scene: Mesh, facing: Mask, axis: int) -> tuple[Floats, Ints, Mask]:
    """Along one axis: crossings (n, 3), their cells' keys (n, 4), and which are in plain view."""
    order = [(axis + 1) % 3, (axis + 2) % 3, axis]
    window = Window.around(points[:, order], 1.0)
    hits = all_hits(points[:, order], scene.triangles, window)
    forwards = facing[hits.triangles]
    outermost = np.zeros(len(forwards), bool)
    for side in (1, -1):
        first = nearest_of(hits.pixels, side * hits.depth)
        outermost[first] |= forwards[first] == (side > 0)
    crossings = window.points(hits.pixels, hits.depth)
    ring = np.array([[-1, -1, 0], [0, -1, 0], [0, 0, 0], [-1, 0, 0]]) @ _CELL_KEY[order]
    cells = np.floor(crossings).astype(np.int64) @ _CELL_KEY[order]
    cells = cells[:, None] + np.where(forwards[:, None], ring, ring[::-1])
    return crossings[:, np.argsort(order)], cells, outermost


def affordable_step(scene: Mesh, step: float) -> float:
    """Large scenes are scanned more coarsely, as they are by real scanners."""
    area = lengths(area_normals(scene.points, scene.triangles)).sum() / 2
    return max(step, float(np.sqrt(area / _MOST_GRID_CELLS)))


def softened(mesh: Mesh, rounds: int) -> Mesh:
    points = mesh.points
    corners, following = mesh.triangles.ravel(), mesh.triangles[:, [1, 2, 0]].ravel()
    counts = np.bincount(corners, minlength=len(points))[:, None]
    for _ in range(rounds):
        around = sum_by(corners, points.take(following, axis=0), len(points))
        points = (2 * points + around) / (2 + counts)
    return Mesh(points, mesh.triangles)


def with_holes(scan: Mesh, centres: Floats, radii: Floats) -> Mesh:
    squares = (scan.points**2).sum(axis=1) - 2 * centres @ scan.points.T
    return scan.only((squares > (radii**2 - (centres**2).sum(axis=1))[:, None]).all(axis=0))


def with_random_holes(scan: Mesh, count: int, rng: Rng) -> Mesh:
    centres = scan.points[rng.integers(len(scan.points), size=count)]
    return with_holes(scan, centres, rng.uniform(3, 11, count))


def with_debris(scan: Mesh, count: int, rng: Rng) -> Mesh:
    places = unit_vectors(rng.normal(size=(count, 3))) * rng.uniform(160, 260, (count, 1))
    return join([scan, *(ellipsoid(place, rng.uniform(2, 14, 3), rings=6) for place in places)])


def _range(scene: Mesh, view: Floats, rng: Rng) -> Mesh:
    scan = range_image(scene, view, rng.uniform(1.1, 1.8))
    errors = rng.normal(0, rng.uniform(0.05, 0.35), len(scan.points))
    spikes = rng.random(len(errors)) < rng.uniform(0, 0.006)
    errors[spikes] = rng.laplace(0, 7, spikes.sum())
    scan = with_random_holes(scan.moved(errors[:, None] * view[2]), int(rng.integers(9)), rng)
    return with_debris(scan, int(rng.integers(5)), rng)


def _all_round(scene: Mesh, view: Floats, rng: Rng) -> Mesh:
    scan = outer_surface(scene, any_turn(rng), affordable_step(scene, rng.uniform(1.4, 2.0)))
    return scan.moved(rng.normal(0, rng.uniform(0.02, 0.1), scan.points.shape))


def _coarse(scene: Mesh, view: Floats, rng: Rng) -> Mesh:
    scan = outer_surface(scene, any_turn(rng), affordable_step(scene, rng.uniform(2.3, 3.6)))
    scan = softened(scan, int(rng.integers(3)))
    scan = scan.moved(rng.uniform(0.1, 0.45) * random_field(scan.points, 7, rng, 3))
    ragged_back = rng.uniform(-120, 5) + 12 * random_field(scan.points, 25, rng)[:, 0]
    scan = scan.only(scan.points @ view[2] > ragged_back)
    return with_debris(
        with_random_holes(scan, int(rng.integers(4)), rng), int(rng.integers(8)), rng
    )


def _cloud(scene: Mesh, view: Floats, rng: Rng) -> Mesh:
    sweep, step = rng.uniform(25, 65), rng.uniform(1.8, 2.6)
    frames = [range_image(scene, turn(yaw) @ view, step) for yaw in (-sweep, 0, sweep)]
    points = np.vstack([frame.points for frame in frames])
    points += rng.normal(0, rng.uniform(0.1, 0.4), points.shape)
    strays = rng.uniform(-180, 180, (int(len(points) * rng.uniform(0, 0.02)), 3))
    points = np.vstack([points, strays])
    return Mesh.cloud(points[rng.permutation(len(points))])


SCANNERS: dict[str, Callable[[Mesh, Floats, Rng], Mesh]] = {
    "range": _range,
    "all_round": _all_round,
    "coarse": _coarse,
    "cloud": _cloud,
}
