"""Finishing a GLB file that Blender's exporter wrote.

Morph targets and their clip are added here, in bulk, since that exporter takes longer over them
than over all the rest.
"""

import base64
import json
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Ints
from ..core.geometry.mesh import dots
from ..core.geometry.shading import MorphNormals
from .scans.gltf_data import GltfData, Json

VERTEX_NUMBER = "_HEADFIT_VERTEX"  # an attribute that traces the file's split vertices back
_UNSIGNED_SHORT, _UNSIGNED_INT, _FLOAT = 5123, 5125, 5126


@dataclass(frozen=True, eq=False)
class Morphs:
    """A mesh's shape keys: each one's `offsets` (n, 3), and their `weights` (frames, keys).

    to_file: (3, 3) what the exporter does to the mesh's own coordinates.
    """

    offsets: Mapping[str, Floats]
    weights: Floats
    to_file: Floats


class Glb:
    def __init__(self, content: bytes) -> None:
        self._data = GltfData(content, {})
        self._tree = self._data.tree
        self._chunks: list[bytes | memoryview] = [self._data.buffer(0)]
        self._size = len(self._chunks[0])

    def stretch_time(self, factor: float) -> None:
        """Of the exporter's own channels, so call it before `add_morphs`."""
        samplers = [each for clip in self._tree.get("animations", ()) for each in clip["samplers"]]
        stretched = {
            times: self._scalars(factor * self._data.accessor(times))
            for times in sorted({each["input"] for each in samplers})
        }
        for each in samplers:
            each["input"] = stretched[each["input"]]

    def add_morphs(self, name: str, morphs: Morphs, times: Floats) -> None:
        """To the node of that name, whose mesh has VERTEX_NUMBER. `times` are in seconds."""
        for place, node in enumerate(self._tree["nodes"]):
            if node.get("name") == name and "mesh" in node:
                mesh = self._tree["meshes"][node["mesh"]]
                self._add_targets(mesh["primitives"], morphs)
                mesh["weights"] = morphs.weights[0].tolist()
                mesh.setdefault("extras", {})["targetNames"] = list(morphs.offsets)
                if np.ptp(morphs.weights, axis=0).any():
                    self._add_weights(place, morphs.weights, times)

    def as_binary(self) -> list[bytes | memoryview]:
        """The file in pieces, since joining them would take as long as writing them."""
        text = self._json()
        text += b" " * (-len(text) % 4)
        whole = 28 + len(text) + self._size
        start = struct.pack("<4sIII4s", b"glTF", 2, whole, len(text), b"JSON")
        return [start, text, struct.pack("<I4s", self._size, b"BIN"), *self._chunks]

    def as_text(self) -> bytes:
        """One self-contained .gltf file. Blender's own would spill over into further files."""
        encoded = base64.b64encode(b"".join(self._chunks)).decode()
        return self._json(uri=f"data:application/octet-stream;base64,{encoded}")

    def _json(self, **source: str) -> bytes:
        buffers = [{"byteLength": self._size, **source}]
        return json.dumps(self._tree | {"buffers": buffers}, separators=(",", ":")).encode()

    def _add_targets(self, parts: list[Json], morphs: Morphs) -> None:
        """To all a mesh's primitives at once, so that no seam shows between its materials.

        Without their normals, a shut lid would be lit as if it were open.
        """
        data, attributes = self._data, [part["attributes"] for part in parts]
        starts = np.cumsum([0, *(data.count(each["POSITION"]) for each in attributes)])
        corners = [
            data.accessor(part["indices"]).astype(int) + start
            for part, start in zip(parts, starts, strict=False)
        ]
        points, normals, numbers = (
            np.vstack([data.accessor(each[name]) for each in attributes])
            for name in ("POSITION", "NORMAL", VERTEX_NUMBER)
        )
        shading = MorphNormals(points, np.vstack(corners).reshape(-1, 3), normals)
        numbers, to_file = numbers.ravel().astype(int), morphs.to_file.T.astype(np.float32)
        for part in parts:
            del part["attributes"][VERTEX_NUMBER]
            part["targets"] = []
        for own in morphs.offsets.values():
            offsets = own.take(numbers, axis=0) @ to_file
            rows = np.flatnonzero(dots(offsets, offsets) > 0)
            moves = self._sparse(starts, rows, offsets.take(rows, axis=0), bounded=True)
            turns = self._sparse(starts, *shading.changes(offsets), bounded=False)
            for part, move, turn in zip(parts, moves, turns, strict=True):
                part["targets"].append({"POSITION": move, "NORMAL": turn})

    def _add_weights(self, node: int, weights: Floats, times: Floats) -> None:
        empty = {"name": self._tree["scenes"][0]["name"], "channels": [], "samplers": []}
        clip = self._tree.setdefault("animations", [empty])[0]
        target = {"node": node, "path": "weights"}
        clip["channels"].append({"sampler": len(clip["samplers"]), "target": target})
        clip["samplers"].append({"input": self._scalars(times), "output": self._scalars(weights)})

    def _sparse(self, starts: Ints, rows: Ints, vectors: Floats, *, bounded: bool) -> list[int]:
        """For the primitive between each two `starts`, an accessor that is zero but at `rows`."""
        ends, accessors = np.searchsorted(rows, starts).tolist(), []
        for place, count in enumerate(np.diff(starts).tolist()):
            own = slice(*ends[place : place + 2])
            at, values = rows[own] - starts[place], vectors[own].astype("<f4", copy=False)
            if not len(at):  # some viewers refuse an accessor with no data
                at, values = np.zeros(1, int), np.zeros((1, 3), "<f4")
            kind, component = ("<u2", _UNSIGNED_SHORT) if count < 2**16 else ("<u4", _UNSIGNED_INT)
            indices = self._view(at.astype(kind)) | {"componentType": component}
            sparse = {"count": len(at), "indices": indices, "values": self._view(values)}
            bounds = _bounds(values, with_zero=len(at) < count) if bounded else {}
            accessors.append(self._accessor("VEC3", count, {"sparse": sparse, **bounds}))
        return accessors

    def _scalars(self, values: Floats) -> int:
        column = values.astype("<f4").reshape(-1, 1)
        return self._accessor("SCALAR", len(column), self._view(column) | _bounds(column))

    def _accessor(self, kind: str, count: int, source: Json) -> int:
        accessors = self._tree["accessors"]
        accessors.append({"componentType": _FLOAT, "type": kind, "count": count, **source})
        return len(accessors) - 1

    def _view(self, values: NDArray[Any]) -> Json:
        views = self._tree["bufferViews"]
        views.append({"buffer": 0, "byteOffset": self._size, "byteLength": values.nbytes})
        self._chunks.append(values.tobytes() + bytes(-values.nbytes % 4))
        self._size += len(self._chunks[-1])
        return {"bufferView": len(views) - 1}


def _bounds(values: Floats, *, with_zero: bool = False) -> Json:
    columns, start = np.ascontiguousarray(values.T), 0 if with_zero else np.inf
    return {
        "min": columns.min(axis=1, initial=start).tolist(),
        "max": columns.max(axis=1, initial=-start).tolist(),
    }
