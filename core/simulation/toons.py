"""Cartoon heads that owe nothing to the model: simple solids, with features laid out on them."""

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from ..geometry.raster import Window, rasterise
from .face_paint import EYES, INNER_LIPS, OUTER_LIPS
from .shapes import Mesh, Rng, ellipsoid, join, limb, turn

_FRONT = 82.0


def _between(low: float, high: float, rng: Rng) -> float:
    """Spread evenly on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def lay_out(roundness: float, rng: Rng) -> Floats:
    """The inner points of a cartoon face, as (68, 3) without depth or jaw line."""
    points = np.zeros((68, 3))
    width = rng.uniform(22, 37) if rng.random() < 0.75 else rng.uniform(9, 22)
    height = min(width * _between(0.4, 1.25 if width > 22 else 1.9, rng), 42)
    if rng.random() < 0.04:
        height = 1
    tilt, upper_share = rng.normal(0.08, 0.1) * width, rng.uniform(0.45, 0.7)
    along = np.array([0, 0.28, 0.7, 1])
    arch = (1 - (2 * along - 1) ** 2) ** roundness
    skew = 1 + rng.normal(0, 0.12) * np.array([0, 1, -1, 0])
    brow_along = np.linspace(0, 1, 5)
    brow_x = 44 + rng.uniform(-2, 9) - brow_along * min(width + rng.uniform(0, 14), 38)
    brow_y = upper_share * height + rng.uniform(5, 18) + rng.normal(0, 5) * (brow_along - 0.5)
    brow_y += rng.uniform(0, 6) * (0.6 - (2 * brow_along - 1) ** 2)
    for (upper, lower, brow), side in zip(EYES, (-1, 1), strict=True):
        points[upper, 0] = points[lower, 0] = side * (44 - along * width)
        points[upper, 1] = upper_share * height * arch * skew - tilt * along
        points[lower, 1] = (upper_share - 1) * height * arch - tilt * along
        points[brow, :2] = np.column_stack([side * brow_x, brow_y])
    under = points[36:48, 1].min()
    mouth = min(-_between(30, 88, rng), under - 12)
    tip, nose = mouth * rng.uniform(0.4, 0.68), _between(3, 17, rng)
    base = max(tip - nose * rng.uniform(0.6, 1), tip + 0.65 * (mouth - tip))
    points[27:31, 1] = np.linspace(0, tip, 4)
    points[31:36, 0] = nose * 0.8 * np.linspace(-1, 1, 5)
    points[31:36, 1] = base + (tip - base) * np.array([0.2, 0.06, 0, 0.06, 0.2])
    _lay_out_mouth(points, mouth, base - mouth, rng)
    return points


def _lay_out_mouth(points: Floats, level: float, room: float, rng: Rng) -> None:
    half = _between(5, 36, rng)
    smile = np.clip(rng.normal(0.12, 0.17) * half, -6, 0.9 * room)
    gap = rng.uniform(0.1, 0.8) * min(half + 4, 22) if rng.random() < 0.3 else 0.3
    lip = min(rng.uniform(0.08, 0.3) * half + 0.5, 0.45 * room)
    outer, inner = (
        np.array([-1, -0.66, -0.3, 0, 0.3, 0.66, 1]),
        np.array([-0.94, -0.4, 0, 0.4, 0.94]),
    )
    for rows, across, rise in (
        (OUTER_LIPS[0], outer, lip),
        (OUTER_LIPS[1], outer, -gap - 1.2 * lip),
        (INNER_LIPS[0], inner, 0),
        (INNER_LIPS[1], inner, -gap),
    ):
        points[rows, 0] = half * across
        arch = np.maximum(1 - (across / across[-1]) ** 2, 0) ** 0.7
        points[rows, 1] = level + smile * (across**2 - 0.5) + rise * arch


def toon_head(points: Floats, rng: Rng) -> tuple[Mesh, Mesh]:
    """The skull that carries the laid-out points, and its nose, muzzle, ears and neck."""
    chin, top = points[57, 1] - _between(9, 42, rng), rng.uniform(45, 115)
    top = max(top, points[17:27, 1].max() + 12)
    jaw, hanging = chin, rng.random() < 0.12
    if hanging:  # an ape's or a horse's muzzle hangs below the skull
        chin = points[33, 1] - rng.uniform(0, 20)
    radii = np.array([rng.uniform(52, 90), (top - chin) / 2, rng.uniform(55, 90)])
    centre = np.array([0, (top + chin) / 2, _FRONT - radii[2]])
    rings = int(rng.integers(6, 22)) if rng.random() < 0.45 else 44
    boxiness = rng.uniform(2, 3.2) if rng.random() < 0.9 else rng.uniform(4, 10)
    skull = ellipsoid(centre, radii, boxiness=boxiness, rings=rings)
    x, y, z = skull.points.T
    low = np.clip(y / chin, 0, 1)
    x *= 1 - rng.uniform(-0.25, 0.5) * low ** rng.uniform(1, 2.5)
    z += (_FRONT - 8 - z) * low**2 * rng.uniform(0.2, 0.8)  # a chin lies under the face
    front = np.clip((z - centre[2]) / radii[2], 0, 1)
    tip, mouth = points[30, 1], points[62, 1]
    snout = rng.uniform(15, 60) if rng.random() < 0.22 else rng.uniform(0, 14)
    spread = (x / rng.uniform(18, 40)) ** 2 + ((y - (tip + mouth) / 2) / (0.4 * -mouth)) ** 2
    z += front * snout * np.exp(-(spread ** rng.uniform(1, 2)) / 2)
    extras = _lower_face(points, centre, radii, jaw, min(rings, 20), rng)
    extras.append(_ears(centre, radii, min(rings, 10), rng))
    if rng.random() < 0.9:
        depth = front_depth(join([skull, *extras]), points[30:31])[0]
        extras.append(_nose(points, depth, min(rings, 12), rng))
    return skull, join(extras)


def _lower_face(
    points: Floats, centre: Floats, radii: Floats, jaw: float, rings: int, rng: Rng
) -> list[Mesh]:
    """The neck, and any muzzle or jowls, for a chin at the height `jaw`."""
    tip, base = points[30, 1], centre - [0, radii[1], 0]
    hanging = base[1] > jaw + 1
    pieces = [limb(base + np.array([0, 25, 0]), base - [0, 45, 5], rng.uniform(12, 42))]
    if hanging and rng.random() < 0.5:
        pieces = []
    if hanging or rng.random() < 0.12:
        size = np.array([points[54, 0], (tip - jaw) / 2, 0]) + rng.uniform([5, 4, 25], [22, 12, 58])
        place = np.array([0, (tip + jaw) / 2 + 5, _FRONT - 25])
        pieces.append(ellipsoid(place, size, boxiness=rng.uniform(2, 4), rings=rings))
    elif rng.random() < 0.14:
        size = radii * rng.uniform([1, 0.7, 0.9], [1.4, 1.1, 1.2])
        place = np.array([0, jaw - 0.2 * size[1], _FRONT - size[2] - rng.uniform(12, 30)])
        pieces.append(ellipsoid(place, size, rings=rings))
    return pieces


def _nose(points: Floats, depth: float, rings: int, rng: Rng) -> Mesh:
    tip, width = points[30, 1], points[35, 0] / 0.8
    drop, height = tip - points[33, 1], width * rng.uniform(0.5, 1.7)
    if rng.random() < 0.45:
        return ellipsoid(np.array([0, tip, depth]), np.array([width, drop, height]), rings=rings)
    # A ridge from between the eyes, sharp or rounded.
    ridge = ellipsoid(np.zeros(3), np.ones(3), boxiness=rng.uniform(1, 1.8), rings=rings // 2 * 2)
    x, y, z = ridge.points.T
    y = y * np.where(y > 0, -tip * rng.uniform(0.6, 1.3), drop * 1.3)
    moved = np.column_stack([1.3 * width * x, tip + y, depth - 3 + (height + 3) * z])
    return Mesh(moved, ridge.triangles)


def _ears(centre: Floats, radii: Floats, rings: int, rng: Rng) -> Mesh:
    """A person's, an elf's or a monkey's at the sides, or an animal's on top."""
    angle = rng.uniform(35, 70) if rng.random() < 0.2 else rng.uniform(-20, 5)
    size = np.array([_between(8, 45, rng), rng.uniform(12, 27), rng.uniform(4, 10)])
    ear = ellipsoid(size * [0.5, 0, 0], size, boxiness=rng.uniform(1.2, 2.5), rings=rings)
    cupped = np.abs(ear.points[:, 1:2]) ** 2 / size[1] * np.array([0, 0, 0.5])
    ear = ear.moved(cupped).turned(turn(rng.uniform(0, 40), 0, angle + rng.uniform(0, 25)))
    return mirrored(ear.moved(centre + 0.95 * radii * turn(roll=angle)[:, 0]))


def mirrored(half: Mesh) -> Mesh:
    """The mesh with its mirror image across the middle of the head."""
    return join([half, Mesh(half.points * [-1, 1, 1], half.triangles[:, ::-1])])


def front_depth(mesh: Mesh, points: Floats) -> Floats:
    """The mesh's depth (n,) under `points`, or that of its nearest outline."""
    window = Window.around(np.vstack([points - 6, points + 6]), 2.0)
    depth = rasterise(mesh.points, mesh.triangles, window).depth
    if not np.isfinite(depth).any():
        return np.full(len(points), _FRONT)
    nearest = ndimage.distance_transform_edt(
        np.isinf(depth), return_distances=False, return_indices=True
    )
    places = window.grid_coordinates(points).T[::-1]
    depths: Floats = ndimage.map_coordinates(depth[tuple(nearest)], places, order=1, mode="nearest")
    return depths


def jaw_line(skull: Mesh) -> Floats:
    """17 points (17, 3) along the skull's outline, from the level of the eyes round the chin."""
    vertices = skull.points[skull.points[:, 1] < 12]
    size = np.abs(vertices[:, :2]).max(axis=0)
    angles = np.linspace(np.pi, 2 * np.pi, 17)
    reach = vertices[:, :2] / size @ np.array([np.cos(angles), np.sin(angles)])
    weights = np.exp(25 * (reach + vertices[:, 2:] / 250))
    line: Floats = (weights / weights.sum(axis=0)).T @ vertices
    return line
