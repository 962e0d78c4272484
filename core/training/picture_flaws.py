"""Flaws that are quickest to add to a finished picture: blur, baked light and useless colour."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Mask
from ..detection.pictures import Picture
from ..geometry.mesh import unit_vectors
from ..simulation.shapes import Rng


@dataclass(frozen=True, eq=False)
class Flaws:
    """Blur of shape and of colour in mm, a `light` (3,) whose length is its strength, and the
    darkness of `creases`."""

    blur: float
    colour_blur: float
    light: Floats
    creases: float

    @classmethod
    def random(cls, kind: str, rng: Rng) -> "Flaws":
        light = unit_vectors(rng.normal([0, 0.4, 1], 0.5))
        if kind == "scanned":
            blur = min(rng.exponential(0.7), 2.6)
            return cls(blur, rng.exponential(0.6), light * rng.uniform(0, 0.6), rng.uniform(0, 0.3))
        baked = rng.random() < 0.4
        blur = rng.exponential(0.8) * (rng.random() < 0.3)
        return cls(blur, rng.exponential(0.3), baked * light * rng.uniform(0, 0.4), baked * 0.2)

    @classmethod
    def featureless(cls, rng: Rng) -> "Flaws":
        return cls(rng.uniform(6, 13), 40, np.zeros(3), 0)

    def on(self, picture: Picture, step: float, rng: Rng) -> Picture:
        """The flawed picture, whose pixels are `step` mm wide."""
        depth, covered, values = picture.depth, picture.covered, picture.values.copy()
        if self.light.any():
            up, across = np.gradient(depth)
            facing = (self.light[2] - across * self.light[0] - up * self.light[1]) / np.sqrt(
                1 + across**2 + up**2
            )
            sunk = step * (_blurred(depth, covered, 3 / step) - depth)
            values[:3] *= np.exp(facing - self.light[2] - self.creases * np.clip(sunk, -0.5, 3))
        if self.colour_blur > 0.4 * step:
            values[:3] = [_blurred(layer, covered, self.colour_blur / step) for layer in values[:3]]
        if self.blur > 0.35 * step:
            change = _blurred(depth, covered, self.blur / step) - depth
            # Scanners round small features off, but do not join a chin to a neck.
            limit = 2.5 * self.blur / step
            depth = depth + change / (1 + (change / limit) ** 4)
        return Picture(depth, covered, values)


def _blurred(image: Floats, covered: Mask, sigma: float) -> Floats:
    stack = np.array([image * covered, covered], np.float32)
    total, weight = ndimage.gaussian_filter(stack, (0, sigma, sigma), truncate=2.5)
    blurred: Floats = np.where(covered, total / np.maximum(weight, 1e-4), image)
    return blurred
