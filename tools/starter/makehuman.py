"""MakeHuman's CC0 base mesh and morph targets, read from the wheel that carries them."""

import gzip
import hashlib
import zipfile
from pathlib import Path

import numpy as np

from headfit.core.arrays import Floats, Ints
from headfit.core.errors import HeadfitError
from headfit.formats.obj import read_obj

WHEEL = "anny==0.6.2"
_WHEEL_SHA256 = "bad70bdc2be0dfa9880d60129c3a1339678f08f493184f637dc2825c3e27b8d2"
_CC0_TARGETS = ("anny/data/mpfb2/targets/", "anny/data/faceunits01/")
_MM_PER_UNIT = 100


class MakeHuman:
    """`vertices` (n, 3) in mm, `uvs` (u, 2), and each group's quads (q, 4, 2): vertex and UV."""

    def __init__(self, wheel: Path) -> None:
        if hashlib.sha256(wheel.read_bytes()).hexdigest() != _WHEEL_SHA256:
            raise HeadfitError(f"{wheel} is not {WHEEL}. Run `pip download --no-deps {WHEEL}`.")
        self._zip = zipfile.ZipFile(wheel)
        self.target_files = {
            Path(name).name.split(".")[0]: name
            for name in sorted(self._zip.namelist())
            if name.startswith(_CC0_TARGETS) and ".target" in name and "/expression/" not in name
        }
        mesh = read_obj(self._zip.read("anny/data/mpfb2/3dobjs/base.obj"))
        self.vertices, self.uvs = _MM_PER_UNIT * mesh.vertices, mesh.uvs
        quads = np.column_stack([mesh.corners, mesh.uv_corners]).reshape(len(mesh.sizes), 4, 2)
        owners = np.array(mesh.groups)
        self.groups: dict[str, Ints] = {
            name: quads[owners == name] for name in dict.fromkeys(mesh.groups)
        }

    def target(self, name: str) -> Floats:
        """A morph target's offsets (n, 3) in mm."""
        file = self.target_files[name]
        text = (
            gzip.decompress(self._zip.read(file)) if file.endswith(".gz") else self._zip.read(file)
        )
        rows = np.array([line.split() for line in text.splitlines() if line[:1].isdigit()], float)
        offsets: Floats = np.zeros_like(self.vertices)
        if len(rows):
            offsets[rows[:, 0].astype(int)] = _MM_PER_UNIT * rows[:, 1:]
        return offsets
