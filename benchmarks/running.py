"""Simulated scan files, and `headfit` run as a user runs it, for the timing benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import trimesh

from headfit.core.model.landmarks import MULTI_PIE_NAMES
from headfit.core.scan import Scan
from headfit.core.simulation.simulator import Simulator
from headfit.formats.landmarks.files import write_points
from headfit.library.models import load_model


@dataclass(frozen=True)
class Run:
    """`megabytes` is the memory of the command and its workers together, sampled as it ran."""

    seconds: float
    megabytes: list[float]
    status: int


def headfit(*arguments: object, kill_when: Callable[[], bool] = lambda: False) -> Run:
    command = [sys.executable, "-m", "headfit.cli", *map(str, arguments)]
    start, megabytes = time.perf_counter(), []
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while True:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                megabytes.append(sum(member.memory_info().rss for member in family) / 1e6)
            if kill_when():
                process.kill()
            with suppress(psutil.TimeoutExpired):
                # Sampling takes time from the jobs, so it slows down as the run goes on.
                status = process.wait(min(0.05 * len(megabytes), 1.0))
                return Run(time.perf_counter() - start, megabytes, status or 0)


def write_scan(path: Path, scan: Scan) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.Trimesh(scan.points, scan.triangles, process=False).export(path)


def write_scans(folder: Path, count: int) -> None:
    """Random people on random scanners, each with its true landmarks beside it."""
    simulator = Simulator(load_model())
    for seed in range(count):
        simulated, path = simulator.scan(seed), folder / f"p{seed:04}.ply"
        write_scan(path, simulated.scan)
        truth = simulated.to_scan.apply(simulated.landmarks)
        write_points(path.with_suffix(".csv"), MULTI_PIE_NAMES, truth)
