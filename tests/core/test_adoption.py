from dataclasses import replace

import numpy as np
import pytest
from harness.model_checks import check_anatomy
from scipy.spatial.transform import Rotation

from headfit.core.adoption import adopt
from headfit.core.errors import HeadfitError
from headfit.core.geometry.mesh import lengths, vertex_normals
from headfit.core.geometry.similarity import Similarity, fit_similarity
from headfit.core.model.arkit import arkit_name, from_shape_keys
from headfit.core.model.assembly import check_size
from headfit.core.model.landmarks import MULTI_PIE_NAMES
from headfit.library.models import load_model
from headfit.library.registrars import load_registrar


def with_keys(names, corners=slice(None)):
    starter = load_model()
    shapes = dict(zip(starter.expression_names, starter.expression, strict=True))
    keys = {name: shapes[arkit_name(name)] for name in names}
    polygons = starter.polygon_sizes, starter.polygon_corners[corners]
    return from_shape_keys("Head", starter.mean, keys, polygons, None)


def test_a_mesh_in_any_pose_unit_and_winding_becomes_a_model():
    starter = load_model()
    pose = Similarity(Rotation.from_rotvec([1, 2, 0.5]).as_matrix(), 0.013, np.array([4.0, 5, 6]))
    raw = with_keys(["Jaw Open", "eyeBlink_L"], slice(None, None, -1)).moved(pose)
    model = adopt(raw, "own", load_registrar(), in_millimetres=False)

    frame = fit_similarity(starter.mean, model.mean)
    assert abs(frame.scale - 1) < 0.04 and Rotation.from_matrix(frame.rotation).magnitude() < 0.05
    spots = model.spots(MULTI_PIE_NAMES)
    assert (
        lengths(spots.on(starter.mean) - starter.spots(MULTI_PIE_NAMES).on(starter.mean)).mean()
        < 1.2
    )
    assert spots.on(vertex_normals(model.mean, model.triangles))[30, 2] > 0.8
    assert len(model.identity) == len(starter.identity)
    check_anatomy(model)


def test_a_mesh_without_a_face_is_refused():
    raw = with_keys(["jawOpen"])
    with pytest.raises(HeadfitError, match="No face was found"):
        adopt(
            replace(raw, mean=raw.mean * [1, 1, 0]), "flat", load_registrar(), in_millimetres=False
        )


def test_a_skin_split_along_seams_is_refused():
    raw = with_keys([])
    quads, count = raw.polygon_corners.reshape(-1, 4), len(raw.mean)
    behind = raw.mean[quads, 2].mean(axis=1, keepdims=True) < -30
    used, corners = np.unique(quads + count * behind, return_inverse=True)
    none = np.empty((0, len(used), 3))
    split = replace(
        raw,
        mean=raw.mean[used % count],
        identity=none,
        expression=none,
        polygon_corners=corners.ravel(),
    )
    with pytest.raises(HeadfitError, match="Merge by Distance"):
        adopt(split, "split", load_registrar(), in_millimetres=False)


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("EyeBlink.L", "eyeBlinkLeft"),
        ("blendShape1.mouth_smile_r", "mouthSmileRight"),
        ("jawLeft", "jawLeft"),
        ("mouthFunnel", "mouthFunnel"),
        ("jawOpen.001", None),
        ("wide jaw", None),
    ],
)
def test_keys_are_matched_to_arkit_however_they_are_spelled(name, known):
    assert arkit_name(name) == known


@pytest.mark.parametrize(("vertices", "shapes"), [(250_001, 1), (100, 1001), (200_000, 500)])
def test_a_model_past_the_limits_is_refused(vertices, shapes):
    with pytest.raises(HeadfitError, match="over the limit"):
        check_size(vertices, shapes)
