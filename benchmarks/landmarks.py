"""The experiment of Guan et al. on scanbench's simulated people, and Headfit's default beside it.

    python benchmarks/landmarks.py WORK [--seed N]

Needs ../shared, scanbench's requirements and matplotlib. The scans in WORK are reused. The plot
goes to WORK/landmark-errors.png.
"""

import argparse
import importlib
import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from headfit.core.arrays import Floats, Ints
from headfit.core.detection.localiser import Example, Localiser, localise
from headfit.core.detection.range_map import CELL, RangeMap, principal_curvatures, range_map
from headfit.core.detection.surface_model import BEZIER, Descriptor
from headfit.core.finding import FaceRegion
from headfit.core.fitting.poisson import ROUNDS
from headfit.core.geometry.mesh import lengths
from headfit.core.landmarks.marking import mark_points
from headfit.core.model.landmarks import INNER, MULTI_PIE, OUTER_EYE_CORNERS, PAPER
from headfit.core.model.morphable import MorphableModel
from headfit.core.pipeline import DEFAULTS
from headfit.core.registration import Registration
from headfit.core.scan import Scan
from headfit.core.scan.target import Target
from headfit.core.training.labelled import TrainingSet
from headfit.formats.atomic import write_bytes
from headfit.formats.localisers_file import read_localisers
from headfit.formats.models.model_file import read_model, write_model
from headfit.library.importing import import_model
from headfit.library.registrars import load_registrar

SHARED = Path(__file__).resolve().parents[2] / "shared"
TRAINING, TESTING = 60, 100
REGIONS = {"brows": slice(0, 8), "cheeks": slice(8, 25), "eyes, nose, mouth": slice(25, 60)}
OWN_POINTS = [12, 25, 28, 31, 34, 40, 44, 50]  # a cheek, the corners of eyes and mouth, nose tip
START = "Start: the mean shape on the nose tip"

_curvatures = lru_cache(maxsize=3)(principal_curvatures)


@dataclass(frozen=True, eq=False)
class Person:
    """A located scan, and its true points by set, in the scan's coordinates."""

    face: FaceRegion
    truth: dict[str, Floats]
    scanner: str
    expression: str

    @property
    def target(self) -> Target:
        return self.face.target

    @property
    def eye_distance(self) -> float:
        return float(lengths(np.subtract(*self.truth[MULTI_PIE][OUTER_EYE_CORNERS])))


def curvature(of: Callable[[Floats, Floats], Floats]) -> Descriptor:
    """A baseline: one number from the principal curvatures, at a scale that follows the stride."""

    def measure(surface: RangeMap, centres: Ints, stride: int) -> Floats:
        values = of(*_curvatures(surface, (1 + stride) * CELL))
        return values.take(surface.cells(centres))[..., None]

    return Descriptor(measure, np.eye(1))


METHODS = {
    "Bézier surface (the paper's)": BEZIER,
    "Gaussian curvature": curvature(lambda least, greatest: least * greatest),
    "Minimum curvature": curvature(lambda least, _: least),
    "Maximum curvature": curvature(lambda _, greatest: greatest),
}


def simulate(path: Path, seed: int, number: int) -> None:
    """One person, by the rules of scanbench's `register` suite, with the whole true head."""
    heads, scanners = importlib.import_module("heads"), importlib.import_module("scanners")
    ict, rng = heads.load_ict(), np.random.default_rng([seed, number])
    scanner = list(scanners.SCANNERS)[number % len(scanners.SCANNERS)]
    expression = "neutral" if rng.random() < 0.5 else rng.choice(list(heads.EXPRESSIONS)[1:])
    head = heads.emote(ict, heads.person(ict, rng), expression, rng)
    scan = scanners.SCANNERS[scanner](ict, head, rng)
    np.savez(
        content := io.BytesIO(),
        points=np.array(scan.vertices, np.float32),
        triangles=np.array(getattr(scan, "faces", np.empty((0, 3))), np.int32),
        head=head.astype(np.float32),
        scanner=scanner,
        expression=expression,
    )
    write_bytes(path, content.getvalue())


def people(work: Path, seed: int, ict: MorphableModel) -> Iterator[Person]:
    for number in range(TRAINING + TESTING):
        if not (path := work / f"{seed}-{number:03d}.npz").exists():
            simulate(path, seed, number)
        with np.load(path) as case:
            face = load_registrar().find(Scan(case["points"], case["triangles"]))
            truth = {name: s.spots.on(case["head"]) for name, s in ict.landmark_sets.items()}
            yield Person(face, truth, str(case["scanner"]), str(case["expression"]))


def ict_model(work: Path) -> MorphableModel:
    """It only says where the 60 points lie on scanbench's heads."""
    if not (path := work / "ict.model.npz").exists():
        write_model(path, import_model(SHARED / "data" / "ict-facekit.tar.xz", "ict"))
    return read_model(path, "ict")


def experiment(
    names: tuple[str, ...], taught: list[Person], tested: list[Person]
) -> dict[str, Floats]:
    """Relative errors in percent (people, 60), by method."""
    found = {}
    for title, descriptor in METHODS.items():
        examples = [
            Example.of(
                range_map(p.target), p.target.to_scan.inverse().apply(p.truth[PAPER]), descriptor
            )
            for p in taught
        ]
        localiser = Localiser.learn(names, examples, descriptor)
        found[title] = [localise(localiser, p.target, descriptor)[0] for p in tested]
    found[START] = [p.target.to_scan.apply(localiser.start(range_map(p.target))) for p in tested]
    truth = np.array([person.truth[PAPER] for person in tested])
    scale = 100 / np.array([[person.eye_distance] for person in tested])
    return {title: lengths(np.array(points) - truth) * scale for title, points in found.items()}


@lru_cache(maxsize=TRAINING + TESTING)
def registered(face: FaceRegion) -> Registration:
    registrar = load_registrar()
    fitter = registrar.fitter
    fit = fitter.fit(fitter.problem(face, registrar.detect(face), DEFAULTS, {}))
    return registrar.judge(fit, fitter.deform(fit, ROUNDS))


def starter_errors(tested: list[Person]) -> dict[str, Floats]:
    """Mean errors of the 51 inner points in millimetres (people,), by method."""
    localiser, registrar = read_localisers()[MULTI_PIE], load_registrar()
    methods: dict[str, Callable[[FaceRegion], Floats]] = {
        "The paper's method": lambda face: localise(localiser, face.target)[0],
        "The detector alone": lambda face: face.target.to_scan.apply(registrar.detect(face).points),
        "Default": lambda face: registered(face).landmarks.points,
    }
    truth = np.array([person.truth[MULTI_PIE] for person in tested])
    return {
        title: lengths(np.array([find(p.face) for p in tested]) - truth)[:, INNER].mean(axis=1)
        for title, find in methods.items()
    }


def own_set_errors(taught: list[Person], tested: list[Person]) -> dict[str, dict[str, float]]:
    """Mean errors in millimetres of a user's set of OWN_POINTS, by how it was made."""
    model, names = load_registrar().model, [""] * len(OWN_POINTS)
    truth = np.array([person.truth[PAPER][OWN_POINTS] for person in tested])
    heads = np.array([registered(person.face).scan_vertices for person in tested])
    marked = [
        mark_points(model, registered(p.face), names, p.truth[PAPER][OWN_POINTS]).spots.on(heads)
        for p in taught[:10]
    ]
    rows = {"Marked on one head (mean of 10)": lengths(np.array(marked) - truth).mean()}
    labelled = TrainingSet()
    for count, person in enumerate(taught, 1):
        detected = load_registrar().detect(person.face).points
        labelled.add(str(count), person.target, detected, names, person.truth[PAPER][OWN_POINTS])
        if count in (12, TRAINING):
            localiser = labelled.learn()
            found = np.array([localise(localiser, other.target)[0] for other in tested])
            rows[f"Trained on {count} scans"] = lengths(found - truth).mean()
    return {title: {"error": error} for title, error in rows.items()}


def print_table(title: str, rows: dict[str, dict[str, float]]) -> None:
    columns = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in row.values())} |")


def means_by(labels: list[str], errors: Floats) -> dict[str, float]:
    return {label: errors[np.array(labels) == label].mean() for label in sorted(set(labels))}


def plot(errors: dict[str, Floats], path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    for title, marker in zip(METHODS, "os^v", strict=True):
        axes.plot(range(1, 61), errors[title].mean(axis=0), marker=marker, ms=3, lw=1, label=title)
    for name, span in REGIONS.items():
        axes.axvline(span.stop + 0.5, color="0.8", lw=0.8)
        axes.text((span.start + span.stop + 1) / 2, 0.15, name, ha="center", color="0.35")
    axes.set(xlim=(0.5, 60.5), ylim=(0, None), xlabel="Point", ylabel="Mean relative error (%)")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=61)
    args = parser.parse_args()
    sys.path.append(str(SHARED / "scanbench"))
    args.work.mkdir(parents=True, exist_ok=True)
    ict = ict_model(args.work)
    everyone = list(people(args.work, args.seed, ict))
    taught, tested = everyone[:TRAINING], everyone[TRAINING:]

    errors = experiment(ict.landmark_sets[PAPER].names, taught, tested)
    plot(errors, args.work / "landmark-errors.png")
    rows = {
        title: {"all": each.mean()}
        | {name: each[:, span].mean() for name, span in REGIONS.items()}
        | means_by([person.scanner for person in tested], each)
        for title, each in errors.items()
    }
    print_table("Relative error, %", rows)
    rows = {
        title: {"all": each.mean()}
        | means_by([person.expression for person in tested], each)
        | {"worst scan": each.max()}
        for title, each in starter_errors(tested).items()
    }
    print_table("Starter, mm", rows)
    print_table("Own set, mm", own_set_errors(taught, tested))


if __name__ == "__main__":
    main()
