"""Whether a registration still describes a mesh that may have been posed or edited since."""

import numpy as np

from ..arrays import Floats
from ..geometry.closest import ClosestPoints
from ..geometry.graph import in_box, touching
from ..model.morphable import MorphableModel
from ..registration import Registration
from ..scan import Scan

_SAMPLES = 1500
_NEAR_FACE = 10.0  # mm


def lies_on(model: MorphableModel, registration: Registration, mesh: Scan) -> bool:
    """Whether the head's face is as close to `mesh`, in the head frame, as when it was fitted."""
    face: Floats = registration.vertices[registration.measured & model.regions["face"]]
    if not len(face):
        return False
    triangles = touching(mesh.triangles, in_box(mesh.points, face, _NEAR_FACE))
    if not len(triangles):
        return False
    gaps = ClosestPoints(mesh.points, triangles).query(face[:: len(face) // _SAMPLES + 1])[2]
    return bool(np.mean(gaps) < 1.5 * registration.surface_error + 0.05)
