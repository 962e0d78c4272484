"""menpo's .ljson, versions 1 to 3."""

import json
from collections.abc import Sequence
from typing import Any

from ...core.arrays import Floats
from ...core.errors import HeadfitError
from .point_file import PointFile


def read_ljson(content: dict[str, Any]) -> PointFile:
    version = content["version"]
    if version not in (1, 2, 3):
        raise HeadfitError(f"It is LJSON version {version}. Save it as version 3.")
    if version == 1:
        groups = content["groups"]
        return PointFile.of([entry["point"] for group in groups for entry in group["landmarks"]])
    groups = [content] if version == 2 else list(content["groups"].values())
    if len(groups) != 1:
        raise HeadfitError(f"It holds {len(groups)} groups. Save one to a file of its own.")
    points = groups[0]["landmarks"]["points"]
    labels = groups[0].get("labels", [])
    names = {label["mask"][0]: label["label"] for label in labels if len(label["mask"]) == 1}
    return PointFile.of(points, [names.get(row) for row in range(len(points))])


def ljson_file(names: Sequence[str], points: Floats) -> bytes:
    """A point's name is a label that covers it alone."""
    group = {
        "labels": [{"label": name, "mask": [row]} for row, name in enumerate(names)],
        "landmarks": {"points": points.tolist(), "connectivity": []},
    }
    return json.dumps({"version": 3, "groups": {"LJSON": group}}, indent=1).encode()
