"""Guessing the roles of a character's pieces from their size and place, never from their names.

A piece is a connected part of one object with one material. Pieces that are welded to each other
form an island. Lengths are millimetres in the head frame.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints, Mask
from ..geometry.closest import ClosestPoints
from ..geometry.graph import EdgeGraph, adjacency
from ..geometry.mesh import area_normals, crosses, lengths
from ..model.fissures import LIDS, LIPS
from ..model.landmarks import row_of, rows_of
from ..model.morphable import MorphableModel
from ..model.parts import Parts
from .arches import joined_teeth
from .openings import rim_points
from .roles import Makeup, Role

_FACE_SHARE = 0.05  # of the cheeks, nose and mouth, which a piece of skin has at least
_TOUCHING, _FLOATING = 2.5, 6.0  # from the skin: a root, and all of a brow that hovers over it
_HAIRLINE = 30.0  # above the brows
_STUD, _LOCK = 14.0, 35.0  # the size of the largest stud, and of the shortest lock of hair
_FEATURES = {
    "left eye": "eye_left_lower_outer",
    "right eye": "eye_right_lower_outer",
    "left brow": "brow_left_middle",
    "right brow": "brow_right_middle",
    "nose": "nose_tip",
    "mouth": "lip_lower_middle",
    "chin": "chin",
}


def find_pieces(triangles: Ints, makeup: Makeup) -> Ints:
    """A number (t,) from 0 for the triangles of each piece."""
    kinds = np.unique(
        makeup.objects.astype(np.int64) << 16 | makeup.materials, return_inverse=True
    )[1]
    keys = kinds[:, None].astype(np.int64) << 32 | triangles
    corners = np.unique(keys, return_inverse=True)[1].reshape(-1, 3)
    sides = np.vstack([corners[:, :2], corners[:, 1:]])
    links = adjacency(sides, np.ones(len(sides)), corners.max() + 1)
    labels: Ints = connected_components(links, directed=False)[1]
    return labels[corners[:, 0]]


def boxes(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """The least and the most (p, ...) of `points` (n, ...) for each label from 0 on."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return np.minimum.reduceat(points[order], starts), np.maximum.reduceat(points[order], starts)


def describe(corners: Floats, pieces: Ints, landmarks: Floats) -> list[str]:
    """The feature nearest to each piece, given its triangles' `corners` (t, 3, 3)."""
    low, high = boxes(corners.min(axis=1), pieces)[0], boxes(corners.max(axis=1), pieces)[1]
    middles, spots = (low + high) / 2, landmarks[rows_of(*_FEATURES.values())]
    gaps, nearest = cKDTree(spots[:, :2]).query(middles[:, :2])
    names = np.array(list(_FEATURES), object)[nearest]
    names[(gaps > 35) | (middles[:, 2] < 20) | ((high - low).max(axis=1) > 130)] = "head"
    names[high[:, 1] < landmarks[row_of("chin"), 1]] = "body"
    return list(names)


class Casting:
    """`graph` and `triangles` are the welded mesh, and `parts` tells what is in its mouth."""

    def __init__(
        self, model: MorphableModel, head: Floats, graph: EdgeGraph, triangles: Ints, parts: Parts
    ) -> None:
        self._model, self._head, self._parts = model, head, parts
        self._points, self._triangles, self._islands = graph.vertices, triangles, graph.pieces
        self._graph, self._marks = graph, model.multi_pie.on(head)
        self._lips = self._marks[rows_of("inner_lip_upper_middle", "inner_lip_lower_middle")]
        self._rims = [self._marks[lids.margins] for lids in LIDS.values()]
        self._low, self._high = boxes(self._points, self._islands)
        self._size = self._high - self._low
        self._brows = self._marks[row_of("brow_left_middle"), 1]
        self._chin = self._marks[row_of("chin"), 1]
        self.glasses = np.zeros(len(self._points), bool)  # the vertices that `guess` took for them

    def guess(self, pieces: Ints, objects: Ints, heights: Floats) -> Ints:
        """The Role (t,) of each triangle, by its piece, its object and `heights` over the head."""
        island_of = self._islands[self._triangles[:, 0]]
        eyes = np.any([self._eye(rim) for rim in self._rims], axis=0)
        mouth = self._any(self._parts.mouth) & (
            self._high[:, 2] < self._marks[row_of("nose_tip"), 2] - 3
        )
        mouth &= self._low[:, 1] > self._chin - 10
        mouth |= self._between_lips()
        shares = self._face_shares(~(eyes | mouth)[island_of])
        owned = np.bincount(island_of, shares, len(eyes))
        skin = (owned >= min(_FACE_SHARE, owned.max())) & (owned > 0)
        skin &= ~self._glasses(np.full(len(skin), np.inf)) | (owned > 3 * _FACE_SHARE)
        skin &= (self._size.max(axis=1) > 70) | (owned == owned.max())

        roles = self._trim(skin[island_of], ~(skin | eyes | mouth))
        roles[skin], roles[eyes] = Role.SKIN, Role.EYE
        lower = np.bincount(self._islands, self._parts.jaw_share) > np.bincount(self._islands) / 2
        roles[mouth] = np.where(lower, Role.LOWER_TEETH, Role.UPPER_TEETH)[mouth]
        tongue = mouth & self._any(self._parts.tongue)
        roles[tongue if tongue.any() else self._raised_tongue(mouth & ~lower)] = Role.TONGUE
        by_triangle: Ints = roles[island_of]
        by_triangle[skin[island_of] & self._not_face(pieces, objects, shares, heights)[pieces]] = (
            Role.IGNORED
        )
        if not np.isin(roles, (Role.UPPER_TEETH, Role.LOWER_TEETH)).any():
            own = np.flatnonzero(by_triangle == Role.SKIN)
            normals = area_normals(self._points, self._triangles[own])
            normals *= np.sign(shares[own] @ np.sign(normals[:, 2]))  # whichever way it is wound
            upper, under = joined_teeth(
                self._graph, self._triangles[own], normals, heights, self._lips.mean(axis=0)
            )
            by_triangle[own[upper]], by_triangle[own[under]] = Role.UPPER_TEETH, Role.LOWER_TEETH
        return by_triangle

    def _between_lips(self) -> Mask:
        """Single teeth in an open mouth, which are too near the lips to count as deep in it."""
        rims, (upper, lower) = self._marks[LIPS.margins][..., 0], self._lips
        x, y, _ = (self._low + self._high).T / 2
        found: Mask = (
            (upper[1] - lower[1] > 4)
            & (x > rims.min())
            & (x < rims.max())
            & (y > lower[1] - 3)
            & (y < upper[1] + 3)
            & (self._high[:, 2] < upper[2] - 1)
            & (self._low[:, 2] > lower[2] - 20)
            & (self._size.max(axis=1) < 30)
        )
        return found

    def _raised_tongue(self, high_up: Mask) -> Mask:
        """One that fills the mouth. Unlike a palate with its teeth, it has its tip low down."""
        lips, islands, middle = self._lips[0], self._islands, (self._low + self._high) / 2
        tip = self._points[:, 2] > self._high[islands, 2] - 3
        off_middle = lengths((self._points - middle[islands])[:, [0, 2]])
        found: Mask = (
            high_up
            & (np.abs(middle[:, 0] - lips[0]) < 6)
            & (self._size[:, [0, 2]] > 15).all(axis=1)
            & self._any(off_middle < self._size[islands, 0] / 5)
            & ~self._any(tip & (self._points[:, 1] > lips[1]))
        )
        return found

    def _any(self, nodes: Mask) -> Mask:
        return np.bincount(self._islands, nodes) > 0

    def _covering(self, point: Floats) -> Mask:
        """The islands that a ray from the front through `point` meets."""
        sides = (self._points[:, 0] > point[0]).take(self._triangles).T
        astride = self._triangles[(sides[0] != sides[1]) | (sides[0] != sides[2])]
        spokes = self._points[astride] - point
        turns = crosses(spokes, np.roll(spokes, 1, axis=1))[..., 2]
        met = (turns.min(axis=1) * turns.max(axis=1) >= 0) & turns.any(axis=1)
        return np.bincount(self._islands[astride[met, 0]], minlength=len(self._low)) > 0

    def _eye(self, rim: Floats) -> Mask:
        """A ball, or a disc, behind the middle of the lids, with any iris, cornea or highlight."""
        centre, opening = rim.mean(axis=(0, 1)), np.ptp(rim, axis=(0, 1))[:2].max()
        width, height, _ = self._size.T
        # Off the middle too, since an iris may be a ring and a ball have a hole for it.
        steps = opening * np.array([[0, 0, 0], [0.1, 0.02, 0], [-0.25, 0, 0]])
        central = lengths((self._low + self._high)[:, :2] / 2 - centre[:2]) < 0.4 * opening
        found: Mask = (
            np.any([self._covering(centre + step) for step in steps], axis=0)
            & central
            & (height > 0.75 * width)
            & (np.maximum(width, height) < 2.6 * opening)
            & (self._low[:, 2] < rim[..., 2].max() + np.where(width < opening, 8, 1))  # no lens
            & (self._high[:, 2] > rim[..., 2].min() - 10)
        )
        if found.any():
            low, high = self._low[found].min(axis=0), self._high[found].max(axis=0)
            inside = (self._low > low - 1).all(axis=1) & (self._high < high + 1).all(axis=1)
            found |= inside & central & (width < 2 * height) & (height > 0.1 * opening)
        return found

    def _face_shares(self, allowed: Mask) -> Floats:
        """The share (t,) of the face below the brows that each of the `allowed` triangles has."""
        head, model = self._head, self._model
        below = (head[:, 1] < self._rims[0][..., 1].min()) & (head[:, 1] > self._chin)
        face = np.flatnonzero(model.regions["face"] & below & (head[:, 2] > 50))[::3]
        near = np.flatnonzero(allowed & (self._points[self._triangles, 2].max(axis=1) > 20))
        if not len(near):
            return np.zeros(len(allowed))
        _, nearest, gaps = ClosestPoints(self._points, self._triangles[near]).query(head[face])
        areas = model.vertex_areas[face] / model.vertex_areas[face].sum()
        return np.bincount(near[nearest], areas * (gaps < _FLOATING), len(allowed)).astype(float)

    def _glasses(self, usual_gaps: Floats) -> Mask:
        """Lenses, and frames that go round an eye, which stand off the skin by `usual_gaps`."""
        found = np.zeros(len(self._low), bool)
        for rim in self._rims:
            low, high = rim.min(axis=(0, 1)), rim.max(axis=(0, 1))
            around = (self._low[:, :2] < low[:2] - 2).all(axis=1) & (
                self._high[:, :2] > high[:2] + 2
            ).all(axis=1)
            found |= around & (self._high[:, 2] > high[2] + 3) & (self._size[:, 1] < 80)
        return found & (usual_gaps > 3)

    def _trim(self, skin: Mask, loose: Mask) -> Ints:
        """FOLLOWS, RIGID or IGNORED for the `loose` islands, given the triangles of skin."""
        roles = np.full(len(loose), Role.IGNORED, int)
        low, high, size = self._low, self._high, self._size
        in_reach = loose & (high[:, 1] < self._brows + _HAIRLINE) & (high[:, 2] > 25)
        in_reach &= high[:, 1] > self._chin - 30
        nodes = np.flatnonzero(in_reach[self._islands])
        if not (len(nodes) and skin.any()):
            return roles
        gaps = np.full(len(self._points), 99.0)
        gaps[nodes] = ClosestPoints(self._points, self._triangles[skin]).query(
            self._points[nodes], candidates=4
        )[2]
        least, most = boxes(gaps, self._islands)
        x, y, z = self._points.T
        rooted = (gaps < _TOUCHING) & (z > 25)
        on_face = self._any(rooted & (y > self._chin + 5))
        under_chin = self._any(rooted & (y > self._chin - 30)) & (size.max(axis=1) < 70)
        # At eye level, the arms of glasses go back past the temples, and locks hang beside them.
        level = y > self._rims[0][..., 1].min() - 10
        aside = np.abs(x) > np.abs(self._rims[0][..., 0]).max() + _TOUCHING
        locks = self._any(level) & ~self._any(~aside & level) & (size[:, 1] > _LOCK)
        past_temples = (self._any(level & (z < 15)) | locks) & (most > _FLOATING)
        clothing = (low[:, 1] < self._chin - 40) & (low[:, 2] < -20)
        follows = in_reach & (on_face | under_chin | (most < _FLOATING)) & ~past_temples & ~clothing

        glasses = in_reach & self._glasses(
            np.bincount(self._islands, gaps) / np.bincount(self._islands)
        )
        if glasses.any():
            to_glasses = cKDTree(self._points[glasses[self._islands]]).query(self._points)[0]
            to_lids = cKDTree(np.vstack(list(map(rim_points, self._rims)))).query(self._points)[0]
            brow = (size[:, 0] > 20) & (least < _TOUCHING) & (most < _FLOATING)
            root = self._marks[row_of("nose_root")]
            bridge = lengths((low + high)[:, :2] / 2 - root[:2]) < 12
            fittings = self._any(np.less(to_glasses, 3)) & ~self._any(np.less(to_lids, 3)) & ~brow
            glasses |= in_reach & (bridge | fittings)
            self.glasses, follows = glasses[self._islands], follows & ~glasses
        roles[follows] = Role.FOLLOWS
        roles[
            follows
            & (size.max(axis=1) < _STUD)
            & (size.min(axis=1) > size.max(axis=1) / 2)
            & self._is_solid()
        ] = Role.RIGID
        return roles

    def _is_solid(self) -> Mask:
        """As opposed to a card or a strand, which has about as many vertices as triangles."""
        faces = np.bincount(self._islands[self._triangles[:, 0]], minlength=len(self._low))
        return faces > 1.3 * np.bincount(self._islands)

    def _not_face(self, pieces: Ints, objects: Ints, shares: Floats, heights: Floats) -> Mask:
        """Of the pieces that are welded to the face: a body in another object, hair and clothes."""
        corners, owned = self._points[self._triangles], np.bincount(pieces, shares)
        low, high = boxes(corners.min(axis=1), pieces)[0], boxes(corners.max(axis=1), pieces)[1]
        face = owned >= min(_FACE_SHARE, owned.max())
        in_face_object = np.bincount(pieces, np.isin(objects, objects[face[pieces]])) > 0
        up_to_hair, down_to_neck = high[:, 1] > self._brows + _HAIRLINE, low[:, 1] < self._chin - 25
        forehead = self._marks[row_of("nose_root")]
        x, y, z = corners.mean(axis=1).T
        fringe = (
            np.bincount(pieces, (np.abs(x) < 45) & (y > forehead[1]) & (z > forehead[2] + 8)) > 0
        )
        aloft = np.bincount(pieces, heights[self._triangles[:, 0]] > _FLOATING) / np.bincount(
            pieces
        )
        hair = (up_to_hair & fringe) | ((aloft > 0.5) & ((high - low).max(axis=1) > 60))
        clothes = high[:, 1] < self._chin - 15
        found: Mask = ~face & (hair | clothes | ((up_to_hair | down_to_neck) & ~in_face_object))
        return found
