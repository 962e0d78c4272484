"""A model's expressions, adapted to one head. Everything is in the head frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats, Ints, Mask, fade
from ..geometry.points import sphere_centre
from ..geometry.similarity import fit_similarity
from ..model.fissures import SHUT
from ..model.morphable import RIGID_PARTS, MorphableModel
from ..registration import Registration
from .evident import evident_expression
from .eyeball import Eyeball
from .gaze import LOOKS, turned
from .openings import BLINKS, Opening
from .skeleton import skeleton_of

_LID_OVERLAP = 0.4  # mm, so that no light shows between shut lids
_LONGEST_BLINK = 1.5  # times the model's
# A fit also uses subtler shapes, and small weights, to explain how a person is built.
_UNMISTAKABLE = ("jawOpen", "eyeBlink", "mouthSmile", "mouthPucker", "mouthFunnel", "cheekPuff")
_CLEARLY_SHOWN = (0.6, 0.25)
_MOST_DONE = 0.7  # so that no key is left with nothing to do
_CONTACT = 0.2  # mm by which margins may press into each other
_TUCKED = 1.5  # mm of overlap, past which one margin is meant to be behind the other
_TEETH_SHOWN, _MOST_DRAWN_BACK = 3.5, 6.0  # mm
_PROPORTION_RADIUS = 22.0  # mm
_PROPORTION_SAMPLES = 600
_PROPORTION_NODES = 60


@dataclass(frozen=True, eq=False)
class ShapeKeys:
    """Named `offsets` (k, n, 3) of some `vertices` (n,) of a mesh. The others do not move."""

    names: tuple[str, ...]
    vertices: Ints
    offsets: Floats

    def applied(self, name: str, rest: Floats, matrix: Floats | None = None) -> Floats:
        """All of the mesh's vertices with one key added, its rows multiplied by `matrix` (3, 3)."""
        posed, offsets = rest.copy(), self.offsets[self.names.index(name)]
        posed[self.vertices] += offsets if matrix is None else offsets @ matrix
        return posed


def ever_moved(offsets: Floats) -> Mask:
    """The vertices (n,) that any of `offsets` (k, n, 3) moves."""
    moved: Mask = np.einsum("knd,knd->n", offsets, offsets) > 0
    return moved


def has_blend_shapes(model: MorphableModel) -> bool:
    return bool(model.expression_names) and not model.signed_expressions


def plainly_shown(model: MorphableModel, expression: Floats) -> Floats:
    """The part (e,) of a fitted `expression` that anyone would see as one."""
    plain = np.array([name.startswith(_UNMISTAKABLE) for name in model.expression_names], bool)
    weights: Floats = expression * fade(expression, *_CLEARLY_SHOWN) * plain
    return weights


def adapt_expressions(
    model: MorphableModel, vertices: Floats, shown: Floats | None = None, strength: float = 1.0
) -> ShapeKeys:
    """The model's blend shapes for a head (v, 3) of its topology.

    `shown` (e,) is the expression that the head already has. Its keys go only the rest of the way.
    `strength` scales all keys but blinks and looks.
    """
    skeleton = skeleton_of(model)
    moving, rest = skeleton.moving, vertices.astype(np.float32)
    maps = _proportions(model, rest) * skeleton.mobility[moving, None, None]
    offsets = np.zeros_like(model.expression)
    offsets[:, moving] = (model.expression[:, moving].swapaxes(0, 1) @ maps).swapaxes(0, 1)
    if shown is not None:
        done = np.minimum(plainly_shown(model, shown), _MOST_DONE)
        done[np.isin(model.expression_names, list(BLINKS.values()))] = 0  # these are measured
        offsets *= 1 - done.astype(np.float32)[:, None, None]
    if "jawOpen" in model.expression_names:
        _show_teeth(model, offsets, rest)
    scaled = [not name.startswith(("eyeBlink", "eyeLook")) for name in model.expression_names]
    offsets[scaled] *= strength
    for part in RIGID_PARTS:
        _stiffen(offsets, rest, np.flatnonzero(model.regions[part]), skeleton.markers(part))
    for eye, looks in LOOKS.items():  # some models move only the lids
        ball = rest[model.regions[eye]]
        for name, key in zip(model.expression_names, offsets, strict=True):
            if name in looks and len(ball) and np.abs(key[model.regions[eye]]).max() < 1:
                key[model.regions[eye]] = turned(ball, sphere_centre(ball), looks[name])
    settle(model, offsets, rest, skeleton.openings, eyeballs_of(model, rest))
    moved = np.flatnonzero(ever_moved(offsets))
    return ShapeKeys(model.expression_names, moved, offsets[:, moved])


def _show_teeth(model: MorphableModel, offsets: Floats, rest: Floats) -> None:
    """Draw the lips back in jawOpen, where they would hide the edges of the incisors."""
    skeleton, keys = skeleton_of(model), dict(zip(model.expression_names, offsets, strict=True))
    lips, opened = skeleton.openings["mouth"], rest + keys["jawOpen"]
    start = posed = opened[lips.vertices]
    for teeth, margin, side in zip(skeleton.incisors, lips.margins(start), (1, -1), strict=True):
        if len(teeth):
            shown = (side * (margin[len(margin) // 2] - opened[teeth, 1])).max()
            arch = np.sin(np.linspace(0, np.pi, len(margin)))
            lift = np.clip(_TEETH_SHOWN - shown, 0, _MOST_DRAWN_BACK)
            posed = lips.shared(float(side > 0)).widened(posed, lift * arch)
    keys["jawOpen"][lips.vertices] += posed - start
    if "mouthClose" in keys:
        keys["mouthClose"][lips.vertices] -= posed - start


def eyeballs_of(model: MorphableModel, vertices: Floats) -> dict[str, Eyeball]:
    return {
        eye: Eyeball(vertices[model.regions[eye]]) for eye in BLINKS if model.regions[eye].any()
    }


def settle(
    model: MorphableModel,
    offsets: Floats,
    rest: Floats,
    openings: Mapping[str, Opening],
    eyeballs: Mapping[str, Eyeball],
) -> None:
    """Correct the model's expressions `offsets` (e, n, 3) on any mesh, in place.

    Blinks close, and no margins cross where they do not on the model's own head.
    """
    names = model.expression_names
    for feature, opening in openings.items():
        start = rest[opening.vertices]
        touching = np.fmin(opening.gaps(start), 0)
        local = dict(zip(names, offsets[:, opening.vertices], strict=True))
        designs = skeleton_of(model).designed_gaps[feature]
        for row, (name, designed) in enumerate(zip(names, designs, strict=True)):
            posed = start + local[name]
            if name == BLINKS.get(feature):
                posed = shut_lids(opening, posed, start, eyeballs.get(feature))
            elif feature == "mouth" and name == "mouthClose" and "jawOpen" in names:
                # ARKit defines it as what keeps the lips together while the jaw is open.
                jaw = local["jawOpen"]
                posed = opening.limited(posed + jaw, most=0.0) - jaw
            elif np.abs(local[name]).max(initial=0) > _CONTACT:
                least = np.where(designed > -_TUCKED, touching - _CONTACT, -np.inf)
                posed = opening.limited(posed, least)
            offsets[row, opening.vertices] = posed - start
        if BLINKS.get(feature) in names:
            looks = [row for row, name in enumerate(names) if name in LOOKS[feature]]
            shut = start + offsets[names.index(BLINKS[feature]), opening.vertices]
            for row in looks:
                offsets[row, opening.vertices] = _as_a_pair(
                    opening, offsets[row, opening.vertices], start, shut
                )


def _as_a_pair(lids: Opening, look: Floats, rest: Floats, shut: Floats) -> Floats:
    """The lids' offsets in a `look`, made alike, so that a blink shuts them wherever they are."""
    for base in (rest, shut):
        gaps = lids.gaps(base)
        look = lids.shared(0.5).limited(base + look, gaps, gaps) - base
    return lids.sheared(shut, look)


def shut_lids(lids: Opening, posed: Floats, rest: Floats, eyeball: Eyeball | None = None) -> Floats:
    """`posed` lids, made to meet over the eyeball."""
    before = lids.gaps(rest)
    travel = before - lids.gaps(posed)
    closing = travel > SHUT
    if closing.any():
        # Going further or less far along the same path looks better than being bent into place.
        needed = (before + _LID_OVERLAP) / np.where(closing, travel, np.nan)
        factors = lids.across(rest, np.clip(needed, 0, _LONGEST_BLINK))
        posed = rest + (posed - rest) * factors[:, None]
    posed = lids.limited(posed, most=-_LID_OVERLAP)
    if eyeball is None:
        return posed
    return lids.limited(eyeball.cleared(posed, rest), most=-_LID_OVERLAP)


def _stiffen(offsets: Floats, rest: Floats, part: Ints, markers: Ints) -> None:
    """Replace each key's motion of `part` by the nearest rigid one."""
    for key in offsets:
        if len(part) and key[markers].any():
            motion = fit_similarity(rest[markers], rest[markers] + key[markers], scaling=False)
            key[part] = motion.apply(rest[part]) - rest[part]


def _proportions(model: MorphableModel, vertices: Floats) -> Floats:
    """For each moving vertex, the linear map (3, 3) of rows from the mean's surroundings to ours.

    A wide mouth thus gets a wide smile. The maps vary slowly, so that no wrinkle is amplified.
    """
    samples, solvers, blend = _proportion_solvers(model)
    change = solvers @ (vertices[samples] - model.mean[samples])
    maps: Floats = np.eye(3, dtype=np.float32) + (blend @ change.reshape(-1, 9)).reshape(-1, 3, 3)
    return maps


@lru_cache(maxsize=2)
def _proportion_solvers(model: MorphableModel) -> tuple[Ints, Floats, Floats]:
    """Face samples, each node's gradient from values at them, and each vertex's mix of nodes."""
    face = np.flatnonzero(model.regions["face"])
    samples = face[:: len(face) // _PROPORTION_SAMPLES + 1]
    points = model.mean[samples]
    nodes = points[:: len(points) // _PROPORTION_NODES + 1]

    def shares(first: Floats, second: Floats) -> Floats:
        squares = cdist(first, second, "sqeuclidean") / (2 * _PROPORTION_RADIUS**2)
        weights = np.exp(squares.min(axis=1, keepdims=True) - squares)
        normalised: Floats = weights / weights.sum(axis=1, keepdims=True)
        return normalised

    weights = shares(nodes, points)
    spokes = points - (weights @ points)[:, None]
    weighted = (weights[:, :, None] * spokes).swapaxes(1, 2)
    # The ridge leaves alone the direction in which the skin is flat and so says nothing.
    solvers = np.linalg.solve(weighted @ spokes + 40 * np.eye(3), weighted)
    blend = shares(model.mean[skeleton_of(model).moving], nodes)
    return samples, solvers.astype(np.float32), blend.astype(np.float32)


def neutral_vertices(model: MorphableModel, registration: Registration) -> Floats:
    """The registered head (v, 3) without its evident expression, with its detail and its build.

    Where the expression changed the gap between lids or lips, the detail there describes that
    expression too, and the scan cannot tell the true gap. The mean head's is taken instead.
    """
    motion = np.tensordot(
        evident_expression(model, registration).astype(np.float32), model.expression, 1
    )
    # A fit only guesses the gaze from the lids, and baked irises already look straight ahead.
    motion[model.regions["eye_left"] | model.regions["eye_right"]] = 0
    expressive = registration.vertices - registration.deformation
    plain = expressive - motion
    neutral: Floats = registration.vertices - motion
    eyeballs = eyeballs_of(model, neutral)
    for feature, opening in skeleton_of(model).openings.items():
        at = opening.vertices
        change = np.nan_to_num(opening.gaps(expressive[at]) - opening.gaps(plain[at]))
        weight = fade(np.abs(change).max(), 3 * SHUT, 0.0)
        if weight == 0:
            continue
        gaps, before = opening.gaps(neutral[at]), opening.gaps(registration.vertices[at])
        usual = np.maximum(opening.gaps(model.mean[at]), -_CONTACT)
        if feature == "mouth":
            usual = np.minimum(usual, 0)
        wanted = np.minimum(gaps + weight * (usual - gaps), np.maximum(before, usual))
        own = opening.limited(neutral[at], wanted, wanted)
        if feature in eyeballs:
            own = eyeballs[feature].cleared(own, registration.vertices[at])
        neutral[at] = own
    return neutral
