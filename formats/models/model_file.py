"""The versioned model file, `NAME.model.npz`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from ...core.arrays import Floats
from ...core.geometry.surface_points import SurfacePoints
from ...core.model.assembly import check_model, check_size, with_current_landmarks
from ...core.model.landmarks import LandmarkSet
from ...core.model.morphable import REGIONS, MorphableModel
from ..archive import Arrays
from .header import MODEL_FORMAT

_MODES_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class CoarseBases:
    """Bases (k, c, 3) on a control mesh, and the `refinement` (v, c) that gives the model's own."""

    identity: Floats
    expression: Floats
    refinement: csr_array


def write_model(path: Path, model: MorphableModel, coarse: CoarseBases | None = None) -> None:
    """With `coarse`, which must give the model's bases, the file is many times smaller."""
    header = {
        "content_hash": model.content_hash,
        "source": model.source,
        "licence": model.licence,
        "vertices": len(model.mean),
        "identity_modes": len(model.identity),
        "expression_names": model.expression_names,
        "signed_expressions": model.signed_expressions,
        "landmark_sets": [(key, group.names) for key, group in model.landmark_sets.items()],
    }
    arrays: Arrays = {
        "mean": model.mean,
        "identity": (coarse or model).identity,
        "expression": (coarse or model).expression,
        "polygon_sizes": model.polygon_sizes,
        "polygon_corners": model.polygon_corners,
        **{f"region_{name}": model.regions[name] for name in REGIONS},
    }
    for key, group in model.landmark_sets.items():
        arrays |= {f"corners_{key}": group.spots.corners, f"weights_{key}": group.spots.weights}
    if model.uvs is not None:
        arrays["uvs"] = model.uvs
    if coarse:
        for part in ("data", "indices", "indptr"):
            arrays[f"refinement_{part}"] = getattr(coarse.refinement, part)
    replace(MODEL_FORMAT, compressed=bool(coarse)).write(path, header, arrays)


def read_model(path: Path, name: str) -> MorphableModel:
    with MODEL_FORMAT.reading(path) as (header, arrays):
        model = MorphableModel(
            name=name,
            content_hash=str(header["content_hash"]),
            source=str(header["source"]),
            licence=str(header["licence"]),
            mean=arrays["mean"].astype(np.float32, copy=False),
            identity=_basis(arrays, "identity"),
            expression=_basis(arrays, "expression"),
            expression_names=tuple(map(str, header["expression_names"])),
            signed_expressions=bool(header["signed_expressions"]),
            polygon_sizes=arrays["polygon_sizes"],
            polygon_corners=arrays["polygon_corners"],
            uvs=arrays.get("uvs"),
            regions={region: arrays[f"region_{region}"].astype(bool) for region in REGIONS},
            landmark_sets={
                key: LandmarkSet(
                    tuple(map(str, names)),
                    SurfacePoints(arrays[f"corners_{key}"], arrays[f"weights_{key}"]),
                )
                for key, names in header["landmark_sets"]
            },
        )
        check_model(model)
        return with_current_landmarks(model) if header["version"] == 1 else model


def refined(basis: Floats, refinement: csr_array) -> Floats:
    """A basis (k, c, 3) on the control mesh, as float32 (k, v, 3) on the refined one."""
    vertices, controls = refinement.shape
    result = np.empty((len(basis), vertices, 3), np.float32)
    for start in range(0, len(basis), _MODES_AT_ONCE):
        modes = basis[start : start + _MODES_AT_ONCE].astype(np.float32)
        columns = refinement @ modes.transpose(1, 0, 2).reshape(controls, -1)
        # Transposing whole 12-byte points is several times quicker than moving single numbers.
        result[start : start + len(modes)].view("V12")[..., 0] = columns.view("V12").T
    return result


def _basis(arrays: Arrays, key: str) -> Floats:
    if "refinement_data" not in arrays:
        return arrays[key].astype(np.float32, copy=False)
    weights = arrays["refinement_data"].astype(np.float32)
    refinement = csr_array(
        (weights, arrays["refinement_indices"], arrays["refinement_indptr"]),
        shape=(len(arrays["mean"]), arrays[key].shape[1]),
    )
    refinement.check_format(full_check=True)
    check_size(len(arrays["mean"]), len(arrays[key]))
    return refined(arrays[key], refinement)
