"""The skin mask: which surface round a head is the head's own, and not hair or what is worn."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..arrays import Floats
from ..geometry.similarity import Similarity
from .network import Network
from .pictures import Picture, features
from .views import SKIN_DEPTH, Camera, skin_camera

_VIEWS = ((0, 0), (65, -15), (-65, -15), (125, 10), (-125, 10), (180, 50))  # yaw and pitch
_SHEET = 1.5  # pixels
_UNSEEN_WEIGHT = 0.01


@dataclass(frozen=True, eq=False)
class SkinMask:
    """Pictures from round the head, each with its camera and the probability of skin."""

    views: tuple[tuple[Camera, Picture, Floats], ...]

    @classmethod
    def of(cls, network: Network, points: Floats, colours: Floats | None) -> "SkinMask":
        """From surface samples in the head frame."""
        cameras = [skin_camera(Similarity(), *angles) for angles in _VIEWS]
        pictures = [camera.picture(points, colours) for camera in cameras]
        reference = SKIN_DEPTH, pictures[0].middle()[1]
        masks = [expit(network.mask(features(picture, reference))) for picture in pictures]
        return cls(tuple(zip(cameras, pictures, masks, strict=True)))

    def at(self, points: Floats) -> Floats:
        """The probability (n,) of skin for points on the scan; one half where no view sees them."""
        weights = np.full(len(points), _UNSEEN_WEIGHT)
        total = weights / 2
        for camera, picture, mask in self.views:
            places = camera.project(points)
            pixels = picture.pixels(places)
            inside = np.maximum(np.abs(places[:, 0]), np.abs(places[:, 1])) < camera.pixels / 2
            gaps = (picture.depth[pixels] - places[:, 2]) / _SHEET
            weight = (inside & picture.covered[pixels]) / (1 + gaps**2) ** 3
            total += weight * mask[pixels]
            weights += weight
        probabilities: Floats = total / weights
        return probabilities
