"""Register Head in Blender beside the core alone, on the sample scan at several sizes.

    PYTHONPATH=tests .venv/bin/python benchmarks/blender.py [--cpu]

Blender's time includes reading the scan, making the head and updating the scene.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

_REPEATS = 5


def least(work: Callable[[], object], clock: Callable[[], float]) -> float:
    times = []
    for _ in range(_REPEATS):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def compare(bpy: Any, cuts: int, clock: Callable[[], float]) -> str:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.headfit.add_sample_scan()
    obj = bpy.context.active_object
    if cuts:
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.mesh.subdivide(number_cuts=cuts)
        bpy.ops.object.mode_set(mode="OBJECT")
    scan = import_module("headfit.scene.scans").Source.as_placed([obj]).read(bpy.context)
    registrar = import_module("headfit.library.registrars").load_registrar()

    def press_the_button() -> None:
        import_module("harness.scenes").select(obj)
        bpy.ops.headfit.register_head()
        bpy.context.view_layer.update()

    core, blender = least(lambda: registrar.register(scan), clock), least(press_the_button, clock)
    return f"| {len(scan.points):,} | {core:.3f} | {blender:.3f} | {blender / core:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="count this process's CPU time")
    clock = time.process_time if parser.parse_args().cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as profile:
        os.environ["BLENDER_USER_RESOURCES"] = profile
        bpy, extension = import_module("bpy"), import_module("harness.extension")
        start = clock()
        extension.enable()
        print(f"Enabling: {clock() - start:.2f} s\n")
        try:
            print("| Vertices | Core, s | Register Head, s | Ratio |\n|---|---|---|---|")
            for cuts in (0, 1, 4):
                print(compare(bpy, cuts, clock), flush=True)
        finally:
            extension.disable()


if __name__ == "__main__":
    main()
