"""Convolutional networks, run in numpy. Images are (rows, columns, channels)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..arrays import Floats

FINDER_STRIDE = 8
HEAT_STRIDE = 4
DEPTH_UNIT = 8.0  # pixels


def convolve(image: Floats, kernel: Floats, stride: int = 1) -> Floats:
    """Cross-correlate with a `kernel` (3, 3, in, out), padding with zeros."""
    rows, columns, depth = image.shape
    padded = np.zeros((rows + 2, columns + 2, depth), np.float32)
    padded[1:-1, 1:-1] = image
    down, across, item = padded.strides
    shape = (-(-rows // stride), -(-columns // stride))
    # Three neighbours in a row are contiguous, so each patch is copied in three runs.
    patches = as_strided(
        padded, (*shape, 3, 3 * depth), (stride * down, stride * across, down, item)
    )
    product: Floats = patches.reshape(-1, 9 * depth) @ kernel.reshape(9 * depth, -1)
    return product.reshape(*shape, -1)


@dataclass(frozen=True, eq=False)
class Reading:
    """`points` (p, 3) in pixels, their `sigma` and log-odds of being `visible` (p,).

    whole: the outputs that speak of the whole picture.
    """

    points: Floats
    sigma: Floats
    visible: Floats
    whole: Floats


@dataclass(frozen=True, eq=False)
class Network:
    """`layer.weight` and `layer.bias` for each layer, with batch normalisation folded in."""

    arrays: Mapping[str, Floats]

    def cells(self, image: Floats) -> Floats:
        """As a fully convolutional finder: outputs for each block of FINDER_STRIDE pixels."""
        return self._dense("out", self._encode(image)[-1])

    def mask(self, image: Floats) -> Floats:
        """As a U-Net that segments: log-odds (rows, columns)."""
        blocks = self._dense("out", self._decode(self._encode(image))[0])
        blocks = blocks.reshape(*blocks.shape[:2], HEAT_STRIDE, HEAT_STRIDE)
        return blocks.transpose(0, 2, 1, 3).reshape(image.shape[:2])

    def read(self, image: Floats) -> Reading:
        """As a U-Net of heat maps, read by soft-argmax, for a square picture."""
        top, context = self._decode(self._encode(image))
        flat = top.reshape(-1, top.shape[-1])
        heat = self._dense("out", flat)
        heat = np.exp(np.maximum(heat - heat.max(axis=0), -30))
        heat /= heat.sum(axis=0)
        # Each point's other outputs come from the features under its own heat map.
        pooled = np.einsum("pc,pco->po", heat.T @ flat, self.arrays["each.weight"])
        pooled += self.arrays["each.bias"]
        places = heat.T @ cell_centres(len(image), len(image), HEAT_STRIDE).reshape(-1, 2)
        points = np.column_stack([places + pooled[:, :2], DEPTH_UNIT * pooled[:, 2]])
        return Reading(points, np.exp(pooled[:, 3]), pooled[:, 4], self._dense("whole", context))

    def _encode(self, image: Floats) -> list[Floats]:
        levels: list[Floats] = []
        while f"down{len(levels)}.weight" in self.arrays:
            level, block = len(levels), 0
            image = self._convolved(f"down{level}", image, 2)
            while f"same{level}_{block}.weight" in self.arrays:
                image = image + self._convolved(f"same{level}_{block}", image)
                block += 1
            levels.append(image)
        return levels

    def _decode(self, levels: list[Floats]) -> tuple[Floats, Floats]:
        context = np.maximum(self._dense("context", levels[-1].mean(axis=(0, 1))), 0)
        image: Floats = levels[-1] + self._dense("spread", context)
        for level in range(len(levels) - 2, 0, -1):
            coarse = self._dense(f"narrow{level}", image).repeat(2, axis=0).repeat(2, axis=1)
            image = self._convolved(f"up{level}", coarse + levels[level])
        return image, context

    def _convolved(self, layer: str, image: Floats, stride: int = 1) -> Floats:
        image = convolve(image, self.arrays[f"{layer}.weight"], stride)
        image += self.arrays[f"{layer}.bias"]
        return np.maximum(image, 0, out=image)

    def _dense(self, layer: str, inputs: Floats) -> Floats:
        flat = inputs.reshape(-1, inputs.shape[-1]) @ self.arrays[f"{layer}.weight"]
        outputs: Floats = flat + self.arrays[f"{layer}.bias"]
        return outputs.reshape(*inputs.shape[:-1], -1)


def cell_centres(rows: int, columns: int, stride: int) -> Floats:
    """Where each output cell (r, c, 2) lies, in pixels from the picture's centre."""
    x, y = (np.arange(0, size, stride) - (size - 1) / 2 for size in (columns, rows))
    return np.stack(np.meshgrid(x, y), axis=-1).astype(np.float32)
