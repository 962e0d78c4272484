"""Relief that the model lacks: folds and wrinkles, scanners' dents, and a cartoon's features."""

import numpy as np

from ..arrays import Floats
from .canvas import Canvas, lens, oval, stroke
from .face_paint import EYES, INNER_LIPS, OUTER_LIPS, brow_shape
from .shapes import Rng

TOON_EYES = ("flat", "hollow", "ball", "lidded", "button")


def weather(canvas: Canvas, points: Floats, rng: Rng) -> None:
    """Lid folds, bags, bushy brows, wrinkles, and eyes as scanners and sculptors leave them."""
    age, seed = rng.random() ** 2, rng.integers(1 << 32)
    for (upper, lower, brow), wing, corner in zip(EYES, (31, 35), (48, 54), strict=True):
        twin = np.random.default_rng(seed)
        fold = stroke(points[upper] + [0, twin.uniform(2.5, 8), 0], twin.uniform(1, 4))
        canvas.emboss(fold, twin.normal(0, 0.8), twin.uniform(2, 6))
        _lid(canvas, points[upper], points[lower], twin)
        bag = stroke(points[lower] - [0, twin.uniform(3, 10), 0], twin.uniform(1, 5))
        canvas.emboss(bag, twin.normal(0, 0.3 + age), twin.uniform(3, 7))
        ridge = brow_shape(points[brow] + [0, twin.normal(-4, 3), 0], twin.uniform(4, 9), 0.6)
        canvas.emboss(ridge, twin.exponential(0.6), twin.uniform(2, 8))
        side = np.sign(points[corner, 0] - points[51, 0])
        start, end = (
            points[wing] + [5 * side, 6, 0],
            points[corner] + [twin.uniform(5, 12) * side, 0, 0],
        )
        line = np.array([start, (start + end) / 2 + [0, 4, 0], end])
        canvas.emboss(stroke(line, 2), -2.5 * age * twin.random(), twin.uniform(3, 8))
        if twin.random() < 0.35:  # a wet cornea misleads scanners, and sculptors drill the pupil
            centre = points[upper[1:3] + lower[1:3]].mean(axis=0) + rng.normal(0, 1, 3)
            iris = oval(centre, twin.uniform(2, 7), twin.uniform(2, 4))
            canvas.emboss(iris, twin.normal(-0.8, 1.3), twin.uniform(1.5, 5))
        if twin.random() < 0.25:
            canvas.emboss(stroke(points[upper] + [0, 0.7, 0], 1.5), twin.uniform(0.5, 4), 1.5)
    for lip, parting in zip(OUTER_LIPS, INNER_LIPS, strict=True):
        canvas.emboss(lens(points[lip], points[lip]).grown(1), rng.normal(0, 0.45), 5)
        canvas.emboss(stroke(points[parting], 1.5), rng.normal(0, 0.35), 3)
    for _ in range(rng.poisson(4 * age)):
        wrinkle = points[[18, 27, 25]] * [rng.uniform(0.5, 1), 0, 0] + [0, rng.uniform(32, 60), 0]
        canvas.emboss(stroke(wrinkle + rng.normal(0, 1.5, (3, 3)), 1), -rng.uniform(0.3, 1.2), 3)


def _lid(canvas: Canvas, upper: Floats, lower: Floats, rng: Rng) -> None:
    """A crease that stays put when the eye shuts, and lashes that fill a shut eye's line."""
    shut = upper[1:3, 1].mean() - lower[1:3, 1].mean() < 2.5
    level = np.linspace(upper[0], upper[3], 4)
    crease = level + np.outer([0.35, 1, 1, 0.45], [0, rng.uniform(7, 15), 0])
    if rng.random() < (0.7 if shut else 0.3):
        canvas.emboss(stroke(crease, rng.uniform(1, 4)), -rng.uniform(0.3, 2.2), rng.uniform(3, 8))
    if shut:
        canvas.emboss(lens(crease, upper, 0.6), rng.uniform(-0.5, 1.8), 6)
        canvas.emboss(stroke((upper + lower) / 2, 1.5), rng.uniform(0, 1), 2)


def carve_eyes(canvas: Canvas, points: Floats, style: str, roundness: float, rng: Rng) -> None:
    """One of TOON_EYES, with brows that may stand out."""
    seed = rng.integers(1 << 32)
    for upper, lower, brow in EYES:
        twin = np.random.default_rng(seed)
        opening = lens(points[upper], points[lower], roundness)
        outline = points[upper + lower[1:3]]
        centre = (outline.min(axis=0) + outline.max(axis=0)) / 2
        width, height = np.ptp(outline[:, :2], axis=0) / 2 + 0.5
        socket = oval(centre, width + 3, max(height, 0.7 * width) + 3, margin=14)
        canvas.emboss(socket, -twin.uniform(0, 2 if style == "flat" else 7), twin.uniform(10, 24))
        if style == "hollow":
            canvas.emboss(opening, -twin.uniform(1.5, 9), twin.uniform(0.7, 3))
            iris = oval(centre, width * twin.uniform(0.4, 0.7), height * twin.uniform(0.8, 1.1))
            canvas.emboss(iris, twin.choice([0, 1]) * twin.uniform(0.5, 3), 0.8)
        elif style == "button":
            canvas.emboss(opening, twin.uniform(0.5, 4), twin.uniform(0.7, 3))
        elif style != "flat":
            lids = twin.uniform(1, 6) if style == "lidded" else 0
            tall = max(height * 1.1, width * twin.uniform(0.6, 1) * bool(lids))
            ball = oval(centre, width + lids, tall + lids)
            rise = np.clip(ball.inside / max(float(ball.inside.max()), 1e-3), 0, 1)
            dome = np.sqrt(rise * (2 - rise)) * width * twin.uniform(0.2, 0.8)
            canvas.emboss(ball, dome, 0.7)
            canvas.emboss(opening, -twin.uniform(0.8, 3) * bool(lids), 1)
            pupil = oval(centre, *[min(width, height) * twin.uniform(0.3, 0.8)] * 2)
            canvas.emboss(pupil, twin.choice([0, 0, -1.5, 1]), twin.uniform(0.7, 3))
        if style != "flat" and twin.random() < 0.5:
            lashes = stroke(points[upper] + [0, 1.2, 0], twin.uniform(1, 4), roundness)
            canvas.emboss(lashes, twin.uniform(0.7, 3.5), 0.8)
        if twin.random() < 0.5:
            ridge = brow_shape(points[brow], twin.uniform(2, 8), 0.6)
            height = twin.uniform(0.5, 5) if twin.random() < 0.8 else twin.uniform(5, 14)
            canvas.emboss(ridge, height, twin.choice([0.8, 0.8, 6]))


def carve_mouth(canvas: Canvas, points: Floats, rng: Rng) -> None:
    gap = lens(points[INNER_LIPS[0]], points[INNER_LIPS[1]], 0.7).grown(rng.uniform(0.3, 1))
    if rng.random() < 0.6:
        lips = lens(points[OUTER_LIPS[0]], points[OUTER_LIPS[1]], 0.8)
        canvas.emboss(lips, rng.uniform(0.5, 4), rng.uniform(2, 7))
    opening = points[62, 1] - points[66, 1]
    canvas.emboss(gap, -rng.uniform(0.6, 3 + opening), rng.uniform(0.8, 3))
    if opening > 4 and rng.random() < 0.6:  # buck teeth or fangs, and a tongue
        for side in (-1, 1):
            tooth = points[62] + (points[63] - points[62]) * side * 0.6 - [0, opening / 5, 0]
            canvas.emboss(oval(tooth, points[63, 0] / 2 + 0.5, opening / 4), opening / 2, 1)
        canvas.emboss(oval(points[66] + [0, opening / 5, 0], points[65, 0] + 1, opening / 5), 3, 3)
