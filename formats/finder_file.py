"""The face finder's trained network."""

from pathlib import Path

import numpy as np

from ..core.detection.finder import FinderNetwork
from .archive import ArchiveFormat

SHIPPED = Path(__file__).parents[1] / "assets" / "finder.npz"
_FORMAT = ArchiveFormat(kind="face finder", version=1, max_bytes=10**7, remedy="Reinstall Headfit.")


def write_finder(path: Path, network: FinderNetwork) -> None:
    arrays = {"mean_key_points": network.mean_key_points}
    for layer, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        arrays |= {f"weights{layer}": weights.astype(np.float16), f"biases{layer}": biases}
    _FORMAT.write(path, {"layers": len(network.weights)}, arrays)


def read_finder(path: Path = SHIPPED) -> FinderNetwork:
    with _FORMAT.reading(path) as (header, arrays):
        weights, biases = (
            tuple(arrays[f"{part}{layer}"].astype(np.float32) for layer in range(header["layers"]))
            for part in ("weights", "biases")
        )
        return FinderNetwork(weights, biases, arrays["mean_key_points"])
