"""Simulate examples, train the detector's four networks, calibrate them and write the weights.

A short first round trains the two networks that decide what is a face. Their mistakes join the
examples of the second round. What is in the work folder is kept, so a stopped run can go on.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch

from headfit.core.detection.detector import Detector
from headfit.core.detection.network import Network
from headfit.core.detection.weights import Calibration, Weights
from headfit.core.training.detector_calibration import calibrate
from headfit.core.training.hard_negatives import Critics
from headfit.formats.detector_file import SHIPPED, write_detector
from headfit.tools.train_detector_examples import (
    SCENES_A_SHARD,
    examples,
    read_examples,
    write_shard,
)
from headfit.tools.train_detector_lessons import LESSONS, train

_FIRST_SCENES = 0.18  # as a share of all
_FIRST_EFFORTS = {"front": 0.1, "finder": 0.24}


def trained(folder: Path, stage: int, shards: int, name: str, effort: float) -> Network:
    """The network after this stage, which starts from the stage before if it had one."""
    torch.manual_seed(0)
    network = LESSONS[name].make()
    before, after = (folder / f"{name}{number}.pt" for number in (stage - 1, stage))
    if saved := [path for path in (after, before) if path.exists()]:
        network.load_state_dict(torch.load(saved[0], weights_only=True))
    if not after.exists():
        train(name, network, read_examples(folder, name, shards), effort)
        torch.save(network.state_dict(), after)
    return network.exported()


def learn(folder: Path, scenes: int, effort: float, jobs: int) -> Weights:
    shards, mean_points = scenes // SCENES_A_SHARD, examples().cast.mean_points
    early = max(round(_FIRST_SCENES * shards), 1)
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        list(pool.map(partial(write_shard, folder, None), range(early)))
        efforts = [effort * share for share in _FIRST_EFFORTS.values()]
        front, finder = pool.map(partial(trained, folder, 1, early), _FIRST_EFFORTS, efforts)
        critics = Critics(finder, front, mean_points)
        list(pool.map(partial(write_shard, folder, critics), range(early, shards)))
        finished = pool.map(partial(trained, folder, 2, shards), LESSONS, [effort] * len(LESSONS))
        networks = dict(zip(LESSONS, finished, strict=True))
    return Weights(**networks, mean_points=mean_points, calibration=Calibration())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/detector"))
    parser.add_argument("--output", type=Path, default=SHIPPED)
    parser.add_argument("--scenes", type=int, default=11_000)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the training steps")
    parser.add_argument("--trials", type=int, default=300, help="held-out scenes to calibrate on")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    weights = learn(args.work, args.scenes, args.effort, args.jobs)
    print(calibration := calibrate(weights, examples(), args.trials))
    write_detector(args.output, Detector(replace(weights, calibration=calibration)))


if __name__ == "__main__":
    main()
