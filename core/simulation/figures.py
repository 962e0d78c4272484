"""Dressed bodies, from chibi to life size, that hang from a neck at the origin."""

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import unit_vectors
from .props import hand
from .scenes import Material, Part, cloth
from .shapes import Mesh, Rng, any_turn, ellipsoid, join, limb, torus, turn
from .toons import mirrored


def figure(neck: Floats, size: float, skin: Material, rng: Rng) -> list[Part]:
    """A body `size` times as tall as a person's, in a T pose, an A pose or with its arms down."""
    rings, girth = int(rng.choice([5, 8, 14])), rng.uniform(0.7, 1.25) / size**0.35
    chest = np.array([150 * girth, 190, 100 * girth])
    if rng.random() < 0.15:  # a barrel of a body
        chest *= rng.uniform([1.2, 1.1, 1.6], [1.8, 1.4, 2.6])
    torso = [
        ellipsoid(np.array([0, -185, 0]), chest, boxiness=rng.uniform(2.2, 4), rings=rings),
        ellipsoid(
            np.array([0, -450, 0]), chest * rng.uniform(0.8, 1.15), boxiness=2.5, rings=rings
        ),
    ]
    if rng.random() < 0.4:
        breast = np.full(3, rng.uniform(40, 75))
        torso.append(mirrored(ellipsoid(chest * [0.45, -0.95, 0.7], breast, rings=rings)))
    top, bottom = (skin if rng.random() < 0.15 else cloth(rng) for _ in range(2))
    arm, palm = _arm(chest[0], girth, rng)
    pieces = [(join(torso), top), (arm, top if rng.random() < 0.6 else skin), (palm, skin)]
    pieces += [(_legs(girth, rings, rng), bottom)]
    if rng.random() < 0.35:
        skirt = ellipsoid(np.array([0, -800, 0]), chest * rng.uniform(1.4, 2.2), rings=rings)
        pieces.append((skirt.only(skirt.points[:, 1] > -830), cloth(rng)))
    if rng.random() < 0.6:
        collar = torus(rng.uniform(50, 80), rng.uniform(8, 28), rings=6).turned(turn(pitch=-70))
        pieces.append((collar, cloth(rng)))
    pieces += [(_trimming(chest, rng), cloth(rng)) for _ in range(rng.poisson(3))]
    return [Part(Mesh(mesh.points * size + neck, mesh.triangles), stuff) for mesh, stuff in pieces]


def contraption(rng: Rng) -> list[Part]:
    """A symmetric heap of solids, as furniture, vehicles and props are."""
    rings, paint = int(rng.choice([4, 6, 10, 20])), [cloth(rng) for _ in range(3)]
    body = ellipsoid(
        np.zeros(3), rng.uniform(40, 130, 3), boxiness=rng.uniform(1.6, 6), rings=rings
    )
    parts = [Part(body, paint[0])]
    for _ in range(rng.integers(1, 9)):
        radii = np.exp(rng.uniform(2.2, 4) + rng.normal(0, 0.5, 3))
        piece = ellipsoid(np.zeros(3), radii, boxiness=rng.uniform(1.2, 6), rings=rings)
        piece = piece.turned(any_turn(rng) if rng.random() < 0.5 else np.eye(3))
        place = body.points[rng.integers(len(body.points))]
        parts.append(Part(mirrored(piece.moved(place)), paint[rng.integers(3)]))
    return parts


def _arm(shoulder_width: float, girth: float, rng: Rng) -> tuple[Mesh, Mesh]:
    droop = rng.choice([0, 45, 78]) + rng.normal(0, 5)
    axes = turn(rng.normal(-5, 8), 0, -droop)
    shoulder = np.array([0.9 * shoulder_width, -65, 0])
    elbow = shoulder + 280 * axes[:, 0]
    wrist = elbow + 250 * unit_vectors(axes[:, 0] + [0, 0, rng.uniform(0, 0.5)])
    arm = join([limb(shoulder, elbow, 46 * girth), limb(elbow, wrist, rng.uniform(30, 55) * girth)])
    palm = hand(rng).turned(axes @ turn(pitch=rng.uniform(-100, 10)))
    palm = Mesh(palm.points * girth + wrist + 70 * axes[:, 0], palm.triangles)
    return mirrored(arm), mirrored(palm)


def _legs(girth: float, rings: int, rng: Rng) -> Mesh:
    hip = np.array([80 * girth, -600, 0])
    knee = hip + np.array([rng.uniform(0, 50), -400, 15])
    ankle = knee + np.array([rng.uniform(0, 40), -400, -20])
    shoe = np.array([48, 42, 125]) * girth * rng.uniform(0.8, 1.4)
    foot = ellipsoid(ankle + np.array([0, -40, 55]), shoe, boxiness=2.7, rings=rings)
    return mirrored(join([limb(hip, knee, 74 * girth), limb(knee, ankle, 52 * girth), foot]))


def _trimming(chest: Floats, rng: Rng) -> Mesh:
    """Buttons, bows, pockets, armour, a pack or a staff."""
    if rng.random() < 0.12:
        foot = np.array([rng.uniform(200, 400), -1200, rng.uniform(-150, 150)])
        return limb(foot, foot * [rng.uniform(-1, 1), 0, 1] + [0, 150, 0], rng.uniform(8, 25))
    angle = rng.choice([0, rng.uniform(0, np.pi)])
    place = chest * [np.sin(angle), 0, np.cos(angle)] - [0, rng.uniform(30, 600), 0]
    radii = np.exp(rng.uniform(2.3, 4.3) + rng.normal(0, 0.4, 3))
    piece = ellipsoid(np.zeros(3), radii, boxiness=rng.uniform(1.2, 6), rings=6)
    return mirrored(piece.turned(any_turn(rng)).moved(place))
