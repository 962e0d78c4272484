"""Closest compatible points between the head and the scan, with robust weights."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints
from ..geometry.mesh import area_normals, dots, unit_vectors
from ..geometry.points import pick_in_proportion, quick_tree
from ..sampling import Samples
from ..target import Target
from .solver import Pulls, State
from .space import ShapeSpace

TURN = 1.5  # mm of distance that count as much as a unit difference of normals
SCAN_PLANE = 0.5
FRONT_MARGIN = 14


@dataclass(frozen=True, eq=False)
class Matches:
    """The pulls, and the robust cost of the present shape, unmatched points included."""

    pulls: Pulls
    cost: float
    inliers: Floats


def closest_compatible(
    tree: cKDTree,
    tree_normals: Floats,
    points: Floats,
    normals: Floats,
    reach: float,
    tried: int = 3,
) -> Ints:
    """For each point, one of the tree's nearest that also faces its way; -1 if none is in reach."""
    distances, nearest = tree.query(
        points, np.arange(1, tried + 1), eps=0.3, distance_upper_bound=reach
    )
    facing = dots(tree_normals.take(nearest, axis=0, mode="clip"), normals[:, None])
    best = (distances**2 - 2 * TURN**2 * facing).argmin(axis=1)
    chosen = nearest[np.arange(len(points)), best]
    return np.where(chosen < tree.n, chosen, -1)


def inlier_shares(gaps: Floats, tolerance: float) -> Floats:
    """1 for no gap, a half at `tolerance`. Its square is the Geman-McClure weight."""
    return 1 / (1 + (gaps / tolerance) ** 2)


def conforming(facing: Floats) -> Floats:
    """From 1 for normals within about 35 degrees of each other, to 0 past about 70."""
    return np.clip((facing - 0.35) / 0.45, 0, 1)


class Probes:
    """Matches from some vertices all over the head to the scan. It sees far, but is coarse."""

    def __init__(
        self,
        space: ShapeSpace,
        vertices: Ints,
        weight: float,
        identity: int = 10_000,
        smooth: int = 10_000,
    ) -> None:
        self.vertices = vertices
        self.basis = space.at_vertices(vertices, identity, smooth)
        self._normals = space.anatomy.normals[vertices]
        self.scalp = space.model.regions["scalp"][vertices]
        self.weight = weight

    def match(
        self,
        target: Target,
        state: State,
        tolerance: float,
        *,
        bald: bool = False,
        signed: bool = True,
    ) -> Matches:
        positions = self.basis.positions(state.coefficients)
        pose = state.pose
        nearest = closest_compatible(
            target.tree,
            target.normals,
            pose.apply(positions),
            self._normals @ pose.rotation.T,
            4 * tolerance * pose.scale + 2,
            2,
        )
        spokes = pose.inverse().apply(target.points[nearest]) - positions
        normals = target.normals[nearest] @ pose.rotation
        if not signed:
            normals *= np.sign(dots(normals, self._normals))[:, None]
        gaps = dots(spokes, normals)
        # Sideways distance means that the vertex is over a hole, or past the scan's edge.
        sideways = np.maximum(dots(spokes, spokes) - gaps**2 - 1.5 * target.areas[nearest], 0)
        trust = (
            conforming(dots(normals, self._normals))
            * (nearest >= 0)
            / (1 + (sideways / (2 + 0.3 * gaps**2)) ** 2)
        )
        if not bald:
            trust *= ~self.scalp | (gaps < 0)  # the skull lies somewhere under the hair
        shares = inlier_shares(gaps, tolerance)
        directions = unit_vectors(normals + self._normals)
        spots = np.flatnonzero(trust > 0.02)
        weights = self.weight * trust * shares**2
        pulls = Pulls(
            self.basis, spots, positions[spots], directions[spots], gaps[spots], weights[spots]
        )
        return Matches(
            pulls, self.weight * tolerance**2 * float((1 - trust * shares).sum()), trust * shares
        )


class Front:
    """Matches from the scan to the face. Holes and hidden anatomy cannot attract wrong ones."""

    def __init__(self, space: ShapeSpace) -> None:
        model, anatomy = space.model, space.anatomy
        regions = model.regions
        inside = (anatomy.from_face < FRONT_MARGIN) & (
            regions["skin"] | (anatomy.normals[:, 2] > 0.2)
        )
        triangles = model.triangles[inside[model.triangles].all(axis=1)]
        self.vertices, corners = np.unique(triangles, return_inverse=True)
        self._triangles = corners.reshape(-1, 3)
        owners = np.repeat(np.arange(len(triangles)), 3)
        self._gather = sparse.csr_array(
            (np.ones(corners.size, np.float32), (corners.ravel(), owners))
        )
        self.basis = space.at_vertices(self.vertices)
        # Teeth and linings take up the points that lie on them, but say little about the face.
        oral = regions["mouth_lining"] | ~(regions["skin"] | anatomy.eyes)
        say = np.where(oral, 0.05, np.where(anatomy.eyes, EYE_SAY, 1)) * ~regions["scalp"]
        self._say = (say * np.clip(1.6 - 2 * anatomy.from_face / FRONT_MARGIN, 0, 1))[
            self.vertices
        ].astype(np.float32)
        self._emphasis = anatomy.emphasis[self.vertices]

    def choose(self, target: Target, state: State, count: int) -> Samples:
        """About `count` samples near the face, more where it has features; their areas sum to 1."""
        positions = state.pose.apply(self.basis.positions(state.coefficients))
        low, high = positions.min(axis=0) - 8, positions.max(axis=0) + 8
        near = np.flatnonzero(((target.points > low) & (target.points < high)).all(axis=1))
        near = near[:: max(1, len(near) // (3 * count))]
        nearest = quick_tree(positions[::4]).query(
            target.points[near], eps=1, distance_upper_bound=9 * state.pose.scale
        )[1]
        wanted = np.r_[(self._emphasis * (self._say > 0))[::4], 0][nearest] * target.areas[near]
        total = max(float(wanted.sum()), 1e-9)
        chosen, repeats = np.unique(
            pick_in_proportion(wanted * (count / total)), return_counts=True
        )
        picked = target[near[chosen]]
        covered = total * float(
            target.areas[near].size
            and (((target.points > low) & (target.points < high)).all(axis=1)).sum() / len(near)
        )
        return Samples(
            picked.points,
            picked.normals,
            (repeats * covered / count / state.pose.scale**2 / AREA).astype(np.float32),
        )

    def match(self, samples: Samples, state: State, tolerance: float) -> Matches:
        positions = self.basis.positions(state.coefficients)
        head_normals = unit_vectors(self._gather @ area_normals(positions, self._triangles))
        scan = samples.moved(state.pose.inverse())
        nearest = closest_compatible(
            quick_tree(positions), head_normals, scan.points, scan.normals, 3 * tolerance + 4
        )
        positions, directions = positions.take(nearest, axis=0), head_normals.take(nearest, axis=0)
        # The plane halfway between the two normals cancels the surface's curvature.
        gaps = dots(
            scan.points - positions, unit_vectors(directions + 2 * SCAN_PLANE * scan.normals)
        )
        trust = conforming(dots(directions, scan.normals) + LENIENT) * (nearest >= 0)
        shares = inlier_shares(gaps, tolerance)
        weights = samples.areas * self._say[nearest] * trust * shares**2
        used = np.flatnonzero(weights > 1e-3 * samples.areas)
        pulls = Pulls(
            self.basis, nearest[used], positions[used], directions[used], gaps[used], weights[used]
        )
        return Matches(
            pulls, tolerance**2 * float(samples.areas @ (1 - trust * shares)), trust * shares
        )


EYE_SAY = 0.5
LENIENT = 0.2
AREA = 30.0
