import json
import os
import subprocess
import sys

from headfit.workflows.batch.workers import core_count

# In a process of its own, so that the libraries load with two threads each.
COUNT_THREADS = """
import json, sys, threadpoolctl
from headfit import register_batch
from headfit.formats.meshes import ScanFile

def threads():
    pools = threadpoolctl.threadpool_info()
    print(json.dumps({pool["filepath"]: pool["num_threads"] for pool in pools}))

ScanFile.scan = lambda file, read=ScanFile.scan: threads() or read(file)
register_batch(*sys.argv[1:])
threads()
"""


def test_a_job_holds_every_blas_to_one_thread_and_then_lets_go(finished_study, tmp_path):
    command = [sys.executable, "-c", COUNT_THREADS, finished_study / "scans/visit 2", tmp_path]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    lines = subprocess.check_output(command, env=environment).splitlines()
    during, after = json.loads(lines[0]), json.loads(lines[-1])
    assert during == dict.fromkeys(after, 1)
    if after and core_count() > 1:
        assert set(after.values()) == {2}
