"""Paint and relief, drawn as seen from the front and projected onto a head."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints

_STEP = 0.6
_LOW, _SIZE = np.array([-105.0, -150.0]), np.array([350, 390])


@dataclass(frozen=True, eq=False)
class Shape:
    """A region: how far `inside` it, in mm, each pixel of one `box` of the canvas lies."""

    box: tuple[slice, slice]
    inside: Floats

    def cover(self, softness: float) -> Floats:
        share = np.clip(self.inside / np.float32(softness) + 0.5, 0, 1)
        cover: Floats = share * share * (3 - 2 * share)
        return cover

    def grown(self, by: float) -> "Shape":
        return Shape(self.box, self.inside + np.float32(by))

    def rim(self, width: float) -> "Shape":
        return Shape(self.box, np.float32(width / 2) - np.abs(self.inside))


def _grid(points: Floats, margin: float) -> tuple[tuple[slice, slice], Floats, Floats]:
    low = np.clip((points.min(axis=0) - margin - _LOW) / _STEP, 1, _SIZE - 2).astype(int)
    high = np.clip((points.max(axis=0) + margin - _LOW) / _STEP, low + 1, _SIZE - 1).astype(int)
    x, y = ((_LOW[i] + _STEP * np.arange(low[i], high[i])).astype(np.float32) for i in (0, 1))
    return (slice(low[1], high[1]), slice(low[0], high[0])), x[None], y[:, None]


def oval(centre: Floats, width: float, height: float, margin: float = 8) -> Shape:
    """An ellipse with these half axes."""
    box, x, y = _grid(centre[:2] + np.array([[-width, -height], [width, height]]), margin)
    radius = np.hypot((x - float(centre[0])) / width, (y - float(centre[1])) / height)
    return Shape(box, ((1 - radius) * min(width, height)).astype(np.float32))


def lens(upper: Floats, lower: Floats, roundness: float = 0.8, margin: float = 9) -> Shape:
    """The region between two curves through points (n, 2 or 3) that share their two ends.

    A `roundness` of 1 gives pointed ends, 0.5 an ellipse's, and less a box's.
    """
    upper, lower = (curve[np.argsort(curve[:, 0]), :2] for curve in (upper, lower))
    box, x, y = _grid(np.vstack([upper, lower]), margin)
    (left, start), (right, end) = upper[0], upper[-1]
    width = max(right - left, 0.5)

    def arch(at: Floats) -> Floats:
        heights: Floats = np.maximum(1 - (2 * (at - left) / width - 1) ** 2, 0) ** roundness
        return heights

    def chord(at: Floats) -> Floats:
        heights: Floats = start + (end - start) * np.clip((at - left) / width, 0, 1)
        return heights

    gaps = []
    for curve, side in ((upper, 1), (lower, -1)):
        across, up = curve[1:-1].T
        rises = (up - chord(across)) / np.maximum(arch(across), 0.2)
        edge = chord(x[0]) + arch(x[0]) * np.interp(x[0], across, rises)
        slant = np.hypot(1, np.clip(np.gradient(edge, _STEP), -2, 2)) if len(edge) > 1 else 1
        gaps.append(side * (edge.astype(np.float32) - y) / np.asarray(slant, np.float32))
    beyond = np.maximum(np.maximum(left - x, x - right), 0).astype(np.float32)
    inside = np.minimum(*gaps)
    return Shape(box, np.where(beyond > 0, -np.hypot(beyond, inside), inside))


def stroke(curve: Floats, width: float, roundness: float = 0.8) -> Shape:
    """A line through points (n, 2 or 3) that tapers to both ends."""
    return lens(curve, curve, roundness).grown(width / 2)


class Canvas:
    """Layers over the face. Nothing is drawn on surface that lies `behind` that depth.

    show_through: the share of samples that miss the paint, as when features are separate cards.
    """

    def __init__(self, behind: float) -> None:
        self.behind, self.show_through = behind, 0.0
        size = (int(_SIZE[1]), int(_SIZE[0]))
        self._paint = np.zeros((4, *size), np.float32)  # premultiplied colour, and opacity
        self._eyes = np.zeros((4, *size), np.float32)
        self._relief = np.zeros(size, np.float32)

    def paint(
        self,
        shape: Shape,
        colour: Floats,
        opacity: Floats | float = 1.0,
        softness: float = 0.7,
        *,
        eyeball: bool = False,
    ) -> None:
        layer = (self._eyes if eyeball else self._paint)[:, shape.box[0], shape.box[1]]
        wet = np.append(colour, 1).astype(np.float32)[:, None, None]
        layer += shape.cover(softness) * np.asarray(opacity, np.float32) * (wet - layer)

    def show_eyeball(self, opening: Shape) -> None:
        """Copy the eyeball's paint onto the skin, as a texture or a scanner would have it."""
        box = (slice(None), *opening.box)
        self._paint[box] += opening.cover(0.7) * (self._eyes[box] - self._paint[box])

    def emboss(self, shape: Shape, height: Floats | float, softness: float) -> None:
        self._relief[shape.box] += height * shape.cover(softness)

    def relief_at(self, points: Floats) -> Floats:
        heights: Floats = self._relief.take(self._pixels(points))
        return heights

    def apply(self, points: Floats, colours: Floats, *, eyeball: bool) -> None:
        """Paint and displace samples (n, 3) in place."""
        pixels = self._pixels(points)
        layer = (self._eyes if eyeball else self._paint).reshape(4, -1)
        painted = pixels
        if self.show_through:
            painted = pixels * (np.random.default_rng(0).random(len(pixels)) > self.show_through)
        clear = 1 - layer[3].take(painted)
        for channel in range(3):
            colours[:, channel] = colours[:, channel] * clear + layer[channel].take(painted)
        points[:, 2] += self._relief.take(pixels)

    def _pixels(self, points: Floats) -> Ints:
        """Flat pixel numbers. The canvas's border is never drawn on, and stands for all else."""
        column, row = (
            np.clip((points[:, i] - float(_LOW[i])) / _STEP + 0.5, 0, int(_SIZE[i]) - 1)
            for i in (0, 1)
        )
        pixels = row.astype(np.intp) * _SIZE[0] + column.astype(np.intp)
        return np.where(points[:, 2] > self.behind, pixels, 0)
