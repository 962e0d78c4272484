"""`STEM.fit.npz`: one registration. A head in a .blend file carries the same bytes."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.geometry.similarity import Similarity
from ..core.model.landmarks import Landmarks
from ..core.registration import Registration
from ..core.settings import Settings
from .archive import ArchiveFormat, Arrays
from .atomic import write_bytes

# Floats hardly compress, and trying would take longer than all the other writing.
FORMAT = ArchiveFormat(
    kind="registration",
    version=1,
    max_bytes=200_000_000,
    remedy="Register the scan again.",
    compressed=False,
)


def registration_to_bytes(registration: Registration) -> bytes:
    landmarks, pins = registration.landmarks, registration.pins
    header = {
        "model_name": registration.model_name,
        "model_hash": registration.model_hash,
        "settings": asdict(registration.settings),
        "verdict": registration.verdict,
        "message": registration.message,
        "surface_error": float(registration.surface_error),
        "accepted": bool(registration.accepted),
        "landmark_names": list(landmarks.names),
        "pin_names": list(pins),
    }
    arrays = {
        "identity": registration.identity,
        "expression": registration.expression,
        "vertices": registration.vertices.astype(np.float32),
        "deformation": registration.deformation.astype(np.float32),
        "measured": registration.measured,
        "rotation": registration.to_scan.rotation,
        "scale": np.array(registration.to_scan.scale, float),
        "translation": registration.to_scan.translation,
        "landmarks": landmarks.points,
        "landmark_confidence": landmarks.confidence,
        "landmark_estimated": landmarks.estimated,
        "pins": np.array(list(pins.values()), float).reshape(-1, 3),
    }
    return FORMAT.to_bytes(header, arrays)


def write_registration(path: Path, registration: Registration) -> None:
    write_bytes(path, registration_to_bytes(registration))


def read_registration(source: Path | bytes) -> Registration:
    """From a file, or from the bytes that `registration_to_bytes` gave."""
    with FORMAT.reading(source) as (header, arrays):
        if header["verdict"] not in ("good", "check", "failed"):
            raise ValueError("unknown verdict")
        count = len(arrays["vertices"])
        pin_names = [str(name) for name in header["pin_names"]]
        pins = _checked(arrays, "pins", len(pin_names), 3)
        return Registration(
            model_name=str(header["model_name"]),
            model_hash=str(header["model_hash"]),
            identity=_checked(arrays, "identity", len(arrays["identity"])),
            expression=_checked(arrays, "expression", len(arrays["expression"])),
            vertices=_checked(arrays, "vertices", count, 3),
            deformation=_checked(arrays, "deformation", count, 3),
            to_scan=_transform(arrays),
            measured=_checked(arrays, "measured", count).astype(bool),
            landmarks=_landmarks(tuple(map(str, header["landmark_names"])), arrays),
            pins=dict(zip(pin_names, pins, strict=True)),
            settings=Settings(**header["settings"]),
            verdict=header["verdict"],
            message=str(header["message"]),
            surface_error=float(header["surface_error"]),
            accepted=bool(header["accepted"]),
        )


def _transform(arrays: Arrays) -> Similarity:
    scale = float(_checked(arrays, "scale"))
    if scale <= 0:
        raise ValueError("the scale is not positive")
    return Similarity(_checked(arrays, "rotation", 3, 3), scale, _checked(arrays, "translation", 3))


def _landmarks(names: tuple[str, ...], arrays: Arrays) -> Landmarks:
    return Landmarks(
        names,
        _checked(arrays, "landmarks", len(names), 3),
        _checked(arrays, "landmark_confidence", len(names)),
        _checked(arrays, "landmark_estimated", len(names)).astype(bool),
    )


def _checked(arrays: Arrays, name: str, *shape: int) -> NDArray[Any]:
    array = arrays[name]
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} has the wrong shape or is not finite")
    return array
