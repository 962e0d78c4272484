"""Cheap variations of a batch of the detector's examples: mirrors, shifts and lost colour."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..detection.pictures import CHANNELS, SLOPE_X, SLOPE_Y
from ..detection.views import MIRRORED, mirrored_close_outputs
from ..simulation.shapes import Rng

Batch = dict[str, NDArray[Any]]
_COLOURLESS = 0.42
_SHIFTS = {"front": 3, "close": 2, "finder": 4, "skin": 2}  # pixels


def augmented(network: str, batch: Batch, rng: Rng) -> Batch:
    """Changes `batch` in place, and adds a `tint` (n, 3) to multiply the colour channels by."""
    count = len(batch["image"])
    flipped = rng.random(count) < 0.5
    if network == "close":  # eyes are all shown as left ones
        flipped &= batch["taught"][:, -1] > 0
    _mirror(
        batch, np.flatnonzero(flipped), mirrored_close_outputs() if network == "close" else MIRRORED
    )
    if network == "finder":
        _quarter_turn(batch, np.flatnonzero(rng.random(count) < 0.4))
    _shift(batch, rng.integers(-_SHIFTS[network], _SHIFTS[network] + 1, 2))
    coloured = rng.random(count) > _COLOURLESS
    batch["tint"] = coloured[:, None] * np.exp(rng.normal(0, [0.2, 0.3, 0.3], (count, 3)))
    batch["tint"][rng.random(count) < 0.05, 1:] = 0
    for name in {"points", "presence"} & batch.keys():
        batch[name] = batch[name][np.arange(count), coloured.astype(int)]
    return batch


def _packed(images: NDArray[Any]) -> NDArray[np.int64]:
    """Each pixel's bytes as one number, which numpy moves many times faster."""
    assert images.shape[-1] == CHANNELS == np.dtype(np.int64).itemsize
    return images.view(np.int64)[..., 0]


def _mirror(batch: Batch, rows: NDArray[Any], opposite: NDArray[Any]) -> None:
    pixels = _packed(batch["image"])
    pixels[rows] = pixels[rows, :, ::-1]
    batch["image"][rows, :, :, SLOPE_X] *= -1
    if "skin" in batch:
        batch["skin"][rows] = batch["skin"][rows, :, ::-1]
    for name in {"centre", "up", "forward", "points"} & batch.keys():
        batch[name][rows, ..., 0] *= -1
    if "points" in batch:
        batch["points"][rows] = batch["points"][rows][:, :, opposite]
        batch["visible"][rows] = batch["visible"][rows][:, opposite]


def _quarter_turn(batch: Batch, rows: NDArray[Any]) -> None:
    """Anticlockwise: x becomes y, and y becomes -x."""
    pixels, images = _packed(batch["image"]), batch["image"]
    pixels[rows] = pixels[rows].transpose(0, 2, 1)[:, :, ::-1]
    across, up = images[rows, :, :, SLOPE_X], images[rows, :, :, SLOPE_Y]
    images[rows, :, :, SLOPE_X], images[rows, :, :, SLOPE_Y] = -up, across
    for name in ("centre", "up", "forward"):
        batch[name][rows, :2] = batch[name][rows, 1::-1] * [-1, 1]


def _shift(batch: Batch, by: NDArray[Any]) -> None:
    """Move every picture `by` (2,) pixels, repeating its edge."""
    size = batch["image"].shape[1]
    columns, rows = (np.clip(np.arange(size) - step, 0, size - 1) for step in by)
    pixels = _packed(batch["image"])
    pixels[:] = pixels.take(rows, axis=1).take(columns, axis=2)
    if "skin" in batch:
        batch["skin"] = batch["skin"].take(rows, axis=1).take(columns, axis=2)
    for name in {"centre", "points"} & batch.keys():
        batch[name][..., :2] += by
