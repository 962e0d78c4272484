import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from harness.batches import snapshot

from headfit import Options, register_batch

distributed = pytest.importorskip("distributed")


@contextmanager
def worker(address, name, folder):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--name", name]
    flags = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    with subprocess.Popen([*command, *flags, "--local-directory", folder]) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_cluster_gives_the_same_files_though_a_worker_is_killed(study, tmp_path):
    local = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0}
    with ExitStack() as stack:
        cluster = stack.enter_context(
            distributed.LocalCluster(n_workers=0, dashboard_address="127.0.0.1:0", **local)
        )
        address, killed = cluster.scheduler_address, []
        workers = {name: stack.enter_context(worker(address, name, tmp_path)) for name in "ab"}
        cluster.wait_for_workers(2, timeout=120)

        class Killer(distributed.SchedulerPlugin):
            def transition(self, key, start, finish, *args, **kwargs):
                if finish == "processing" and not killed:
                    killed.append(cluster.scheduler.tasks[key].processing_on.name)
                    workers[killed[0]].kill()

        cluster.scheduler.add_plugin(Killer(), name="killer")
        register_batch(study / "scans", study / "again", Options(scheduler=address))
    assert killed
    assert snapshot(study / "again") == snapshot(study / "out")
