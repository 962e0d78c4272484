"""What the networks see: orthographic pictures of surface samples, and their feature channels.

Points come in pixel units, with the origin at the picture's centre and the camera towards +Z.
Row 0 is at the bottom. Meshes and point clouds are drawn alike, in training and in use.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints, Mask
from ..geometry.raster import z_buffer

CHANNELS = 8
SLOPE_X, SLOPE_Y, COLOUR = 0, 1, slice(5, 8)
_NOTHING = -1e6
_SHEET = 3.0  # pixels; a sample further behind its neighbours shows through a gap between them
_DEPTH_RANGE = 28.0  # pixels
_OPPONENTS = np.array([[0.33, 1.6, 0.7], [0.33, -1.6, 0.7], [0.33, 0, -1.4]], np.float32)


@dataclass(frozen=True, eq=False)
class Picture:
    """`depth` and `covered` (rows, columns), and the samples' `values` (k, rows, columns).

    The first three values, if there are any, are an sRGB colour.
    """

    depth: Floats
    covered: Mask
    values: Floats

    def pixels(self, points: Floats) -> tuple[Ints, Ints]:
        """The nearest row and column (n,) of the picture to each of `points` (n, 2 or 3)."""
        last = np.array(self.depth.shape[::-1]) - 1
        column, row = np.clip(np.rint(points[:, :2] + last / 2), 0, last).astype(int).T
        return row, column

    def middle(self) -> tuple[float, Floats]:
        """The median depth and values (k,) of the picture's central part."""
        rows, columns = self.depth.shape
        part = np.s_[rows // 4 : -rows // 4 : 2, columns // 4 : -columns // 4 : 2]
        covered = self.covered[part]
        if not covered.any():
            return 0.0, np.full(len(self.values), 0.5, np.float32)
        layers = np.array([layer[part][covered] for layer in (self.depth, *self.values)])
        medians = np.sort(layers)[:, layers.shape[1] // 2]
        return float(medians[0]), medians[1:]


def splat(points: Floats, values: Floats | None, rows: int, columns: int) -> Picture:
    """Draw `points` (n, 3) and their `values` (n, k), closing the gaps between samples."""
    x, y = points[:, 0] + np.float32(columns / 2), points[:, 1] + np.float32(rows / 2)
    inside = np.flatnonzero((x >= 0) & (x < columns) & (y >= 0) & (y < rows))
    x, y, z = x.take(inside), y.take(inside), points[:, 2].take(inside).astype(np.float32)
    pixel = y.astype(np.intp) * columns + x.astype(np.intp)
    front = z_buffer(pixel, z, rows * columns, _NOTHING)
    closed, reach = _closed(front.reshape(rows, columns))
    seen = np.flatnonzero(z > closed.take(pixel) - np.float32(_SHEET * reach))
    x, y, z, pixel = x.take(seen), y.take(seen), z.take(seen), pixel.take(seen)
    # A soft z-buffer: it averages one sheet, but prefers a decal to what lies just beneath.
    weights = np.exp(2 * (z - front.take(pixel)))
    carried = [z, x - np.floor(x) - 0.5, y - np.floor(y) - 0.5]
    if values is not None:
        carried += list(values.take(inside.take(seen), axis=0).T)
    total = np.bincount(pixel, weights, front.size)
    sums = np.array([np.bincount(pixel, weights * part, front.size) for part in carried])
    layers = (sums / np.maximum(total, 1e-9)).astype(np.float32).reshape(-1, rows, columns)
    known = (total > 0).reshape(rows, columns)
    covered = closed > _NOTHING
    return _finished(layers, known, covered, reach)


def _closed(front: Floats) -> tuple[Floats, int]:
    """The z-buffer with its pinholes shut, and their radius, which is greater in a sparse cloud."""
    hit = np.count_nonzero(front > _NOTHING)
    grown = _extreme(front, np.maximum)
    filled = hit / (np.count_nonzero(grown > _NOTHING) + 1)
    reach = 1 if filled > 0.5 else 2 if filled > 0.22 else 3
    for pick in [np.maximum] * (reach - 1) + [np.minimum] * reach:
        grown = _extreme(grown, pick)
    return grown, reach


def _extreme(image: Floats, pick: np.ufunc) -> Floats:
    """`pick` over each 3 x 3 block of the last two axes; quicker than ndimage at these sizes."""
    across = image.copy()
    pick(across[..., 1:], image[..., :-1], out=across[..., 1:])
    pick(across[..., :-1], image[..., 1:], out=across[..., :-1])
    block = across.copy()
    pick(block[..., 1:, :], across[..., :-1, :], out=block[..., 1:, :])
    pick(block[..., :-1, :], across[..., 1:, :], out=block[..., :-1, :])
    return block


def _finished(layers: Floats, known: Mask, covered: Mask, reach: int) -> Picture:
    """Fill the empty pixels, and move each depth from its samples' centre to the pixel's."""
    for _ in range(reach + 1):  # one round beyond the outline, so that slopes hold up to it
        counts = _extreme(known.astype(np.float32), np.add)
        fresh = (counts > 0) & ~known
        layers += _extreme(layers, np.add) * (fresh / np.maximum(counts, 1))
        known = known | fresh
    depth, off_x, off_y = layers[:3]
    slope_x, slope_y = (np.clip(slope, -3, 3) for slope in _slopes(depth))
    return Picture(depth - slope_x * off_x - slope_y * off_y, covered & known, layers[3:])


def _slopes(depth: Floats) -> Floats:
    slopes = np.zeros((2, *depth.shape), np.float32)
    slopes[0, :, 1:-1] = (depth[:, 2:] - depth[:, :-2]) / 2
    slopes[1, 1:-1] = (depth[2:] - depth[:-2]) / 2
    return slopes


def local_mean(layers: Floats, covered: Mask, size: int) -> Floats:
    """The mean of the covered pixels in a square round each of `layers` (k, rows, columns)."""
    stack = np.concatenate([layers * covered, covered[None]], dtype=np.float32)
    sums = ndimage.uniform_filter(stack, (1, size, size), mode="constant")
    means: Floats = sums[:-1] / np.maximum(sums[-1], 1e-3)
    return means


def features(picture: Picture, reference: tuple[float, Floats] | None = None) -> Floats:
    """(rows, columns, CHANNELS) from -1 to 1: normal, fine relief, depth, mask and colour.

    Depth and colour are relative to `reference`, or else to each pixel's surroundings. So no
    colour and a plain colour look the same.
    """
    depth, covered = picture.depth, picture.covered
    layers = np.concatenate([depth[None], _log_colour(picture.values[:3])])
    if reference is None:
        layers -= local_mean(layers, covered, 13)
        layers[0] *= 4
    else:
        layers[0] -= reference[0]
        layers[1:] -= _log_colour(reference[1][: len(layers) - 1, None, None])
    channels = np.zeros((CHANNELS, *depth.shape), np.float32)
    slopes = _slopes(depth)
    channels[:2] = slopes / np.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2)
    relief = depth - local_mean(depth[None], covered, 5)[0]
    channels[2] = relief / (0.4 + np.abs(relief))
    channels[3] = np.clip(layers[0] / _DEPTH_RANGE, -1, 1)
    channels[4] = 1
    if len(layers) > 1:
        contrast = np.tensordot(_OPPONENTS.T, layers[1:], 1)
        channels[COLOUR] = contrast / (0.5 + np.abs(contrast))
    channels *= covered
    return channels.transpose(1, 2, 0)


def _log_colour(colour: Floats) -> Floats:
    return np.log(np.maximum(colour, 0) + np.float32(0.08), dtype=np.float32)
