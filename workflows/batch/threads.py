"""A job is one thread: numerical libraries read their thread count when they are first loaded."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@contextmanager
def one_thread() -> Iterator[None]:
    """Applies to processes started, and libraries first imported, inside the block."""
    before = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    os.environ.update(dict.fromkeys(_VARIABLES, "1"))
    try:
        yield
    finally:
        for name in _VARIABLES:
            del os.environ[name]
        os.environ.update(before)
