"""Noticing given points whose left and right are exchanged.

Every function takes the points (n, 3) on the scan, and the `spots` (n, 3) that their names stand
for on the model's mean head, which is symmetrical about x = 0.
"""

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats
from ..geometry.mesh import lengths
from ..geometry.points import quick_tree
from ..geometry.similarity import Similarity, fit_similarity
from ..model.morphable import MorphableModel
from ..scan import Scan
from ..scan.sampling import Sampler

_MIRROR = np.array([-1, 1, 1])
# Millimetres on an average-sized head.
_OFF_CENTRE = 10.0
_SAME_SPOT = 3.0
_NEAR_SPOT = 15.0
_SPACING, _REACH, _FAR = 4.0, 110.0, 30.0
_FACE_POINTS = 500
# With the sides exchanged, the mean face lies 2 to 7 times as far from a human scan, and nearly
# always over 1.2 times as far from a cartoon.
_CLEARLY_WORSE = 1.15


def pairs_disagree(points: Floats, spots: Floats) -> bool:
    """Whether one pair of left and right points runs the opposite way to another."""
    partners = cdist(spots, spots * _MIRROR) < _SAME_SPOT
    left, right = np.nonzero(partners & (spots[:, :1] > _OFF_CENTRE))
    across = points[left] - points[right]
    return bool((across @ across.T < 0).any())


def scan_fits_mirrored(points: Floats, spots: Floats, scan: Scan, model: MorphableModel) -> bool:
    """Whether the mean face lies clearly nearer the scan with the sides exchanged.

    The points must be able to place a head. Three of them fit its mirror image just as well, but
    then the head looks the other way, so the surface can tell. No face needs to be found.
    """

    def spacing(positions: Floats) -> Floats:
        near = lengths(positions - spots.mean(axis=0)) < _REACH
        return np.where(near, np.float32(_SPACING), np.float32(np.inf))

    poses = [fit_similarity(side, points) for side in (spots, spots * _MIRROR)]
    frame = max(poses, key=lambda pose: pose.scale)  # a poor match shrinks the head
    if not len(samples := Sampler(scan).around(frame, spacing)):
        return False
    face, tree = model.mean[model.regions["face"]], quick_tree(samples.points)
    face = face[:: len(face) // _FACE_POINTS + 1]
    given, exchanged = (
        np.minimum(tree.query((frame.inverse() @ pose).apply(face))[0], _FAR).mean()
        for pose in poses
    )
    return bool(given > _CLEARLY_WORSE * exchanged)


def lies_on_other_side(points: Floats, spots: Floats, to_scan: Similarity) -> bool:
    """Whether any point is at its partner's spot, on the face that was found at `to_scan`."""
    found = to_scan.inverse().apply(points)
    own, other = lengths(found - spots), lengths(found - spots * _MIRROR)
    return bool(((other < _NEAR_SPOT) & (own > 2 * other + _OFF_CENTRE)).any())
