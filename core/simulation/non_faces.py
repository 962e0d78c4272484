"""Things that must never yield a head."""

from collections.abc import Callable

import numpy as np

from ..geometry.mesh import unit_vectors
from ..scan import Scan
from .props import hand
from .scanners import outer_surface
from .shapes import Mesh, Rng, any_turn, ellipsoid, join, limb, random_field, sheet, torus
from .simulator import any_pose


def _cube(rng: Rng) -> Mesh:
    corners = 80.0 * np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    quads = np.array(
        [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    )
    return Mesh(corners, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def _terrain(rng: Rng) -> Mesh:
    x, y = np.meshgrid(*2 * [np.linspace(-200, 200, 160)])
    ground = sheet(np.stack([x, y, np.zeros_like(x)], axis=-1))
    relief = rng.uniform(0.1, 0.4)
    heights = [relief * width * random_field(ground.points, width, rng) for width in (70, 25, 9)]
    return ground.moved(np.sum(heights, axis=0) * [0, 0, 1])


def _blob(rng: Rng) -> Mesh:
    ball = ellipsoid(np.zeros(3), rng.uniform(65, 120, 3), rings=80)
    bumps = [rng.uniform(0.1, 0.3) * w * random_field(ball.points, w, rng) for w in (45, 15)]
    return ball.moved(np.sum(bumps, axis=0) * unit_vectors(ball.points))


def _clutter(rng: Rng) -> Mesh:
    lumps = [
        ellipsoid(rng.normal(0, 45, 3), rng.uniform(10, 70, 3), boxiness=rng.uniform(2, 5))
        for _ in range(7)
    ]
    rods = [limb(rng.normal(0, 50, 3), rng.normal(0, 70, 3), rng.uniform(5, 20)) for _ in range(4)]
    return outer_surface(join(part.turned(any_turn(rng)) for part in lumps + rods), np.eye(3), 3)


NON_FACES: dict[str, Callable[[Rng], Mesh]] = {
    "cube": _cube,
    "sphere": lambda rng: ellipsoid(np.zeros(3), np.full(3, 90), rings=48),
    "torus": lambda rng: torus(80, rng.uniform(15, 50), rings=40),
    "terrain": _terrain,
    "blob": _blob,
    "clutter": _clutter,
    "hand": lambda rng: outer_surface(hand(rng), np.eye(3), 2),
}


def non_face(kind: str, seed: int = 0, *, posed: bool = True) -> Scan:
    """One of NON_FACES, in any pose and unit, or else about as large as a head in millimetres."""
    rng = np.random.default_rng(seed)
    mesh = NON_FACES[kind](rng)
    points = any_pose(rng).apply(mesh.points) if posed else mesh.points
    return Scan(points, mesh.triangles.astype(np.int32))
