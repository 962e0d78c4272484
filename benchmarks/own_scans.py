"""Accuracy, verdicts and invariance on Headfit's own simulated scans; run by registration.py.

The people are drawn from the last of the models, so that model is favoured.
"""

import time
from collections.abc import Iterator

import numpy as np

from headfit.core.arrays import Floats
from headfit.core.errors import NoFaceError
from headfit.core.geometry.closest import ClosestPoints
from headfit.core.geometry.mesh import lengths
from headfit.core.model.fissures import FISSURES
from headfit.core.model.landmarks import INNER, OUTER_EYE_CORNERS, rows_of
from headfit.core.pipeline import Registrar
from headfit.core.registration import Registration
from headfit.core.scan import Scan
from headfit.core.simulation.non_faces import NON_FACES, non_face
from headfit.core.simulation.simulator import Recipe, SimulatedScan, Simulator, any_pose
from headfit.core.simulation.subjects import Cast
from headfit.core.simulation.trials import (
    CHARACTERS,
    PARTIAL_FACES,
    UNSEEN,
    character,
    partial_face,
)
from headfit.library.registrars import load_registrar

Row = dict[str, object]
SEVEN = np.r_[rows_of("nose_tip"), np.concatenate([each.commissures for each in FISSURES.values()])]
TOO_HARD = ("half_face", "hand_over_mouth", "profile")


def attempt(registrar: Registrar, scan: Scan) -> Registration | None:
    try:
        return registrar.register(scan)
    except NoFaceError:
        return None


def landmark_offsets(result: Registration, truth: SimulatedScan) -> Floats:
    return (truth.to_scan.inverse().apply(result.landmarks.points) - truth.landmarks)[INNER]


def accuracy(count: int, seed: int) -> Iterator[Row]:
    registrar = load_registrar()
    model, simulator = registrar.model, Simulator(registrar.model)
    face = np.flatnonzero(model.regions["face"])[::4]
    landmarks, dense, surface, seconds = [], [], [], []
    for number in range(count):
        truth = simulator.scan(10_000 * seed + number, Recipe(props=()))
        start = time.perf_counter()
        result = attempt(registrar, truth.scan)
        seconds.append(time.perf_counter() - start)
        if result is None or lengths(offsets := landmark_offsets(result, truth)).mean() > 8:
            continue
        head = truth.to_scan.inverse().apply(result.scan_vertices)
        gaps = ClosestPoints(head, model.triangles).query(truth.vertices[face])[2]
        landmarks.append(offsets)
        dense.append((head - truth.vertices)[face])
        surface.append(gaps.mean())
    figures = {
        "found": len(landmarks) / count,
        "landmarks": lengths(np.array(landmarks)).mean(),
        "spread": lengths(landmarks - np.median(landmarks, axis=0)).mean(),
        "surface": np.mean(surface),
        "dense": lengths(dense - np.median(dense, axis=0)).mean(),
        "median_seconds": np.median(seconds),
    }
    yield {"tool": "starter", **{name: round(float(value), 3) for name, value in figures.items()}}


def verdicts(count: int, seed: int, models: list[str]) -> Iterator[Row]:
    """One scan in five is too hard; the rest have the usual hair, hats, beards and glasses."""
    simulator = Simulator(load_registrar(models[-1]).model)
    outcomes: dict[str, list[tuple[float, bool]]] = {model: [] for model in models}
    for number in range(count):
        hardship = None if number % 5 else TOO_HARD[number % len(TOO_HARD)]
        truth = simulator.scan(10_000 * seed + number, Recipe(hardship=hardship))
        for model in models:
            if result := attempt(load_registrar(model), truth.scan):
                error = float(lengths(landmark_offsets(result, truth)).mean())
                outcomes[model].append((error, result.verdict == "good"))
    others = [non_face(kind, 10_000 * seed + number) for kind in NON_FACES for number in range(4)]
    for model in models:
        errors, good = map(np.array, zip(*outcomes[model], strict=True))
        yield {
            "tool": model,
            "scans": count,
            "refused": count - len(errors),
            "over_5mm": int(np.sum(errors > 5)),
            "over_5mm_called_good": int(np.sum(good[errors > 5])),
            "between": int(np.sum((errors > 2) & (errors <= 5))),
            "between_called_good": int(np.sum(good[(errors > 2) & (errors <= 5)])),
            "within_2mm": int(np.sum(errors <= 2)),
            "within_2mm_called_good": int(np.sum(good[errors <= 2])),
            "non_faces": len(others),
            "non_faces_with_a_head": sum(bool(attempt(load_registrar(model), s)) for s in others),
        }


def kinds(count: int, seed: int, models: list[str]) -> Iterator[Row]:
    """Characters and partial faces. Wrong is over a tenth of the eye distance, on seven points.

    The characters are of the kinds that the detector was trained on, though not the same ones.
    """
    cast, simulator = Cast(load_registrar().model), Simulator(load_registrar(models[-1]).model)
    for kind in (*CHARACTERS, *PARTIAL_FACES):
        outcomes = []
        for number in range(4 * count if kind in CHARACTERS else count):
            at = UNSEEN + 10_000 * seed + number
            trial = (
                character(cast, at, kind)
                if kind in CHARACTERS
                else partial_face(simulator, at, kind)
            )
            result = attempt(load_registrar(), trial.scan)
            misses = (
                lengths(result.landmarks.points - trial.points) if result else np.full(68, np.inf)
            )
            eyes = lengths(np.subtract(*trial.points[OUTER_EYE_CORNERS]))
            outcomes.append(
                (
                    bool(result),
                    misses[SEVEN].mean() < 0.1 * eyes,
                    bool(result and not result.doubts),
                )
            )
        found, right, good = np.array(outcomes).T
        counts = {"found": found, "right": right, "good": good, "wrong_but_good": good & ~right}
        yield {"kind": kind, "scans": len(found), **{k: int(v.sum()) for k, v in counts.items()}}


def invariance(count: int, seed: int, models: list[str]) -> Iterator[Row]:
    """How far the 68 points move when a scan is posed, re-indexed and turned inside out."""
    simulator, rng = Simulator(load_registrar(models[-1]).model), np.random.default_rng(seed)
    shifts: dict[str, list[Floats]] = {model: [] for model in models}
    for number in range(count):
        scan = simulator.scan(10_000 * seed + number, Recipe(props=(), posed=False)).scan
        pose, order = any_pose(rng), rng.permutation(len(scan.points))
        triangles = rng.permutation(np.argsort(order)[scan.triangles][:, ::-1])
        other = Scan(pose.apply(scan.points[order]), triangles)
        for model in models:
            first, second = (load_registrar(model).register(s).landmarks for s in (scan, other))
            shifts[model].append(lengths(pose.inverse().apply(second.points) - first.points))
    for model in models:
        yield {
            "tool": model,
            "mean_shift": round(float(np.mean(shifts[model])), 2),
            "worst_scan": round(float(np.mean(shifts[model], axis=1).max()), 2),
            "worst_point": round(float(np.max(shifts[model])), 2),
        }
