"""Runs pytest inside a Blender executable, with the arguments after `--`."""

import sys

import pytest

if status := pytest.main(sys.argv[sys.argv.index("--") + 1 :]):
    raise RuntimeError(f"pytest ended with status {status}")
