"""`headfit-sequence.csv`: the frames of a sequence in order, with head pose and expression."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.errors import HeadfitError
from ..core.registration import Registration, Verdict
from .tables import unguarded, write_csv

TABLE_NAME = "headfit-sequence.csv"
_LEADING = ["frame", "name", "verdict"]
_POSE = ["x", "y", "z", "yaw", "pitch", "roll", "scale"]

Row = list[object]


def frame_row(name: str, verdict: Verdict, head: Registration | None) -> Row:
    """The head turns by roll about +Z, then by pitch about +X, then by yaw about +Y."""
    if head is None:
        return [name, verdict]
    pose, turn = head.to_scan, head.to_scan.rotation
    pitch = np.arcsin(np.clip(-turn[1, 2], -1, 1))
    angles = np.arctan2(turn[0, 2], turn[2, 2]), pitch, np.arctan2(turn[1, 0], turn[1, 1])
    weights = head.expression.astype(float).round(4) + 0.0  # with no negative zeros
    degrees = np.degrees(angles).round(4)
    return [
        name,
        verdict,
        *pose.translation.tolist(),
        *degrees.tolist(),
        float(pose.scale),
        *weights.tolist(),
    ]


def write_table(folder: Path, expression_names: Sequence[str], rows: Sequence[Row]) -> None:
    header = [*_LEADING, *_POSE, *expression_names]
    filled = ([at, *row, *[None] * (len(header) - len(row) - 1)] for at, row in enumerate(rows))
    write_csv(folder / TABLE_NAME, [header, *filled])


def frame_names(folder: Path) -> list[str]:
    """The results that the folder's table lists, in order; none if there is no table."""
    path = folder / TABLE_NAME
    if not path.exists():
        return []
    try:
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            if next(rows)[: len(_LEADING)] == _LEADING:
                return [unguarded(row[1]) for row in rows]
    except (OSError, ValueError, IndexError, StopIteration, csv.Error):
        pass
    raise HeadfitError(f"{path} is not the table that Headfit wrote. Move that file away.")
