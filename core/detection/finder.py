"""Guess where a face is: a small network scores every nose-like patch at every size and roll."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..geometry.mesh import lengths
from ..geometry.points import voxel_means
from ..geometry.similarity import Similarity
from ..scan.sampling import Sampler
from .patches import ROLLS, VOXEL, nose_patches

# The nose tip, eye corners, mouth corners and chin, among the 68 points.
KEY_POINTS = np.array([30, 36, 45, 48, 54, 8])
OFFSET_UNIT = 10.0
_SIZE_STEP = 1.35
# What the whole scan's area would be, in mm2, at each size tried: from a cropped face to a
# person in a room, commonest first.
_AREAS = 110_000 * _SIZE_STEP ** (2.0 * np.array([0, -1, 1, -2, 4, 3, 2, 5, -3, 6, 7]))
_GUESSES_A_SIZE = 4


@dataclass(frozen=True, eq=False)
class FinderNetwork:
    """A perceptron from a patch to the log-odds of a face and the offsets of its key points."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    mean_key_points: Floats

    def activations(self, features: Floats) -> list[Floats]:
        """The input, each hidden layer and the output."""
        layers = [features]
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            layers.append(np.maximum(layers[-1] @ weights + biases, 0))
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]


@dataclass(frozen=True, eq=False)
class Guess:
    """KEY_POINTS (6, 3) in the scan's coordinates, and the log-odds that they are a face."""

    key_points: Floats
    odds: float


def thinned(sampler: Sampler, area: float) -> tuple[Floats, Similarity]:
    """The scan scaled to `area` square millimetres and thinned, and the map back to it."""
    scale = float(np.sqrt(area / sampler.area))
    points = sampler.overview(int(5 * area / VOXEL**2)) * np.float32(scale)
    return voxel_means(points, VOXEL), sampler.to_scan @ Similarity(scale=1 / scale)


def guesses_by_size(sampler: Sampler, network: FinderNetwork) -> Iterator[list[Guess]]:
    """For each head size in turn, the likeliest places, best first."""
    for area in _AREAS:
        points, to_scan = thinned(sampler, area)
        patches = nose_patches(points)
        patch, roll = np.divmod(np.arange(len(patches.tips) * ROLLS), ROLLS)
        outputs = network.activations(patches.features(patch, roll))[-1]
        odds = outputs[:, 0].copy()
        guesses: list[Guess] = []
        while len(guesses) < _GUESSES_A_SIZE and np.isfinite(odds).any():
            best = odds.argmax()
            local = network.mean_key_points + OFFSET_UNIT * outputs[best, 1:].reshape(-1, 3)
            tip = patches.tips[patch[best]]
            key_points = tip + local @ patches.frames(patch[[best]], roll[[best]])[0]
            guesses.append(Guess(to_scan.apply(key_points), float(odds[best])))
            odds[(lengths(patches.tips - tip) < 30)[patch]] = -np.inf
        yield guesses
