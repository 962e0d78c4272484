"""Recognition, anthropometry and model building on scanbench's simulated scans.

    python benchmarks/recognition.py WORK [--only PART ...]

Needs ../shared, scanbench's requirements and matplotlib. Scans, models and results in WORK are
reused: delete WORK/results after a change to the fit. The plots go to WORK/plots.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from headfit.core.analysis.building import BuiltModel, model_from_study
from headfit.core.analysis.heads import is_sound
from headfit.core.arrays import Floats
from headfit.core.geometry.mesh import lengths
from headfit.core.geometry.similarity import fit_similarity
from headfit.core.model.assembly import content_hash
from headfit.core.registration import Registration
from headfit.core.rig.expressions import neutral_vertices
from headfit.core.units import MILLIMETRES_PER
from headfit.formats.research import plots
from headfit.library.catalogue import model_path
from headfit.library.models import install_model, load_model
from headfit.workflows.research import analyses
from headfit.workflows.research.gallery import Gallery
from headfit.workflows.research.labels import people_of
from headfit.workflows.research.sources import Results

SHARED = Path(__file__).resolve().parents[2] / "shared"
MODELS = ("starter", "ict")
TRAINING, SPARE, NEW = 100, 12, 24
PEOPLE_SEED = 2008100
WIDTHS = {"outer_eye_width": [36, 45], "mouth_width": [48, 54]}


def run(*arguments: object, check: bool = True) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=check, stdout=subprocess.PIPE, text=True).stdout


@dataclass(frozen=True)
class Bench:
    work: Path
    seed: int
    count: int
    jobs: int

    def scans(self, suite: str, count: int, seed: int) -> Path:
        folder = self.work / f"{suite}-{count}-{seed}"
        if not folder.exists():
            partial = self.work / "partial"
            run(
                SHARED / "scanbench/make_scans.py", suite, partial, "--count", count, "--seed", seed
            )
            partial.rename(folder)
        return folder

    @property
    def gallery(self) -> Path:
        return self.scans("gallery", self.count, self.seed)

    @property
    def people(self) -> list[Path]:
        """One scan each, by all four scanners, in any pose."""
        folder = self.scans("register", TRAINING + SPARE + NEW, PEOPLE_SEED)
        return sorted(folder.glob("*.ply"))

    def register(self, label: str, scans: list[Path], model: str, *options: str) -> Path:
        folder = self.work / "results" / f"{label}-{model}"
        command = "register", *scans, "-o", folder, "--model", model, "--jobs", self.jobs
        run("-m", "headfit.cli", *command, *options, check=False)
        return folder

    def gallery_results(self, model: str) -> Path:
        return self.register(self.gallery.name, [self.gallery], model, "--unit", "mm")


def recognition(bench: Bench) -> None:
    for model in MODELS:
        folder = bench.gallery_results(model)
        print(run("-m", "headfit.cli", "evaluate", folder, "-o", bench.work / "plots" / model))
        table = bench.work / f"distances-{model}.csv"
        run("-m", "headfit.cli", "compare", folder, "--measure", "angle", "-o", table)
        scored = run(SHARED / "scanbench/score_gallery.py", bench.gallery, table).strip()
        print(f"{model}: scanbench's own score by angle: {scored}")
        print(f"{model}: {_open_set(Results(folder), bench.count // 3)}\n")


def _open_set(heads: Results, strangers: int) -> str:
    """The last people stay out. An enrolled scan is judged by its nearest other entry."""
    people = people_of([*heads, *heads.failed])
    outside = set(sorted(set(people.values()))[-strangers:])
    inside = [name for name in people if people[name] not in outside]
    enrolled = {name: heads[name] for name in inside if name in heads}
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "gallery.db"))
        gallery.enrol(enrolled, people, keep_faces=False)
        accepted = sum(bool(gallery.identify(heads[n]).person) for n in heads if n not in enrolled)
        named = 0
        for name, head in enrolled.items():
            gallery.remove(people[name], name)
            found = gallery.identify(head)
            named += found.person == people[name]
            gallery.enrol({name: head}, people, keep_faces=False)
    impostors, missed = len(people) - len(inside), len(inside) - named
    return (
        f"with {strangers} people left out, the default threshold ({found.threshold:.3f}) accepts "
        f"{accepted} of their {impostors} scans ({accepted / impostors:.1%}) and rejects or "
        f"misnames {missed} of the other {len(inside)} ({missed / len(inside):.1%})"
    )


def widths(bench: Bench) -> None:
    for model in MODELS:
        for part, unit in enumerate(("mm", "cm", "m")):
            scans = [_in_unit(bench, scan, unit) for scan in bench.people[16 * part :][:16]]
            table = analyses.measure(bench.register(f"widths-{unit}", scans, model, "--unit", unit))
            errors = []
            for name, head in table.items():
                truth = np.load(bench.people[0].parent / f"truth/{name}.npz")["landmarks"]
                found = {one.name: one.value for one in head.preferred}
                errors.append(
                    [found[k] - lengths(truth[a] - truth[b]) for k, (a, b) in WIDTHS.items()]
                )
            eyes, mouth = np.abs(errors).mean(axis=0)
            print(
                f"{model}, {len(table)} of {len(scans)} scans in {unit}: mean absolute error "
                f"{eyes:.2f} mm for the outer eye width, {mouth:.2f} mm for the mouth"
            )


def _in_unit(bench: Bench, scan: Path, unit: str) -> Path:
    path = bench.work / f"{scan.parent.name}-{unit}" / scan.name
    if not path.exists():
        per_mm = lengths(np.load(scan.parent / f"truth/{scan.stem}.npz")["to_scan"][0, :3])
        mesh: Any = trimesh.load(scan, process=False)
        mesh.apply_scale(1 / (per_mm * MILLIMETRES_PER[unit]))
        path.parent.mkdir(exist_ok=True)
        mesh.export(path)
    return path


def building(bench: Bench) -> None:
    heads = Results(bench.register("training", bench.people[:-NEW], "starter"))
    sound = [(name, head) for name, head in heads.items() if is_sound(head)][:TRAINING]
    study = analyses.study(dict(sound), points="vertices", remove_expression=True)
    print(study.summary)
    built = model_from_study(study, "own")
    own, no_modes = built.model, 0 * built.model.identity[:1]
    mean_alone = replace(
        own, identity=no_modes, content_hash=content_hash(own.mean, no_modes, own.expression)
    )
    for model in (replace(mean_alone, name="mean"), own):
        install_model(model, model.name, replace=True)
    new = bench.people[-NEW:]
    folders = {name: bench.register("new", new, name) for name in ("mean", "own", "starter")}
    for name, folder in folders.items():
        print(f"New scans registered with {name}: {_score(new, folder)}")
    errors = np.mean(
        [_errors(built, head) for head in Results(folders["starter"]).values()], axis=0
    )
    explained = np.r_[0, built.explained.cumsum()]
    for modes in (0, 10, 30, len(errors) - 1):
        print(
            f"{modes} modes: {explained[modes]:.1%} explained, {errors[modes]:.2f} mm off new heads"
        )
    figure, (variance, error) = plots.new_figure(2)
    variance.plot(100 * explained)
    variance.set(xlabel="Modes", ylabel="Variance explained (%)", ylim=(0, 101))
    error.plot(errors)
    error.set(xlabel="Modes (0 is the mean head)", ylabel="Distance from new heads (mm)", ylim=0)
    plots.save_figure(figure, bench.work / "plots" / "own_model.png")


def _errors(built: BuiltModel, head: Registration) -> Floats:
    """The mean distance of a new head's scanned vertices from their best fit by 0, 1, ... modes."""
    chosen, model = built.basis & head.measured, built.model
    vertices, mean = neutral_vertices(load_model(), head)[chosen], model.mean[chosen]
    offsets = (fit_similarity(vertices, mean).apply(vertices) - mean).ravel()
    axes = np.linalg.qr(model.identity[:, chosen].reshape(len(model.identity), -1).T)[0].T
    fits = np.vstack([0 * offsets, (axes * (axes @ offsets)[:, None]).cumsum(axis=0)])
    errors: Floats = lengths((fits - offsets).reshape(len(fits), -1, 3)).mean(axis=1)
    return errors


def _score(scans: list[Path], results: Path) -> str:
    with tempfile.TemporaryDirectory() as only_these:
        (truth := Path(only_these, "truth")).mkdir()
        for scan in scans:
            shutil.copy(scan.parent / "truth" / f"{scan.stem}.npz", truth)
        return run(SHARED / "scanbench/score.py", only_these, results).splitlines()[-1]


def scale(bench: Bench) -> None:
    folder = bench.gallery_results("starter")
    heads, rng = (
        [head for head in Results(folder).values() if is_sound(head)][:50],
        np.random.default_rng(0),
    )

    def varied(count: int) -> dict[str, Registration]:
        identities = rng.normal(size=(count, len(heads[0].identity)))
        return {
            str(n): replace(heads[n % len(heads)], identity=a) for n, a in enumerate(identities)
        }

    seconds = [json.loads(path.read_bytes())["seconds"] for path in folder.glob("*.report.json")]
    print(f"One registration: {1000 * np.median(seconds):.0f} ms")
    with tempfile.TemporaryDirectory() as scratch:
        gallery, crowd = Gallery(Path(scratch, "gallery.db")), varied(100_000)
        gallery.enrol(crowd, {name: name for name in crowd}, keep_faces=False)
        for measure in ("angle", "mahalanobis"):
            times = []
            for head in heads:
                start = time.perf_counter()
                gallery.identify(head, measure=measure)
                times.append(1000 * (time.perf_counter() - start))
            print(
                f"100,000 entries by {measure}: {np.median(times):.1f} ms a query, and "
                f"{times[0]:.0f} ms for the first, which reads the file"
            )
    thousand = {
        name: replace(
            head, vertices=head.vertices + rng.normal(size=head.vertices.shape).astype("f4")
        )
        for name, head in varied(1000).items()
    }
    tracemalloc.start()
    start = time.perf_counter()
    analyses.build_model(thousand, "thousand", replace=True)
    peak, taken = tracemalloc.get_traced_memory()[1] / 1e6, time.perf_counter() - start
    tracemalloc.stop()
    print(f"A model from 1,000 heads: {taken:.1f} s, allocating {peak:.0f} MB at most")


def main() -> None:
    parts = {part.__name__: part for part in (recognition, widths, building, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=2009, help="of the gallery")
    parser.add_argument("--count", type=int, default=61, help="people in the gallery")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    if not SHARED.is_dir():
        parser.error(f"this benchmark needs {SHARED}")
    os.environ["HEADFIT_HOME"] = str(args.work / "home")
    if not model_path("ict").exists():
        run(
            "-m", "headfit.cli", "model", "add", SHARED / "data/ict-facekit.tar.xz", "--name", "ict"
        )
    for name in args.only:
        print(f"== {name}", flush=True)
        parts[name](Bench(args.work, args.seed, args.count, args.jobs))


if __name__ == "__main__":
    main()
