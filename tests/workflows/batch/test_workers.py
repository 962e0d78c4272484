import multiprocessing

import pytest
from harness.batches import obey

from headfit.core.errors import HeadfitError
from headfit.workflows.batch.workers import DIED, run_on_workers


def test_a_dead_worker_costs_at_most_its_own_job(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    jobs = (tmp_path / name for name in ("always-dies", "a", "dies-once", "b"))
    threads = {job.name: outcome.report.message for job, outcome in run_on_workers(jobs, 2, obey)}
    assert threads == {"always-dies": DIED, "a": "1", "dies-once": "1", "b": "1"}


def test_what_would_stop_every_job_stops_the_batch(tmp_path):
    with pytest.raises(HeadfitError, match="model is damaged"):
        list(run_on_workers(iter([tmp_path / "refuses"]), 2, obey))
    assert not multiprocessing.active_children()
