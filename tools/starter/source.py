"""The part of the base mesh that the starter is made from."""

from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from headfit.core.arrays import Floats, Ints, Mask
from headfit.core.geometry.mesh import area_normals, lengths, sum_by, unit_vectors

from .cage import cut_cage
from .makehuman import MakeHuman
from .sculpting import Blur, Seal
from .subdivision import subdivide

_STAND_INS = {
    "eye_left": "helper-l-eye",
    "eye_right": "helper-r-eye",
    "teeth_upper": "helper-upper-teeth",
    "teeth_lower": "helper-lower-teeth",
}


class Source:
    """Its n vertices are the cage's, then those of the coarse stand-ins for eyes and teeth.

    areas, face_weights: (n,) each vertex's share of the outer skin, and of the face.
    """

    def __init__(self, assets: MakeHuman) -> None:
        self.cage = cage = cut_cage(assets)
        helpers = {key: np.unique(assets.groups[name][..., 0]) for key, name in _STAND_INS.items()}
        used = np.concatenate([cage.vertices, *helpers.values()])
        self.stand_ins = {key: np.flatnonzero(np.isin(used, own)) for key, own in helpers.items()}
        self.base = assets.vertices[used]
        self.names = list(assets.target_files)
        self.target = cache(lambda name: assets.target(name)[used])
        self.subdivision, self.quads = subdivide(cage.quads, len(cage.vertices))
        self.skin_quads, outer_quads = cage.quads[: cage.skin_quads], cage.quads[: cage.outer_quads]
        self.skin, self.outer = np.unique(self.skin_quads), np.unique(outer_quads)
        self.tongue = np.unique(cage.quads[cage.skin_quads :])
        self.eyes = np.r_[self.stand_ins["eye_left"], self.stand_ins["eye_right"]]
        shares = np.repeat(lengths(area_normals(self.base, outer_quads[:, :3])), 4)[:, None] / 4
        self.areas = sum_by(outer_quads.ravel(), shares, len(used))[:, 0]
        reach = lengths(self.base - self.base[self.eyes].mean(axis=0) - [0, -28, 25])
        self.face_weights = self.areas * np.clip((100 - reach) / 30, 0, 1)

    def smooth(self, vertices: Floats) -> Floats:
        """The subdivided cage."""
        smooth: Floats = self.subdivision @ vertices[: len(self.cage.vertices)]
        return smooth

    def blur(self, mean: Floats) -> Blur:
        """Lid margins and lips keep their own motion."""
        held = np.concatenate(
            [self.cage.lip_seam, *(eye.margin for eye in self.cage.eyes.values())]
        )
        return Blur(mean, self.skin_quads, held)

    def soft_normals(self, mean: Floats) -> Floats:
        """Outward directions (n, 3) that ignore fine folds. What lies inside follows the skin."""
        quads = self.cage.quads[: self.cage.outer_quads]
        normals = area_normals(mean, quads[:, :3])
        shares = np.exp(-((cdist(mean, mean[quads].mean(axis=1)) / 7) ** 2))
        return unit_vectors(shares @ normals)

    def lip_seal(self, mean: Floats) -> Seal:
        seam = self.cage.lip_seam
        drop = -self.target("jawOpen")[seam, 1]
        return self._seal(mean, seam, drop > drop[mean[seam, 0].argmax()] + 0.01)

    def lid_seal(self, mean: Floats, side: str) -> Seal:
        seam = self.cage.eyes[side].seam
        x, y, _ = mean[seam].T
        corners = [x.argmin(), x.argmax()]
        return self._seal(mean, seam, y < np.interp(x, x[corners], y[corners]))

    def _seal(self, mean: Floats, seam: Ints, lower: Mask) -> Seal:
        rows = np.zeros((len(seam), len(mean)))
        rows[:, : len(self.cage.vertices)] = self.subdivision[seam].toarray()
        return Seal(mean, self.skin_quads, lower, rows)
