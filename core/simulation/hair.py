"""Hair as artists model it, and what else is worn on a head of any proportions."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import unit_vectors
from .shapes import Mesh, Rng, ellipsoid, join, limb, random_field, sheet, torus, turn
from .toons import mirrored


@dataclass(frozen=True, eq=False)
class Skull:
    """The `centre` and `radii` (3,) of a head's box, and its 68 `points`."""

    centre: Floats
    radii: Floats
    points: Floats

    @classmethod
    def of(cls, vertices: Floats, points: Floats) -> "Skull":
        upper = vertices[vertices[:, 1] > 15]
        low, high = upper.min(axis=0), upper.max(axis=0)
        radii = np.array([high[0], high[1] - 10, (high[2] - low[2]) / 2])
        return cls(np.array([0, 10, (high[2] + low[2]) / 2]), radii, points)

    def draped(self, around: Floats, down: Floats, lift: Floats | float) -> Floats:
        """Points (..., 3) on a dome over the skull that falls straight below its equator.

        `around` is in radians from the front, and `down` is 0 at the crown and 1 at the equator.
        """
        polar = np.minimum(down, 1) * np.pi / 2
        ring = np.sin(polar) ** 0.75
        rays = np.stack([ring * np.sin(around), np.cos(polar), ring * np.cos(around)], axis=-1)
        points: Floats = self.centre + rays * (self.radii + np.asarray(lift)[..., None])
        points[..., 1] -= np.maximum(down - 1, 0) * 130
        return points

    def down_to(self, height: float) -> float:
        """The `down` at which the dome reaches a height."""
        above = height - self.centre[1]
        if above < 0:
            return float(1 - above / 130)
        return float(np.arccos(min(above / self.radii[1], 0.95)) * 2 / np.pi)


def shell(skull: Skull, lift: float, fringe: float, length: float, rng: Rng) -> Mesh:
    """A helmet of hair or a hood, open at the face below the height `fringe`."""
    columns = int(rng.choice([17, 33, 73]))
    around = np.linspace(-np.pi, np.pi, columns)
    opening, edge = rng.uniform(0.65, 1.35), rng.uniform(0.05, 0.5)
    behind = np.clip((np.abs(around) - opening) / edge, 0, 1)
    front = skull.down_to(fringe) + rng.normal(0, 0.1) * around + rng.uniform(0, 0.2) * around**2
    ends = front + behind * (length - front) + rng.uniform(0, 0.07) * rng.normal(size=columns)
    down = np.linspace(0, 1, 14)[:, None] * np.maximum(ends, 0.1)
    lifts = lift + rng.uniform(0, 2.5) * rng.normal(size=columns) * np.minimum(down * 2, 1)
    lifts += rng.normal(0, 14) * np.maximum(down - 1, 0)
    lifts[-1] -= lift * rng.random()
    return sheet(skull.draped(np.broadcast_to(around, down.shape), down, lifts))


def locks(skull: Skull, lift: float, fringe: float, length: float, rng: Rng) -> Mesh:
    """Tapered strands from the crown: a fringe in front, and longer ones round the head."""
    count, width = int(rng.integers(10, 40)), rng.uniform(0.06, 0.22)
    along, across = np.linspace(0, 1, 9)[:, None], np.linspace(-1, 1, 3)
    sweep, ridge, flare = rng.normal(0, 0.25), rng.uniform(0.5, 6), rng.exponential(8)
    taper = (1 - along ** rng.uniform(2, 8)) * across
    strands = []
    for start in np.clip(rng.normal(0, 1.3, count), -np.pi, np.pi):
        in_front = abs(start) < 0.75
        end = (
            skull.down_to(fringe + rng.normal(0, 9)) if in_front else length * rng.uniform(0.7, 1.1)
        )
        around = start + (sweep * in_front + rng.normal(0, 0.12)) * along**2 + width * taper
        lifts = lift + rng.uniform(0, 5) + ridge * (1 - np.abs(across))
        lifts = lifts + along**3 * (-0.6 * lift if in_front else flare * rng.random())
        down = np.broadcast_to(0.1 + along * (end - 0.1), around.shape)
        strands.append(sheet(skull.draped(around, down, lifts)))
    return join(strands)


def ornaments(skull: Skull, rng: Rng) -> Mesh:
    """Buns, tails, horns, spikes, bows or headphones, in pairs."""
    pieces = []
    for _ in range(rng.choice([1, 1, 2, 7])):
        root = skull.draped(np.array(rng.uniform(0.7, 3)), np.array(rng.uniform(0.15, 1.1)), 6)
        size = np.exp(rng.uniform(2.2, 3.7)) * np.array([1, rng.choice([1, 1, 2, 4]), 1])
        piece = ellipsoid(size * [0, 0.7, 0], size, boxiness=rng.uniform(1, 3), rings=8)
        tilt = rng.uniform(0, 70) if size[1] < 70 else rng.uniform(140, 180)
        pieces.append(piece.turned(turn(roll=-tilt)).moved(root))
    return mirrored(join(pieces))


def hat(skull: Skull, rng: Rng) -> Mesh:
    rim = skull.points[17:27, 1].max() + rng.uniform(-2, 30)
    height = max(skull.centre[1] + skull.radii[1] - rim, 20) * rng.uniform(1.15, 2.2)
    base = np.array([0, rim, skull.centre[2]])
    radii = np.array([skull.radii[0] + 10, height, skull.radii[2] + 10])
    crown = ellipsoid(base, radii, boxiness=rng.uniform(1.5, 5), rings=12)
    crown.points[:, 1] = np.maximum(crown.points[:, 1], rim)
    reach = radii * rng.uniform(0.9, 1.8) * [1, 0, 1] + [0, rng.uniform(2, 12), 0]
    brim = ellipsoid(base + np.array([0, 3, rng.uniform(0, 35)]), reach, rings=10)
    return join([crown, brim]).moved(-base).turned(turn(pitch=rng.normal(-6, 7))).moved(base)


def spectacles(skull: Skull, rng: Rng) -> Mesh:
    """Round or square frames, sometimes with lenses that cannot be seen through."""
    points = skull.points
    eye = (points[42] + points[45]) / 2
    radius = min((points[45, 0] - points[42, 0]) / 2 + rng.uniform(6, 13), max(eye[0] - 2, 8))
    wire, squash = rng.uniform(0.8, 3), np.array([1, rng.uniform(0.6, 1), 1])
    eye[2] = max(points[27, 2], points[42:48, 2].max() + 4) + rng.uniform(2, 8)
    ring = torus(radius, wire, rings=6)
    if rng.random() < 0.2:
        ring = join([ring, ellipsoid(np.zeros(3), np.array([radius, radius, 2]), rings=8)])
    outer, inner = eye + np.array([radius, 3, 0]), eye + np.array([-radius, 4, 0])
    ear = np.array([skull.radii[0] + 2, 5, skull.centre[2]])
    hinge = np.array([max(outer[0], 0.9 * ear[0]) + 1, outer[1], outer[2] - 6])
    rods = [
        limb(a, b, wire) for a, b in ((outer, hinge), (hinge, ear), (inner, inner * [-1, 1, 1]))
    ]
    return mirrored(join([Mesh(ring.points * squash + eye, ring.triangles), *rods]))


def moustache(points: Floats, rng: Rng) -> Mesh:
    size = np.array(
        [points[54, 0] * rng.uniform(0.4, 0.9) + 3, rng.uniform(3, 9), rng.uniform(4, 9)]
    )
    half = ellipsoid(size * [0.8, 0, 0], size, boxiness=rng.uniform(1.4, 2.5), rings=8)
    half = half.turned(turn(rng.uniform(10, 30), 0, rng.uniform(-35, 5)))
    return mirrored(half.moved((points[33] + points[51]) / 2))


def beard(points: Floats, rng: Rng) -> Mesh:
    length = rng.uniform(18, 60)
    top = points[57, 1] + rng.uniform(-8, 18)
    radii = np.array([abs(points[12, 0]) * rng.uniform(0.4, 1.25) + 4, length, rng.uniform(32, 48)])
    centre = np.array([0, top - length, points[57, 2] - radii[2] + rng.uniform(3, 16)])
    return ellipsoid(centre, radii, boxiness=rng.uniform(1.7, 3), rings=14)


def face_mask(points: Floats, rng: Rng) -> Mesh:
    """Cloth from the bridge of the nose to under the chin, stretched over what is beneath."""
    top, bottom = points[28, 1] + rng.uniform(-8, 4), points[8, 1] - rng.uniform(4, 14)
    across, down = np.meshgrid(np.linspace(-1, 1, 21), np.linspace(0, 1, 24))
    slack = rng.uniform(3, 10)
    levels = [bottom, points[8, 1] + 4, points[57, 1], points[30, 1], top]
    depths = [points[8, 2] - 25, points[8, 2] + slack, points[51, 2] + slack + 3]
    y = top + down * (bottom - top)
    ridge = np.interp(y, levels, [*depths, points[30, 2] + 4, points[28, 2] + 4])
    side = points[[2, 14], 2].mean() + 8
    z = side + (ridge - side) * (1 - np.abs(across) ** rng.uniform(1.7, 2.6))
    z += rng.uniform(0, 1.5) * np.sin(down * rng.uniform(12, 26))
    y += across**2 * (down * 26 - rng.uniform(4, 14))
    mask = sheet(np.stack([across * (abs(points[14, 0]) + 4) * (1 - 0.2 * down**2), y, z], axis=-1))
    return mask.moved(random_field(mask.points, 14, rng) * unit_vectors(mask.points))
