"""The colour of a mesh as trimesh has loaded it."""

from typing import Any

import numpy as np

from ..core.arrays import Ints
from ..core.scan.colour import (
    HALF_OPAQUE,
    TEXTURE_SIZE,
    Bytes,
    Colour,
    Material,
    as_bytes,
    from_linear,
)


class ColourReader:
    """Reads the parts of one file, decoding each texture once."""

    def __init__(self, suffix: str) -> None:
        self._linear = suffix in (".glb", ".gltf")
        self._textures: dict[int, Bytes] = {}

    def read(self, part: Any, triangles: Ints) -> Colour | None:
        visual = part.visual
        if visual.kind == "face":
            return Colour(np.repeat(np.asarray(visual.face_colors)[:, None], 3, axis=1))
        if visual.kind == "vertex" and len(visual.vertex_colors) == len(part.vertices):
            return Colour(self._tints(np.asarray(visual.vertex_colors)))
        if visual.kind != "texture":
            return None
        material = self._material(visual.material)
        tints = visual.vertex_attributes.get("color")
        uvs = None
        if material.texture is not None and visual.uv is not None:
            uvs = np.asarray(visual.uv, np.float32)[:, :2].take(triangles, axis=0)
        return Colour(None if tints is None else self._tints(np.asarray(tints)), uvs, (material,))

    def _tints(self, colours: Any) -> Bytes:
        if colours.dtype.kind != "f":
            colours = colours / np.iinfo(colours.dtype).max
        return as_bytes(from_linear(colours) if self._linear else colours)

    def _material(self, material: Any) -> Material:
        if self._linear:
            factor = material.baseColorFactor
            base = np.ones(4) if factor is None else from_linear(factor / 255)
            cutoff = HALF_OPAQUE if material.alphaCutoff is None else material.alphaCutoff
            cutoff = {"MASK": cutoff, "BLEND": HALF_OPAQUE}.get(material.alphaMode, 0.0)
            return Material(tuple(base), self._texture(material.baseColorTexture), cutoff)
        texture = self._texture(material.image)
        base = material.diffuse[:3] / 255 if texture is None else np.ones(3)
        return Material((*base, float(material.kwargs.get("d", [1])[-1])), texture)

    def _texture(self, image: Any) -> Bytes | None:
        if image is None or image.format not in ("PNG", "JPEG", "WEBP", "BMP", "TGA", "TIFF"):
            return None
        if id(image) not in self._textures:
            image.draft("RGB", (TEXTURE_SIZE, TEXTURE_SIZE))
            self._textures[id(image)] = np.asarray(image.convert("RGBA"))
        return self._textures[id(image)]
