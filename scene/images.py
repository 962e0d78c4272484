"""Blender's images as small textures, without changing them."""

import os
import zlib
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.scan.colour import Bytes, as_bytes, from_linear
from ..formats.images import TextureError, decode

_decoded: dict[Hashable, Bytes] = {}  # of the last scan, which is read again for every correction


class ImageReader:
    """Reads the textures of one scan, at most `side` pixels each way.

    Blender hands out pixels only whole and as floats, a gigabyte for an 8K image. So an image that
    is still as its file has it is decoded from that file.
    """

    def __init__(self, side: int) -> None:
        self._side, self._earlier = side, dict(_decoded)
        self._read: dict[tuple[Any, int], Bytes] = {}
        _decoded.clear()

    def pixels(self, image: Any, tile: int = 1001) -> Bytes:
        if (image, tile) not in self._read:
            pixels = self._from_file(image, tile)
            if pixels is None:
                pixels = self._from_memory(image, tile)
            if image.alpha_mode == "NONE":
                pixels = pixels | np.array([0, 0, 0, 255], np.uint8)
            self._read[image, tile] = pixels
        return self._read[image, tile]

    def _from_file(self, image: Any, tile: int) -> Bytes | None:
        if image.is_dirty or image.source not in ("FILE", "TILED"):
            return None
        packed = [each.packed_file for each in image.packed_files if each.tile_number == tile]
        name = bpy.path.abspath(image.filepath, library=image.library).replace("<UDIM>", str(tile))
        try:
            if packed:
                content = packed[0].data
                key: Hashable = zlib.crc32(content), len(content), self._side
            else:
                content, status = None, os.stat(name)
                key = name, status.st_size, status.st_mtime_ns, self._side
            if key not in self._earlier:
                self._earlier[key] = decode(name, content or Path(name).read_bytes(), self._side)
        except (OSError, TextureError):
            return None
        _decoded[key] = self._earlier[key]
        return _decoded[key]

    def _from_memory(self, image: Any, tile: int) -> Bytes:
        width, height = image.size
        if not width or (image.source == "TILED" and tile != image.tiles[0].number):
            raise TextureError(bpy.path.basename(image.filepath) or image.name, "cannot be read")
        values = np.empty((height, width, image.channels), np.float32)
        image.pixels.foreach_get(values.ravel())
        step = -(-max(width, height) // self._side)
        values = values[::-step, ::step]
        if image.channels < 3:
            values = values[..., :1].repeat(3, axis=2)
        linear = image.is_float and not image.colorspace_settings.is_data
        return as_bytes(from_linear(values) if linear else values)
