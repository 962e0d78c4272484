"""The detector's examples on disk, in shards that processes can make side by side."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headfit.core.training.detector_examples import Examples
from headfit.core.training.hard_negatives import Critics
from headfit.library.models import load_model

SCENES_A_SHARD = 50


@cache
def examples() -> Examples:
    return Examples(load_model("starter"))


def write_shard(folder: Path, critics: Critics | None, number: int) -> None:
    """Does nothing if the shard is there, so that an interrupted run can go on."""
    path = folder / f"examples{number:04d}.npz"
    if path.exists():
        return
    columns: dict[str, list[Any]] = defaultdict(list)
    for seed in range(number * SCENES_A_SHARD, (number + 1) * SCENES_A_SHARD):
        for network, example in examples().of_scene(seed, critics):
            for name, value in example.items():
                columns[f"{network}.{name}"].append(value)
    with (unfinished := path.with_suffix(".part")).open("wb") as file:
        np.savez(file, allow_pickle=False, **{name: np.array(x) for name, x in columns.items()})
    unfinished.rename(path)


def read_examples(folder: Path, network: str, shards: int) -> dict[str, NDArray[Any]]:
    columns: dict[str, list[NDArray[Any]]] = defaultdict(list)
    for path in sorted(folder.glob("examples*.npz"))[:shards]:
        with np.load(path) as shard:
            for name in shard.files:
                if name.startswith(f"{network}."):
                    columns[name.removeprefix(f"{network}.")].append(shard[name])
    return {name: np.concatenate(columns.pop(name)) for name in list(columns)}
