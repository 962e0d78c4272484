"""The colour of a glTF file's primitives.

trimesh drops samplers, texture transforms and further UV sets, and opens every image, so the
materials are taken from the file's own description.
"""

import base64
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Ints
from ..core.scan.colour import HALF_OPAQUE, Colour, Material, Wrap, as_bytes, from_linear
from .companions import Textures
from .images import TextureError

Json = dict[str, Any]
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5126: "<f4"}
_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_LOADED_MODES = (0, 1, 4, 5)  # those of which trimesh makes a geometry
_GLB_HEADER = 20


def read_tree(file: BinaryIO) -> Json:
    """The JSON of a .gltf or .glb file."""
    start = file.read(_GLB_HEADER)
    binary = start.startswith(b"glTF")
    tree: Json = json.loads(file.read(_length(start)) if binary else start + file.read())
    return tree


def image_files(tree: Json) -> list[str]:
    """The files beside the scan that give it colour."""
    uris = (tree["images"][index].get("uri", "data:") for index in _colour_images(tree))
    return [unquote(uri) for uri in uris if not uri.startswith("data:")]


class GltfColours:
    def __init__(
        self, tree: Json, content: bytes, buffers: Mapping[str, bytes], textures: Textures
    ) -> None:
        self._tree, self._content, self._files, self._textures = tree, content, buffers, textures
        textures.expect(len(_colour_images(tree)))
        self._materials: dict[tuple[int, bool], Material] = {}

    def primitives(self) -> Iterator[Json]:
        """In the order of trimesh's geometries."""
        for mesh in self._tree["meshes"]:
            yield from (each for each in mesh["primitives"] if each.get("mode", 4) in _LOADED_MODES)

    def colour(self, primitive: Json, triangles: Ints) -> Colour | None:
        attributes, tints, uvs = primitive["attributes"], None, None
        if tinted := "COLOR_0" in attributes:
            tints = as_bytes(from_linear(self._accessor(attributes["COLOR_0"])))
        if (index := primitive.get("material")) is None:
            return Colour(tints, materials=(Material(cutoff=0),)) if tinted else None
        material = self._tree["materials"][index]
        factor, use = _paint(material, tinted=tinted)
        if use:
            transform = use.get("extensions", {}).get("KHR_texture_transform", {})
            name = f"TEXCOORD_{transform.get('texCoord', use.get('texCoord', 0))}"
            if name in attributes:
                uvs = _placed(self._accessor(attributes[name]), transform).take(triangles, axis=0)
        if (index, tinted) not in self._materials:
            self._materials[index, tinted] = self._material(material, factor, use)
        return Colour(tints, uvs, (self._materials[index, tinted],))

    def _material(self, material: Json, factor: list[float], use: Json) -> Material:
        base = tuple(from_linear(np.array(factor, float).reshape(4)))
        glass = material.get("extensions", {}).get("KHR_materials_transmission", {})
        if glass.get("transmissionFactor", 0) > HALF_OPAQUE and "transmissionTexture" not in glass:
            return Material((*base[:3], 0.0))
        cutoffs = {"MASK": float(material.get("alphaCutoff", HALF_OPAQUE)), "BLEND": HALF_OPAQUE}
        cutoff = cutoffs.get(material.get("alphaMode", "OPAQUE"), 0.0)
        if not use:
            return Material(base, None, cutoff)
        texture = self._tree["textures"][use["index"]]
        sampler = self._tree["samplers"][texture["sampler"]] if "sampler" in texture else {}
        across, up = (_WRAPS.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
        if (index := _source(texture)) is None:
            raise TextureError("A texture", "is not an image that Headfit reads")
        image = self._tree["images"][index]
        name, uri = f"Image {index} of the file", image.get("uri", "")
        if "bufferView" in image:
            pixels = self._textures.pixels(name, bytes(self._view(image["bufferView"])))
        elif uri.startswith("data:"):
            pixels = self._textures.pixels(name, _embedded(uri))
        else:
            pixels = self._textures.pixels(unquote(uri))
        return Material(base, pixels, cutoff, (across, up))

    @cached_property
    def _buffers(self) -> list[memoryview]:
        def data(uri: str | None) -> memoryview:
            if uri is None:
                return memoryview(self._content)[_GLB_HEADER + _length(self._content) + 8 :]
            return memoryview(_embedded(uri) if uri.startswith("data:") else self._files[uri])

        return [data(buffer.get("uri")) for buffer in self._tree["buffers"]]

    def _view(self, index: int) -> memoryview:
        view = self._tree["bufferViews"][index]
        start = int(view.get("byteOffset", 0))
        return self._buffers[int(view["buffer"])][start : start + int(view["byteLength"])]

    def _accessor(self, index: int) -> Floats:
        accessor = self._tree["accessors"][index]
        kind, width = np.dtype(_TYPES[accessor["componentType"]]), int(accessor["type"][-1])
        view = accessor["bufferView"]
        stride = self._tree["bufferViews"][view].get("byteStride", width * kind.itemsize)
        values: NDArray[Any] = np.ndarray(
            (accessor["count"], width),
            kind,
            self._view(view),
            accessor.get("byteOffset", 0),
            (stride, kind.itemsize),
        )
        top = np.iinfo(kind).max if accessor.get("normalized") and kind.kind != "f" else 1
        return values.astype(np.float32) / np.float32(top)


def _length(glb: bytes) -> int:
    return int.from_bytes(glb[12:16], "little")


def _embedded(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2])


def _paint(material: Json, *, tinted: bool = False) -> tuple[list[float], Json]:
    """The linear factor, and the use of a texture, which is empty if there is none."""
    own, key = material.get("pbrMetallicRoughness", {}), "baseColor"
    if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
        own, key = older, "diffuse"
    factor, use = own.get(f"{key}Factor", [1, 1, 1, 1]), own.get(f"{key}Texture", {})
    if not use and not tinted and "emissiveTexture" in material:  # scans, to show them unlit
        return [1, 1, 1, factor[3]], material["emissiveTexture"]
    return factor, use


def _source(texture: Json) -> int | None:
    webp = texture.get("extensions", {}).get("EXT_texture_webp", {})
    index: int | None = texture.get("source", webp.get("source"))
    return index


def _colour_images(tree: Json) -> list[int]:
    uses = [use for material in tree.get("materials", []) if (use := _paint(material)[1])]
    sources = {_source(tree["textures"][use["index"]]) for use in uses}
    return sorted(source for source in sources if source is not None)


def _placed(uvs: Floats, transform: Json) -> Floats:
    """After the texture's transform, and with v upwards."""
    cos, sin = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
    matrix = np.diag(transform.get("scale", [1, 1])) @ [[cos, sin], [sin, -cos]]
    across, down = transform.get("offset", [0, 0])
    placed: Floats = uvs @ matrix.astype(np.float32) + np.array([across, 1 - down], np.float32)
    return placed
