"""Simulated scans of a model's own people, with their ground truth."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.similarity import Similarity
from ..model.landmarks import MULTI_PIE_NAMES
from ..model.morphable import MorphableModel
from ..scan import Scan
from ..units import MILLIMETRES_PER
from .people import EXPRESSIONS, expression_weights, individual, with_fuller_eyes, with_lowered_lids
from .props import PROPS, hair_growth, hand_over_mouth
from .scanners import SCANNERS, outer_surface, softened, with_holes
from .shapes import Mesh, Rng, any_turn, join, random_field, turn

HARDSHIPS = ("half_face", "hand_over_mouth", "profile", "face_only")
_PROP_CHANCES = {
    "long_hair": 0.2,
    "hat": 0.06,
    "beard": 0.06,
    "glasses": 0.06,
    "collar": 0.2,
    "shoulders": 0.25,
    "wall": 0.08,
}
_BROWS = slice(17, 27)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What to simulate. A choice left at None is made at random.

    scanner, expression, props, hardship: names from SCANNERS, EXPRESSIONS, PROPS and HARDSHIPS.
    hair: its thickness in millimetres.
    spread: scales the identity coefficients. oddness: millimetres of shape outside the model.
    varied_eyes: lids and eyeballs also vary in ways that the model's identities do not.
    person: a seed for who is scanned, so that one person can be scanned again.
    posed: any rotation, position and unit; otherwise the scan stays in the head frame.
    """

    scanner: str | None = None
    expression: str | None = None
    hair: float | None = None
    props: tuple[str, ...] | None = None
    hardship: str | None = None  # None is no hardship
    spread: float = 1.0
    oddness: float = 1.0
    varied_eyes: bool = False
    person: int | None = None
    posed: bool = True


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatedScan:
    """A scan, its recipe with every choice made, and the true head.

    vertices (v, 3) and landmarks (68, 3) are in the head frame, which `to_scan` takes to the scan.
    """

    scan: Scan
    recipe: Recipe
    vertices: Floats
    landmarks: Floats
    to_scan: Similarity
    identity: Floats
    expression: Floats


class Simulator:
    """Makes scans of people drawn from `model`. One seed and recipe always give one scan."""

    def __init__(self, model: MorphableModel) -> None:
        self.model = model
        self._hair = hair_growth(model)
        self._spots = model.spots(MULTI_PIE_NAMES)

    def scan(self, seed: int, recipe: Recipe | None = None) -> SimulatedScan:
        rng = np.random.default_rng([seed, 0])
        recipe = _completed(recipe or Recipe(), seed, rng)
        person = np.random.default_rng([recipe.person or 0, 1])
        identity = recipe.spread * person.normal(size=len(self.model.identity))
        expression = expression_weights(self.model, str(recipe.expression), rng)
        if recipe.varied_eyes:
            expression = with_lowered_lids(self.model, expression, person)
        vertices = individual(self.model, identity, expression, recipe.oddness, person)
        if recipe.varied_eyes:
            vertices = with_fuller_eyes(self.model, vertices, person)
        landmarks = self._spots.on(vertices)
        seen = _captured(self.dressed(vertices, recipe, rng), landmarks, recipe, rng)
        to_scan = any_pose(rng) if recipe.posed else Similarity()
        return SimulatedScan(
            scan=Scan(to_scan.apply(seen.points), seen.triangles.astype(np.int32)),
            recipe=recipe,
            vertices=vertices,
            landmarks=landmarks,
            to_scan=to_scan,
            identity=identity,
            expression=expression,
        )

    def dressed(self, vertices: Floats, recipe: Recipe, rng: Rng) -> Mesh:
        """The scene before the scanner: a head (v, 3) with its hair and props."""
        thickness = (recipe.hair or 0) * (1 + 0.15 * random_field(vertices, 12, rng))
        head = Mesh(vertices + thickness * self._hair, self.model.triangles)
        landmarks = self._spots.on(vertices)
        props = [PROPS[name](landmarks, rng) for name in recipe.props or ()]
        if recipe.hardship == "hand_over_mouth":
            props.append(hand_over_mouth(landmarks, rng))
        return join([head, *props])


def _completed(recipe: Recipe, seed: int, rng: Rng) -> Recipe:
    scanner = "range" if recipe.hardship == "profile" else str(rng.choice(list(SCANNERS)))
    expression = str(rng.choice(list(EXPRESSIONS))) if rng.random() < 0.65 else "neutral"
    hair = max(rng.uniform(-5, 25), 0)
    props = tuple(name for name, chance in _PROP_CHANCES.items() if rng.random() < chance)
    return replace(
        recipe,
        scanner=recipe.scanner or scanner,
        expression=recipe.expression or expression,
        hair=hair if recipe.hair is None else recipe.hair,
        props=props if recipe.props is None else recipe.props,
        person=seed if recipe.person is None else recipe.person,
    )


def _captured(scene: Mesh, landmarks: Floats, recipe: Recipe, rng: Rng) -> Mesh:
    side = rng.choice([-1, 1])
    yaw = side * rng.uniform(70, 95) if recipe.hardship == "profile" else rng.normal(0, 15)
    view = turn(yaw, rng.normal(0, 12), rng.normal(0, 6))
    seen = SCANNERS[str(recipe.scanner)](scene, view, rng)
    if recipe.scanner == "range" and rng.random() < 0.5:  # dark brows return no light
        brows = landmarks[_BROWS] + rng.normal(0, [3, 3, 0]) + rng.normal(0, [3, 1.5, 0], (10, 3))
        seen = with_holes(seen, brows, rng.uniform(2, 6) * rng.uniform(0.7, 1.3, 10))
    if recipe.hardship == "half_face":
        seen = seen.only(side * seen.points[:, 0] > rng.uniform(-12, 8))
    if recipe.hardship == "face_only":
        reach = (seen.points - landmarks[17:].mean(axis=0)) / [78, 95, 85]
        seen = seen.only((reach**2).sum(axis=1) < rng.uniform(0.8, 1.3))
    return seen


def any_pose(rng: Rng) -> Similarity:
    """Any rotation and position, in a common unit or an arbitrary one."""
    scale = float(1 / rng.choice([*MILLIMETRES_PER.values(), 10 ** rng.uniform(-1, 3)]))
    return Similarity(any_turn(rng), scale, scale * rng.normal(0, 400, 3))


def sample_scan(model: MorphableModel) -> Scan:
    """A tidy all-round scan of a gently smiling person, in the head frame, for a first try."""
    rng = np.random.default_rng(3)
    identity = 0.7 * rng.normal(size=len(model.identity))
    head = individual(model, identity, 0.4 * expression_weights(model, "smile", rng), 0.5, rng)
    scene = Simulator(model).dressed(head, Recipe(hair=9), rng)
    seen = softened(outer_surface(scene, turn(8, 12, 5), 1.2), 1)
    points = seen.points + rng.normal(0, 0.03, seen.points.shape)
    return Scan(points, seen.triangles.astype(np.int32))
