"""Whole scans of the harder kinds of face, with their true points, for trying the fit."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import lengths
from ..scan import Scan
from . import hair
from .props import PROPS
from .scanners import outer_surface, range_image
from .scenes import sample
from .shapes import Mesh, Rng, any_turn, ellipsoid, join, turn
from .simulator import Recipe, Simulator
from .subjects import Cast

CHARACTERS = ("modelled", "caricature", "toon")
PARTIAL_FACES = ("half_face", "profile", "hand_over_mouth", "mask", "beard", "ends_at_nose", "room")
UNSEEN = 10**8  # seeds from here on are left out of training and calibration
_BUST_MM = 230.0
_COLOURED_DENSITY = 0.8  # points a square millimetre


@dataclass(frozen=True, eq=False)
class Trial:
    """A scan in the axes of its head, in millimetres, and its true `points` (68, 3)."""

    scan: Scan
    points: Floats


def character(cast: Cast, seed: int, kind: str) -> Trial:
    """One of CHARACTERS, as a dense coloured cloud of its head and shoulders."""
    rng = np.random.default_rng(seed)
    subject = cast.subject(rng, kind)

    def density(points: Floats) -> Floats:
        return _COLOURED_DENSITY * (lengths(points) < 1.2 * _BUST_MM)

    splats = sample(subject.parts, subject.canvas, density, rng)
    splats = splats.only(lengths(splats.points) < _BUST_MM)
    return Trial(Scan(splats.points, colour=splats.values[:, :3].clip(0, 1)), subject.painted)


def partial_face(simulator: Simulator, seed: int, kind: str) -> Trial:
    """One of PARTIAL_FACES, of a person with a neutral expression."""
    hardship = kind if kind in PARTIAL_FACES[:3] else None
    scanner = None if hardship else "all_round"
    recipe = Recipe(expression="neutral", props=(), posed=False, hardship=hardship, scanner=scanner)
    person, rng = simulator.scan(seed, recipe), np.random.default_rng(seed)
    points, mesh = person.landmarks, Mesh(person.scan.points, person.scan.triangles)
    if kind in ("mask", "beard"):
        cover = hair.face_mask(points, rng) if kind == "mask" else _full_beard(points, rng)
        mesh = outer_surface(join([mesh, cover]), any_turn(rng), 1.6)
    elif kind == "ends_at_nose":
        mesh = mesh.only(mesh.points[:, 1] > points[33, 1] + rng.uniform(-5, 5))
    elif kind == "room":
        mesh = _in_a_room(mesh, points, rng)
    return Trial(Scan(mesh.points, mesh.triangles), points)


def _full_beard(points: Floats, rng: Rng) -> Mesh:
    """One that hides the mouth too."""
    length = rng.uniform(50, 70)
    centre = points[51] + np.array([0, 22 - length, -30])
    return ellipsoid(centre, np.array([58, length, 46]), boxiness=2.8, rings=24)


def _in_a_room(head: Mesh, points: Floats, rng: Rng) -> Mesh:
    """A cloud with points 4 mm apart: the person, a floor and a wall."""
    body = outer_surface(PROPS["body"](points, rng), np.eye(3), 4)
    across, along = rng.uniform(-1200, 1200, (2, 2, 360_000))
    floor = np.column_stack([across[0], np.full(len(across[0]), -1500), along[0] + 400])
    wall = np.column_stack([across[1], along[1] - 300, np.full(len(across[1]), -800)])
    seen = [range_image(head, turn(yaw), 4).points for yaw in (-40, 40)]
    return Mesh.cloud(np.vstack([*seen, body.points, floor, wall]))
