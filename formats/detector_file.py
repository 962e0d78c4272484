"""The detector's trained networks and their calibration."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..core.detection.detector import Detector
from ..core.detection.network import Network
from ..core.detection.weights import NETWORKS, Calibration, Weights
from .archive import ArchiveFormat

SHIPPED = Path(__file__).parents[1] / "assets" / "detector.npz"
_FORMAT = ArchiveFormat(kind="detector", version=1, max_bytes=10**7, remedy="Reinstall Headfit.")


def write_detector(path: Path, detector: Detector) -> None:
    weights = detector.weights
    arrays = {"mean_points": weights.mean_points}
    for network in NETWORKS:
        for name, values in getattr(weights, network).arrays.items():
            arrays[f"{network}.{name}"] = values.astype(np.float16)
    _FORMAT.write(path, {"calibration": asdict(weights.calibration)}, arrays)


def read_detector(path: Path = SHIPPED) -> Detector:
    with _FORMAT.reading(path) as (header, arrays):
        mean_points = arrays.pop("mean_points").reshape(68, 3)
        layers: dict[str, dict[str, np.ndarray]] = {}
        for key, values in arrays.items():
            network, name = key.split(".", 1)
            layers.setdefault(network, {})[name] = values.astype(np.float32)
        networks = {network: Network(layers[network]) for network in NETWORKS}
        maps = {name: tuple(map(float, terms)) for name, terms in header["calibration"].items()}
        return Detector(
            Weights(**networks, mean_points=mean_points, calibration=Calibration(**maps))
        )
