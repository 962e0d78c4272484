"""Worker processes that may die without taking the batch with them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from ..core.errors import HeadfitError
from .job import Job, Outcome, run_job
from .threads import one_thread

DIED = "Its worker process died, most likely out of memory. Use fewer jobs, or decimate the scan."
_ATTEMPTS = 2
_FAILED_STARTS = 3


def core_count() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else min(os.cpu_count() or 1, 60)  # Windows waits on 63


class _Worker:
    """One process with one job at a time, so that a death has one suspect."""

    def __init__(self, function: Callable[[Job], Outcome], job: Job, attempt: int = 1) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, function), daemon=True)
        with one_thread():
            self.process.start()
        far_end.close()
        self.started, self.job, self.attempt = False, job, attempt

    def send(self, job: Job, attempt: int = 1) -> None:
        self.job, self.attempt = job, attempt
        with suppress(OSError):  # a dead worker shows at the next `recv`
            self.pipe.send(job)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def run_on_workers(
    jobs: Iterator[Job], count: int, function: Callable[[Job], Outcome] = run_job
) -> Generator[tuple[Job, Outcome], None, None]:
    """Each job with its outcome, as they finish. Workers start only once there is work for them."""
    workers: dict[Any, _Worker] = {}
    failed_starts = 0

    def start(job: Job, attempt: int = 1) -> None:
        worker = _Worker(function, job, attempt)
        workers[worker.pipe] = worker

    try:
        while len(workers) < count and (first := next(jobs, None)):
            start(first)
        while workers:
            worker = workers[wait(list(workers))[0]]
            job, reply = worker.job, _receive(worker)
            if isinstance(reply, HeadfitError):
                raise reply
            if isinstance(reply, Outcome):
                if following := next(jobs, None):
                    worker.send(following)
                else:
                    workers.pop(worker.pipe).stop()
                yield job, reply
            elif reply == "ready":
                worker.started, failed_starts = True, 0
                worker.send(job, worker.attempt)
            else:
                workers.pop(worker.pipe).stop()
                failed_starts += not worker.started
                if failed_starts > count + _FAILED_STARTS:
                    raise HeadfitError(
                        "Worker processes die as they start. In a script, start the batch "
                        'under `if __name__ == "__main__":`.'
                    )
                if (attempt := worker.attempt + worker.started) <= _ATTEMPTS:
                    start(job, attempt)
                    continue
                if following := next(jobs, None):
                    start(following)
                yield job, Outcome.mishap(DIED)
    finally:
        for worker in workers.values():
            worker.stop()


def _receive(worker: _Worker) -> object:
    try:
        return worker.pipe.recv()
    except (EOFError, OSError):
        return None


def _serve(pipe: Connection, function: Callable[[Job], Outcome]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches every process; the batch decides
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        pipe.send("ready")
        while True:
            job = pipe.recv()
            try:
                pipe.send(function(job))
            except HeadfitError as error:
                pipe.send(error)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
