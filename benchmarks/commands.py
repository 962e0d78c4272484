"""Every command on a small and a large input: wall-clock time with start-up, and peak memory.

    python benchmarks/commands.py [--triangles 2000000] [--heads 500] [--ict PATH]

Needs psutil and an idle machine. It runs in a temporary data folder, with the starter model.
`model download` is left out: the network decides its time.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from running import headfit, write_scan, write_scans  # type: ignore[import-not-found]

from headfit import Scan, load_model, register_scan, save_landmarks, save_registration
from headfit.core.simulation.simulator import Recipe, Simulator
from headfit.library.catalogue import STARTER, model_path
from headfit.workflows.research.sources import Results

SMALL_STUDY = 12

Commands = Iterator[tuple[str, tuple[object, ...]]]


def on_one_scan(work: Path, triangles: int) -> Commands:
    """A coarse scan, subdivided until it has at least half as many `triangles`."""
    scan = Simulator(load_model()).scan(0, Recipe(scanner="coarse", props=())).scan
    save_landmarks(work / "given.csv", register_scan(scan).landmarks)
    while 2 * len(scan.triangles) < triangles:
        finer = trimesh.Trimesh(scan.points, scan.triangles, process=False).subdivide()
        scan = Scan(np.asarray(finer.vertices), np.asarray(finer.faces))
    for name in ("scan.ply", "text.obj"):
        write_scan(work / name, scan)
    print(f"{len(scan.triangles):,} triangles")
    ply, fit, given = work / "scan.ply", work / "a/scan.fit.npz", work / "given.csv"
    yield "--help", ("--help",)
    yield "register PLY", ("register", ply, "-o", work / "a")
    yield "register, nothing to do", ("register", ply, "-o", work / "a")
    yield "register --set", ("register", ply, "-o", work / "b", "--set", "anthropometric")
    yield "register --landmarks", ("register", ply, "-o", work / "c", "--landmarks", given)
    yield "register OBJ", ("register", work / "text.obj", "-o", work / "d")
    yield "landmarks", ("landmarks", ply, "-o", work / "e")
    yield "map --scan", ("map", fit, "--scan", ply, "-o", work / "scan-map.ply")
    yield "map --asymmetry", ("map", fit, "--asymmetry", "-o", work / "asymmetry.ply")
    yield "map --to", ("map", fit, "--to", work / "c/scan.fit.npz", "-o", work / "to.ply")
    yield "set mark", ("set", "mark", fit, given, "--name", "marked", "--replace")
    yield "set list", ("set", "list")
    yield "set remove", ("set", "remove", "marked")


def write_heads(source: Path, folder: Path, count: int) -> None:
    """Two heads for each of many people, mixed from a few real fits, which is quicker."""
    fits, rng = list(Results(source).values()), np.random.default_rng(0)
    fields = ("identity", "vertices", "deformation")
    stacks = {key: np.array([getattr(fit, key) for fit in fits]) for key in fields}
    for number in range(count):
        shares = rng.dirichlet(np.full(len(fits), 0.3))
        mixed: dict[str, Any] = {
            key: np.tensordot(shares, stack, 1) for key, stack in stacks.items()
        }
        head = replace(fits[number % len(fits)], doubts=(), **mixed)
        save_registration(folder / f"p{number // 2:04}_{number % 2}.fit.npz", head)


def on_a_study(work: Path, results: Path, count: int) -> Commands:
    heads, gallery = work / "heads", work / "people.gallery.npz"
    write_heads(results, heads, count)
    print(f"{count:,} heads")
    for measure in ("angle", "mahalanobis", "vertex", "geodesic"):
        yield f"compare {measure}", ("compare", heads, "--measure", measure, "-o", work / "d.csv")
    yield "evaluate", ("evaluate", heads, "--labels", "prefix", "-o", work / "evaluation")
    yield "measure", ("measure", heads, "-o", work / "measures.csv")
    yield "study", ("study", heads, "-o", work / "study.tps")
    yield "study vertices", ("study", heads, "--points", "vertices", "-o", work / "dense.tps")
    yield "gallery enrol", ("gallery", "enrol", gallery, heads, "--labels", "prefix")
    yield "gallery list", ("gallery", "list", gallery)
    yield "gallery identify", ("gallery", "identify", gallery, heads / "p0000_0.fit.npz")
    yield "gallery rename", ("gallery", "rename", gallery, "p0000", "someone")
    yield "gallery remove", ("gallery", "remove", gallery, "someone")
    yield "build-model", ("build-model", heads, "--name", "built", "--replace")


def on_labelled_scans(work: Path, count: int) -> Commands:
    write_scans(work / "scans", count)
    print(f"{count} labelled scans")
    given = ("--landmarks", work / "scans")
    yield "set train", ("set", "train", work / "scans", *given, "--name", "trained", "--replace")


def on_a_model(source: Path) -> Commands:
    print(source.name)
    yield "model add", ("model", "add", source, "--name", "added")
    yield "model list", ("model", "list")
    yield "model remove", ("model", "remove", "added")


def show(commands: Commands) -> None:
    for title, arguments in commands:
        run = headfit(*arguments)
        failure = f"  FAILED with status {run.status}" if run.status else ""
        print(f"  {title:26}{run.seconds:7.2f} s{max(run.megabytes):7.0f} MB{failure}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triangles", type=int, default=2_000_000, help="of the large scan")
    parser.add_argument("--heads", type=int, default=500, help="of the large study")
    parser.add_argument("--ict", type=Path, help="ICT-FaceKit, as the large input of `model add`")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["HEADFIT_HOME"] = str(work / "home")
        show(on_one_scan(work / "small", 0))
        show(on_one_scan(work / "large", args.triangles))
        show(on_labelled_scans(work / "small", SMALL_STUDY))
        show(on_labelled_scans(work / "large", max(args.heads // 5, SMALL_STUDY)))
        headfit("register", work / "small/scans", "-o", work / "results")
        show(on_a_study(work / "small", work / "results", SMALL_STUDY))
        show(on_a_study(work / "large", work / "results", args.heads))
        for source in filter(None, (model_path(STARTER), args.ict)):
            show(on_a_model(source))


if __name__ == "__main__":
    main()
