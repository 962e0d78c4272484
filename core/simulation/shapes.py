"""Simple solids and random fields, from which props and non-faces are built."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Ints, Mask
from ..geometry.mesh import lengths, unit_vectors

Rng = np.random.Generator


@dataclass(frozen=True, eq=False)
class Mesh:
    """Points (n, 3) and triangles (m, 3), wound outwards. A point cloud has no triangles."""

    points: Floats
    triangles: Ints

    @classmethod
    def cloud(cls, points: Floats) -> "Mesh":
        return cls(points, np.empty((0, 3), int))

    def moved(self, offsets: Floats) -> "Mesh":
        return Mesh(self.points + offsets, self.triangles)

    def turned(self, rotation: Floats) -> "Mesh":
        return Mesh(self.points @ rotation.T, self.triangles)

    def only(self, kept: Mask) -> "Mesh":
        """The `kept` points, and the triangles that lose no corner."""
        triangles = self.triangles[kept[self.triangles].all(axis=1)]
        return Mesh(self.points[kept], (np.cumsum(kept) - 1)[triangles])

    def without_loose_points(self) -> "Mesh":
        return self.only(np.bincount(self.triangles.ravel(), minlength=len(self.points)) > 0)


def join(meshes: Iterable[Mesh]) -> Mesh:
    parts = list(meshes)
    starts = np.cumsum([0] + [len(part.points) for part in parts])
    triangles = [part.triangles + start for part, start in zip(parts, starts, strict=False)]
    return Mesh(np.vstack([part.points for part in parts]), np.vstack(triangles))


def random_field(points: Floats, width: float, rng: Rng, channels: int = 1) -> Floats:
    """Smooth noise (n, channels) of unit variance, correlated over about `width`."""
    waves = 24
    directions = rng.normal(0, 1 / width, (3, waves)).astype(np.float32)
    phases = points.astype(np.float32) @ directions + rng.uniform(0, 7, waves).astype(np.float32)
    mix = rng.choice([-1.0, 1.0], (waves, channels)) * np.sqrt(2 / waves)
    field: Floats = np.sin(phases) @ mix.astype(np.float32)
    return field


def turn(yaw: float = 0, pitch: float = 0, roll: float = 0) -> Floats:
    """The rotation matrix for angles in degrees about Y, then X, then Z."""
    matrix: Floats = Rotation.from_euler("yxz", [yaw, pitch, roll], degrees=True).as_matrix()
    return matrix


def any_turn(rng: Rng) -> Floats:
    matrix: Floats = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return matrix


def sheet(grid: Floats) -> Mesh:
    """Triangulate (rows, columns, 3) points: facing +Z if columns follow X and rows follow Y."""
    number = np.arange(grid.shape[0] * grid.shape[1]).reshape(grid.shape[:2])
    quads = np.stack([number[:-1, :-1], number[:-1, 1:], number[1:, 1:], number[1:, :-1]], axis=-1)
    return Mesh(grid.reshape(-1, 3), quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def ellipsoid(centre: Floats, radii: Floats, *, boxiness: float = 2, rings: int = 16) -> Mesh:
    """A superellipsoid: `boxiness` 2 is round, and higher values approach a box."""
    around, up = np.meshgrid(
        np.linspace(-np.pi, np.pi, 2 * rings + 1), np.linspace(-np.pi / 2, np.pi / 2, rings + 1)
    )
    rays = np.stack([np.sin(around) * np.cos(up), np.sin(up), np.cos(around) * np.cos(up)], -1)
    return sheet(centre + radii * rays / np.linalg.norm(rays, boxiness, axis=-1, keepdims=True))


def limb(start: Floats, end: Floats, radius: float) -> Mesh:
    """A rounded rod between two points."""
    along = unit_vectors(end - start)
    across = unit_vectors(np.cross(along, np.eye(3)[np.abs(along).argmin()]))
    ball = ellipsoid(np.zeros(3), np.full(3, radius), rings=7)
    rod = ball.moved(np.sign(ball.points) * [0, float(lengths(end - start)) / 2, 0])
    frame = np.column_stack([across, along, np.cross(across, along)])
    return rod.turned(frame).moved((start + end) / 2)


def torus(radius: float, thickness: float, *, rings: int = 10) -> Mesh:
    """A ring round the Z axis; `thickness` is the radius of its tube."""
    around, through = np.meshgrid(
        np.linspace(0, 2 * np.pi, 3 * rings + 1), np.linspace(0, 2 * np.pi, rings + 1)
    )
    reach = radius + thickness * np.cos(through)
    return sheet(
        np.stack([reach * np.cos(around), reach * np.sin(around), thickness * np.sin(through)], -1)
    )
