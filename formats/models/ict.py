"""ICT-FaceKit: a neutral OBJ, and one more for each identity mode and expression."""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ...core.arrays import Floats, Ints, Mask
from ...core.errors import HeadfitError
from ...core.geometry.surface_points import SurfacePoints
from ...core.model.arkit import ARKIT_NAMES
from ...core.model.assembly import RawModel
from ..archive import DAMAGE
from ..obj import obj_vertices, read_obj
from .bundle import bundled_files

_NEUTRAL, _INDEX = "generic_neutral_mesh.obj", "vertex_indices.json"
_FILES = 159
_VERTICES = 26_719
_MM_PER_UNIT = 10
# Left out: the irises, which are shells inside the eyeballs, tear film, shadow shells and lashes.
_KEPT = np.r_[0:22221, 23021:23791]
_SKIN_END, _TONGUE, _TEETH_END, _LEFT_EYE_END = 14062, slice(16312, 17039), 21451, 22221


def read_ict(
    path: Path, progress: Callable[[float], None], expected_digest: str | None = None
) -> tuple[RawModel, SurfacePoints]:
    """The model and its 68 points, from ICT-FaceKit's folder or a zip or tar archive of it."""
    shapes: dict[str, Floats] = {}
    texts: dict[str, bytes] = {}
    digests: dict[str, str] = {}
    try:
        for name, content in bundled_files(path, "FaceXModel", (".obj", ".json")):
            progress(min(len(digests) / _FILES, 1))
            digests[name] = hashlib.sha256(content).hexdigest()
            if name in (_NEUTRAL, _INDEX):
                texts[name] = content
            if name.endswith(".obj"):
                shapes[name.removesuffix(".obj")] = obj_vertices(content).astype(np.float32)
        if len(texts) < 2:
            raise HeadfitError(
                f"{path} does not hold ICT-FaceKit's {_NEUTRAL} and {_INDEX}. "
                "Choose its FaceXModel folder, the folder above that, or an archive of either."
            )
        if expected_digest not in (None, _digest(digests)):
            raise HeadfitError("The download's checksum is wrong. Try again, or add it from disk.")
        landmarks = np.array(json.loads(texts[_INDEX])["idx_to_landmark_verts"], np.int32)
        if landmarks.shape != (68,) or not 0 <= landmarks.min() <= landmarks.max() < _SKIN_END:
            raise ValueError(f"{_INDEX} does not list 68 landmarks")
        return _raw_model(shapes, texts[_NEUTRAL]), SurfacePoints.at_vertices(landmarks)
    except DAMAGE as error:
        raise HeadfitError(
            f"The copy of ICT-FaceKit in {path} is damaged ({error}). Download it again."
        ) from error


def _digest(files: dict[str, str]) -> str:
    listing = "".join(f"{digest}  {name}\n" for name, digest in sorted(files.items()))
    return hashlib.sha256(listing.encode()).hexdigest()


def _raw_model(shapes: dict[str, Floats], neutral_text: bytes) -> RawModel:
    def shape(name: str) -> Floats:
        if len(shapes.get(name, ())) != _VERTICES:
            raise ValueError(f"{name}.obj is missing or cut short")
        return shapes[name][_KEPT] * np.float32(_MM_PER_UNIT)

    mean = shape(_NEUTRAL.removesuffix(".obj"))
    expressions = {
        name: np.sum([shape(stem) - mean for stem in _stems(name)], axis=0)
        for name in ARKIT_NAMES
        if name != "tongueOut"
    }
    sizes, corners, uvs = _polygons(neutral_text)
    return RawModel(
        source="ICT-FaceKit, USC Institute for Creative Technologies; learned from scans",
        licence="MIT",
        mean=mean,
        identity=np.array([shape(f"identity{mode:03d}") - mean for mode in range(100)]),
        expression=np.array(list(expressions.values())),
        expression_names=tuple(expressions),
        polygon_sizes=sizes,
        polygon_corners=corners,
        uvs=uvs,
        parts=_parts(mean, expressions["jawOpen"]),
    )


def _stems(name: str) -> list[str]:
    """The files whose sum is an ARKit shape."""
    if name in ("browInnerUp", "cheekPuff"):
        return [f"{name}_L", f"{name}_R"]
    paired = re.fullmatch(r"(\w+[A-Z]\w+)(L)eft|(\w+[A-Z]\w+)(R)ight", name)
    return ["_".join(filter(None, paired.groups())) if paired else name]


def _polygons(text: bytes) -> tuple[Ints, Ints, Floats]:
    mesh = read_obj(text)
    kept = np.isin(mesh.corners, _KEPT)
    sizes = mesh.sizes[kept[np.cumsum(mesh.sizes) - 1]]
    return sizes, np.searchsorted(_KEPT, mesh.corners[kept]), mesh.uvs[mesh.uv_corners[kept]]


def _parts(mean: Floats, jaw_open: Floats) -> dict[str, Mask]:
    index = np.arange(len(mean))
    tongue = np.isin(index, index[_TONGUE])
    teeth = (index >= _SKIN_END) & (index < _TEETH_END) & ~tongue  # with the gums
    travel = np.linalg.norm(jaw_open, axis=1)
    lower = travel > 0.25 * travel[teeth].max()
    return {
        "skin": index < _SKIN_END,
        "teeth_upper": teeth & ~lower,
        "teeth_lower": teeth & lower,
        "tongue": tongue,
        "eye_left": (index >= _TEETH_END) & (index < _LEFT_EYE_END),
        "eye_right": index >= _LEFT_EYE_END,
    }
