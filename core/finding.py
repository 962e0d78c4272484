"""Choosing the face to fit: the detector's likeliest, or the one that the pins lie on."""

from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .detection.detector import Detector, Face
from .doubts import Doubt
from .errors import NO_FACE, NoFaceError
from .geometry.mesh import lengths
from .geometry.similarity import Similarity, fit_similarity
from .scan.sampling import Sampler
from .scan.target import Target, prepare_target

_SURE = 0.95  # the detector's probability of a face
_PIN_SPAN = 30.0  # mm
_PINS_AGREE = 25.0  # mm between pins and their spots on the mean head


@dataclass(frozen=True, eq=False)
class FaceRegion:
    """A scan, the part of it round one face, and any doubts about that choice."""

    sampler: Sampler
    target: Target
    doubts: tuple[Doubt, ...] = ()

    @classmethod
    def at(
        cls, sampler: Sampler, to_scan: Similarity, doubts: tuple[Doubt, ...] = ()
    ) -> "FaceRegion":
        return cls(sampler, prepare_target(sampler, to_scan), doubts)


def find_face(sampler: Sampler, detector: Detector, spots: Floats, pins: Floats) -> FaceRegion:
    """`pins` (n, 3) are in the scan, and `spots` (n, 3) are their places on the mean head.

    Pins that can place a head do so if they lie on no face that the detector finds.
    """

    def miss(face: Face) -> float:
        return float(np.median(lengths(face.to_scan.inverse().apply(pins) - spots)))

    faces = detector.find(sampler)
    if len(pins) and (pinned := [face for face in faces if miss(face) < _PINS_AGREE]):
        return FaceRegion.at(sampler, min(pinned, key=miss).to_scan)
    if fix_a_pose(spots, pins):
        return FaceRegion.at(sampler, fit_similarity(spots, pins))
    if not faces:
        raise NoFaceError(NO_FACE)
    doubts = [Doubt("second_face")] * any(other.probability > _SURE for other in faces[1:])
    doubts += [Doubt("partial_face")] * (faces[0].probability < _SURE)
    return FaceRegion.at(sampler, faces[0].to_scan, tuple(doubts))


def fix_a_pose(on_model: Floats, on_scan: Floats) -> bool:
    """Whether pairs of points (n, 3) are far enough apart, and off one line, to place a head."""
    if len(on_model) < 3:
        return False
    model, scan = (np.linalg.svd(x - x.mean(axis=0), compute_uv=False) for x in (on_model, on_scan))
    return bool(model[0] > _PIN_SPAN and model[1] > _PIN_SPAN / 3 and scan[1] > 0.05 * scan[0])
