"""The time of a refit, a refusal, a huge scan and a first start; run by registration.py."""

import json
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import trimesh
from own_scans import attempt  # type: ignore[import-not-found]
from running import headfit, write_scan  # type: ignore[import-not-found]

from headfit.core.refitting import Refitter
from headfit.core.scan import Scan
from headfit.core.simulation.non_faces import NON_FACES, non_face
from headfit.core.simulation.simulator import sample_scan
from headfit.library.registrars import load_registrar


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(median(times), 3)


def subdivided(scan: Scan, vertices: int) -> Scan:
    """The same surface with about this many vertices, by splitting its largest triangles."""
    mesh = trimesh.Trimesh(scan.points, scan.triangles, process=False)
    while (missing := vertices - len(mesh.vertices)) > vertices / 20:
        mesh = mesh.subdivide(face_index=mesh.area_faces.argsort()[::-1][: missing // 2])
    return Scan(np.array(mesh.vertices), np.array(mesh.faces))


def figures(work: Path) -> Iterator[dict[str, object]]:
    registrar = load_registrar()
    scan = sample_scan(registrar.model)
    result = registrar.register(scan)
    refitter = Refitter(registrar, scan, result)
    pins = {"mouth_left": result.landmarks.points[54] + [3, 1, -1]}
    yield {
        "register_seconds": seconds(partial(registrar.register, scan)),
        "refit_seconds": seconds(partial(refitter.preview, pins)),
        "slowest_refusal_seconds": max(
            seconds(partial(attempt, registrar, non_face(kind, 0)), 1) for kind in NON_FACES
        ),
    }
    for count in (200_000, 2_000_000):
        large = subdivided(scan, count)
        taken = seconds(partial(registrar.register, large), 3)
        tracemalloc.start()
        registrar.register(large)
        peak = tracemalloc.get_traced_memory()[1] + large.points.nbytes + large.triangles.nbytes
        tracemalloc.stop()
        yield {"vertices": len(large.points), "seconds": taken, "megabytes": round(peak / 1e6)}
    write_scan(work / "sample.ply", scan)
    run = headfit("register", work / "sample.ply", "-o", work / "sample", "--force")
    report = json.loads((work / "sample" / "sample.report.json").read_text())
    yield {"start_up_seconds": round(run.seconds - report["seconds"], 2)}
