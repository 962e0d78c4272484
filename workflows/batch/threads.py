"""A job is one thread, so that jobs side by side do not fight over the cores."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

_READ_AT_LOADING = ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def one_thread() -> AbstractContextManager[object]:
    """Limits the libraries that are loaded by now, such as numpy's and scipy's copies of BLAS."""
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


@contextmanager
def loading_on_one_thread() -> Iterator[None]:
    """For processes started, and libraries first imported, inside the block.

    `one_thread` comes too late for two of them: OpenBLAS starts a thread for every core as it
    loads, which slows start-up, and Apple's Accelerate cannot be limited afterwards at all.
    """
    before = {name: os.environ[name] for name in _READ_AT_LOADING if name in os.environ}
    os.environ.update(dict.fromkeys(_READ_AT_LOADING, "1"))
    try:
        yield
    finally:
        for name in _READ_AT_LOADING:
            del os.environ[name]
        os.environ.update(before)
