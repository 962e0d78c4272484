"""Train the face finder on simulated scans of the starter model, and write assets/finder.npz."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.special import expit

from headfit.core.arrays import Floats, Ints
from headfit.core.detection.finder import KEY_POINTS, OFFSET_UNIT, FinderNetwork, thinned
from headfit.core.detection.patches import FEATURES, ROLLS, Patches, nose_patches
from headfit.core.geometry.mesh import lengths, unit_vectors
from headfit.core.model.landmarks import MULTI_PIE_NAMES
from headfit.core.model.morphable import MorphableModel
from headfit.core.scan import Scan
from headfit.core.scan.sampling import Sampler
from headfit.core.simulation.non_faces import NON_FACES, non_face
from headfit.core.simulation.shapes import Rng, any_turn, random_field
from headfit.core.simulation.simulator import HARDSHIPS, Recipe, Simulator
from headfit.formats.finder_file import SHIPPED, write_finder
from headfit.library.models import load_model

HIDDEN = (160, 96)
VIEWS_A_SCAN = 14
OTHER_PATCHES_A_VIEW = 18
BATCH = 256
FACE, NEARLY, NOT_A_FACE = 1, -1, 0  # a near miss teaches the key points, but not the odds


@dataclass(frozen=True)
class Examples:
    """Patches, with a label (n, ROLLS) and the true key points (n, 6, 3) from each one's tip."""

    patches: Patches
    labels: Ints
    key_points: Floats


def views(model: MorphableModel, count: int, rng: Rng) -> Iterator[Examples]:
    simulator, spots = Simulator(model), model.spots(MULTI_PIE_NAMES)
    for seed in range(count):
        hardship = str(rng.choice(HARDSHIPS)) if rng.random() < 0.3 else None
        recipe = Recipe(
            hardship=hardship, spread=rng.uniform(0.7, 1.6), oddness=rng.uniform(1, 3), posed=False
        )
        simulated = simulator.scan(seed, recipe)
        key_points = spots.on(simulated.vertices)[KEY_POINTS]
        for _ in range(VIEWS_A_SCAN):
            yield view(*distorted(simulated.scan, key_points, rng), rng)
        sampler = Sampler(non_face(str(rng.choice(list(NON_FACES))), seed))
        clutter = nose_patches(thinned(sampler, rng.uniform(30_000, 200_000))[0])
        yield labelled(clutter, np.full((6, 3), 1e4), np.eye(3), 0, rng)


def distorted(scan: Scan, key_points: Floats, rng: Rng) -> tuple[Scan, Floats]:
    """Stretched, warped and cut, as busts, characters and cropped scans are."""
    points = np.vstack([key_points, scan.points])
    points += rng.uniform(0, 2.5) * random_field(points, 35, rng)
    nose = np.exp(-((lengths(points - points[0]) / 22) ** 2))
    points += nose[:, None] * rng.normal([0, 0, 1], [1, 2.5, 3.5])
    points *= np.exp(rng.normal(0, [0.06, 0.06, 0.1]))
    key_points, points = points[:6], points[6:]
    cut = (points - key_points[0]) @ unit_vectors(rng.normal(size=3)) > rng.uniform(45, 200)
    if rng.random() < 0.2:
        cut |= lengths(points - key_points[0]) > rng.uniform(70, 120)
    return Scan(points, scan.triangles, cut if cut.mean() < 0.9 else None), key_points


def view(scan: Scan, key_points: Floats, rng: Rng) -> Examples:
    turn = any_turn(rng)
    sampler = Sampler(Scan(scan.points @ turn.T, scan.triangles, scan.ignored))
    size_error = rng.uniform(-0.25, 0.25) if rng.random() < 0.7 else rng.uniform(-1.2, 0.8)
    area = sampler.area * (sampler.to_scan.scale * np.exp(size_error)) ** 2
    points, to_scan = thinned(sampler, area)
    key_points = to_scan.inverse().apply(key_points @ turn.T)
    near = points[lengths(points - key_points[0]) < 260]
    for _ in range(rng.poisson(0.7)):
        debris = key_points[0] + rng.normal(0, 35, 3) + rng.normal(0, rng.uniform(2, 8), (20, 3))
        near = np.vstack([near, debris], dtype=np.float32)
    near = near[lengths(near - key_points[0] - rng.normal(0, 30, 3)) > rng.uniform(0, 20)]
    return labelled(nose_patches(near), key_points, turn, abs(size_error), rng)


def labelled(
    patches: Patches, key_points: Floats, turn: Floats, size_error: float, rng: Rng
) -> Examples:
    off = lengths(patches.tips - key_points[0])
    kept = np.union1d(np.flatnonzero(off < 30), rng.permutation(len(off))[:OTHER_PATCHES_A_VIEW])
    patch, roll = np.repeat(kept, ROLLS), np.tile(np.arange(ROLLS), len(kept))
    _, up, forward = (patches.frames(patch, roll) @ turn).transpose(1, 2, 0)
    roll_error = np.degrees(np.abs(np.arctan2(np.cross(up.T, forward.T)[:, 1], up[1])))
    face = (off[patch] < 17) & (forward[2] > 0.4) & (roll_error < 18) & (size_error < 0.25)
    nearly = (off[patch] < 30) & (forward[2] > 0.15) & (roll_error < 36) & (size_error < 0.45)
    labels = np.where(face, FACE, np.where(nearly, NEARLY, NOT_A_FACE)).reshape(-1, ROLLS)
    chosen = Patches(patches.tips[kept], patches.axes[kept], patches.maps[kept])
    return Examples(chosen, labels, key_points - chosen.tips[:, None])


def joined(parts: list[Examples]) -> Examples:
    columns = zip(
        *((p.patches.tips, p.patches.axes, p.patches.maps, p.labels, p.key_points) for p in parts),
        strict=True,
    )
    tips, axes, maps, labels, key_points = (np.concatenate(column) for column in columns)
    return Examples(Patches(tips, axes, maps), labels, key_points)


def gradients(network: FinderNetwork, examples: Examples, rows: Ints, rng: Rng) -> list[Floats]:
    """Of a logistic loss on the odds and a Huber loss on the key points; weights, then biases."""
    patch, roll = np.divmod(rows, ROLLS)
    features = examples.patches.features(patch, roll)
    layers = network.activations(features + 0.12 * rng.standard_normal(features.shape, np.float32))
    labels = examples.labels[patch, roll]
    local = examples.key_points[patch] @ examples.patches.frames(patch, roll).transpose(0, 2, 1)
    offsets = (local - network.mean_key_points).reshape(len(rows), -1) / OFFSET_UNIT
    odds_slope = (expit(layers[-1][:, 0]) - labels) * (labels != NEARLY)
    point_slopes = 0.3 * np.clip(layers[-1][:, 1:] - offsets, -0.5, 0.5) * np.abs(labels)[:, None]
    slope = np.column_stack([odds_slope, point_slopes]).astype(np.float32) / len(rows)
    by_weights: list[Floats] = []
    by_biases: list[Floats] = []
    for inputs, weights in zip(layers[-2::-1], network.weights[::-1], strict=True):
        by_weights.insert(0, inputs.T @ slope)
        by_biases.insert(0, slope.sum(axis=0))
        slope = (slope @ weights.T) * (inputs > 0)
    return by_weights + by_biases


def hardest(network: FinderNetwork, examples: Examples, rows: Ints) -> Ints:
    odds = [
        network.activations(examples.patches.features(*np.divmod(chunk, ROLLS)))[-1][:, 0]
        for chunk in np.array_split(rows, len(rows) // 4096 + 1)
    ]
    return rows[np.argsort(-np.concatenate(odds))[: len(rows) // 50]]


def train(examples: Examples, mean_key_points: Floats, steps: int, rng: Rng) -> FinderNetwork:
    """AdamW, on batches of faces, other patches, and the other patches most like faces."""
    sizes = [FEATURES, *HIDDEN, 1 + mean_key_points.size]
    shapes = list(pairwise(sizes))
    weights = tuple(rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes)
    biases = tuple(np.zeros(size, np.float32) for size in sizes[1:])
    network = FinderNetwork(weights, biases, mean_key_points)
    moments = [np.zeros((2, *values.shape), np.float32) for values in weights + biases]
    faces, others = np.flatnonzero(examples.labels), np.flatnonzero(examples.labels == NOT_A_FACE)
    hard: Ints = others
    for step in range(1, steps + 1):
        if step % (steps // 4) == steps // 8:
            hard = hardest(network, examples, others)
        pools = (faces, faces, others, hard)
        rows = np.concatenate([rng.choice(pool, BATCH // 4) for pool in pools])
        rate = 2e-3 * min(step / 200, 1 - step / steps)
        slopes = gradients(network, examples, rows, rng)
        for values, slope, (first, second) in zip(weights + biases, slopes, moments, strict=True):
            first += 0.1 * (slope - first)
            second += 0.01 * (slope**2 + 1e-20 - second)
            first[np.abs(first) < 1e-20] = 0  # subnormal numbers are very slow
            values -= rate * (first / (np.sqrt(second) + 1e-7) + 0.25 * values)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=800)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--output", type=Path, default=SHIPPED)
    args = parser.parse_args()
    model, rng = load_model("starter"), np.random.default_rng(0)
    examples = joined(list(views(model, args.scans, rng)))
    print(f"{np.sum(examples.labels == FACE):,} faces among {examples.labels.size:,} patches")
    key_points = model.spots(MULTI_PIE_NAMES).on(model.mean)[KEY_POINTS]
    write_finder(args.output, train(examples, key_points - key_points[0], args.steps, rng))


if __name__ == "__main__":
    main()
