"""A large batch: speed with one job and with several, memory, and resuming after a kill.

    python benchmarks/batch.py [--count 500] [--jobs 2]

Needs psutil, an idle machine and about 10 MB of temporary disk space for each scan.
"""

import argparse
import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

from running import Run, headfit, write_scans  # type: ignore[import-not-found]


def digests(folder: Path) -> dict[str, str]:
    """Of every file, leaving out only the time in each report."""
    found = {}
    for path in folder.iterdir():
        content = path.read_bytes()
        if path.name.endswith(".report.json"):
            content = json.dumps(json.loads(content) | {"seconds": 0}).encode()
        found[path.name] = hashlib.sha256(content).hexdigest()
    return found


def figures(run: Run, count: int) -> dict[str, object]:
    quarter = -(-len(run.megabytes) // 4)
    starts = range(0, len(run.megabytes), quarter)
    return {
        "seconds": round(run.seconds, 1),
        "seconds_a_scan": round(run.seconds / count, 3),
        "peak_megabytes_by_quarter": [
            round(max(run.megabytes[at : at + quarter])) for at in starts
        ],
    }


def measure(work: Path, count: int, jobs: int) -> dict[str, object]:
    scans, out = work / "scans", work / "out"
    write_scans(scans, count)
    register = ("register", scans, "-o", out, "--jobs")

    def reports() -> int:
        return len(list(out.glob("*.report.json")))

    single = headfit(*register, 1)
    expected, reported = digests(out), reports()
    shutil.rmtree(out)
    several = headfit(*register, jobs)
    same_with_jobs = digests(out) == expected
    shutil.rmtree(out)
    headfit(*register, jobs, kill_when=lambda: 2 * reports() >= count)
    killed_after = reports()
    resumed = headfit(*register, jobs)
    return {
        "scans": count,
        "heads": sum(name.endswith(".obj") for name in expected),
        "one_job": figures(single, count),
        f"{jobs}_jobs": figures(several, count),
        "speed_up": round(single.seconds / several.seconds, 2),
        "killed_after": killed_after,
        "resume_seconds": round(resumed.seconds, 1),
        "same_files": reported == count and same_with_jobs and digests(out) == expected,
        "nothing_to_do_seconds": round(headfit(*register, jobs).seconds, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        results = measure(Path(work), args.count, args.jobs)
    print(json.dumps(results, indent=1))
    sys.exit(not results["same_files"])


if __name__ == "__main__":
    main()
