"""Pooled measures of a face's creases, ridges and slopes, for regressing landmarks."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..arrays import Floats
from .range_map import CELL, RangeMap, halved, interpolated
from .surface_model import square_offsets

FACE_EXTENT = np.array([[-64, -92], [63, 43]])
LEVELS = 3  # pooled over 2, 4 and 8 cells
_DIRECTIONS = np.radians([0, 45, 90, 135])
_BENDS = np.array(
    [np.cos(_DIRECTIONS) ** 2, np.sin(2 * _DIRECTIONS), np.sin(_DIRECTIONS) ** 2], "f4"
)
_RING = (1.4 * square_offsets(1)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Relief:
    """A pyramid of (rows, columns, channels) images over FACE_EXTENT, and the smoothed radius."""

    levels: tuple[Floats, ...]
    radius: Floats

    @classmethod
    def of(cls, surface: RangeMap) -> "Relief":
        images, levels = _channels(surface), []
        for _ in range(LEVELS):
            images = halved(_tent(images))
            levels.append(np.ascontiguousarray(images.transpose(1, 2, 0)))
        return cls(tuple(levels), ndimage.uniform_filter(surface.radius, 3))

    def radii(self, places: Floats) -> Floats:
        return interpolated(self.radius, places[..., :2] - FACE_EXTENT[0])

    def around(self, places: Floats, level: int) -> Floats:
        """Features (..., 9 n c) from a small square round each of `places` (..., n, 2)."""
        image, size = self.levels[level], 2 << level
        rows, columns, channels = image.shape
        where = ((places[..., :2] - FACE_EXTENT[0] + 0.5) / size - 0.5).astype(np.float32)[
            ..., None, :
        ]
        where = np.clip(where + _RING, 0, np.array([columns, rows], np.float32) - 1.001)
        whole = where.astype(np.int32)
        across, up = (where - whole.astype(np.float32)).reshape(-1, 2).T
        cells = (whole[..., 1] * columns + whole[..., 0]).reshape(-1, 1)
        corners = image.reshape(-1, channels).take(
            cells + np.array([0, 1, columns, columns + 1]), axis=0
        )
        shares = np.column_stack(
            [(1 - across) * (1 - up), across * (1 - up), (1 - across) * up, across * up]
        )
        features: Floats = (shares[:, None] @ corners).reshape(*places.shape[:-2], -1)
        return features


def _tent(images: Floats) -> Floats:
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1)], mode="edge")
    tall = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    return (tall[:, :, :-2] + 2 * tall[:, :, 1:-1] + tall[:, :, 2:]) / 16


def _channels(surface: RangeMap) -> Floats:
    """(12, rows, columns): ridges and creases in four directions, slopes, prominence and gaps."""
    radius = _tent(surface.radius[None])[0]
    slopes = np.array(np.gradient(radius, CELL))
    slopes /= np.sqrt(1 + (slopes**2).sum(axis=0))
    (up_up, across_up), (up_across, across_across) = np.gradient(slopes, CELL, axis=(1, 2))
    bends = np.tensordot(
        _BENDS, np.array([across_across, (across_up + up_across) / 2, up_up]), (0, 0)
    )
    bends *= surface.seen
    # Soft scans and crisp ones should look alike.
    contrast = ndimage.uniform_filter(np.abs(bends).mean(axis=0), 13)
    bends = np.tanh(bends / (3 * contrast + 0.05))
    prominence = np.tanh((radius - ndimage.uniform_filter(radius, 11)) / 2)
    others = np.array([*slopes, prominence / 2]) * surface.seen
    gaps = (1 - surface.seen[None]) / 3
    return np.concatenate([np.maximum(bends, 0), np.maximum(-bends, 0), others, gaps])
