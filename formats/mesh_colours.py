"""The colour of a mesh file: which other files hold it, and what it is on each part."""

import io
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Ints
from ..core.errors import HeadfitError
from ..core.scan import Scan
from ..core.scan.colour import Colour, Material, Wrap, as_bytes, joined, with_opacity
from .companions import Companions, Textures, locate, read_companions
from .gltf_materials import GltfColours, image_files, read_tree
from .images import TextureError
from .mtl import MtlMaterial, file_text, read_mtl

Part = tuple[str, Any, Ints]  # trimesh's name for a geometry, the geometry, and its triangles
_GLTF = (".glb", ".gltf")
_HEAD = 65_536  # bytes in which a file's header is looked for
_MTLLIB = re.compile(rb"mtllib[ \t]+([^\r\n]*\S)")
_TEXTURE_FILE = re.compile(rb"^comment[ \t]+TextureFile[ \t]+([^\r\n]*\S)", re.I | re.M)
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def colour_files(path: Path) -> dict[str, Path | str]:
    """Each file that the scan names for its colour, or why it is not to be read."""
    suffix, names, files = path.suffix.lower(), [], {}
    with path.open("rb") as file:
        if suffix in _GLTF:
            with suppress(*_MALFORMED):  # reading the scan says what is wrong
                names = image_files(read_tree(file))
        elif suffix == ".ply":
            names = _ply_textures(file.read(_HEAD))
        elif suffix == ".obj":
            # A batch asks this of every scan whenever it resumes, so most are not read whole.
            head = file.read(_HEAD)
            if not _libraries(head) and isinstance(locate(path.parent, f"{path.stem}.mtl"), Path):
                head += file.read()
            files = {name: locate(path.parent, name) for name in _libraries(head)}
            names = _maps(_mtl_materials(read_companions(files), list(files)))
    return files | {name: locate(path.parent, name) for name in names}


class ColourReader:
    """Colours what trimesh makes of one file, without letting it open any other."""

    def __init__(
        self, suffix: str, content: bytes, buffers: Mapping[str, bytes], companions: Companions
    ) -> None:
        self._suffix, self._content, self._buffers = suffix, content, buffers
        self._textures = Textures(companions)
        self._libraries = _libraries(content) if suffix == ".obj" else []
        self._mtl = _mtl_materials(companions, self._libraries)

    def load_options(self) -> dict[str, Any]:
        """trimesh says which material a part of an OBJ file has only if it knows the name."""
        if not self._mtl:
            return {}
        names = "".join(f"newmtl {name}\n" for name in self._mtl)
        return {"resolver": defaultdict(lambda: names), "skip_materials": False}

    def coloured(self, scan: Scan, scene: Any, parts: list[Part]) -> Scan:
        """No fault in the colour stops a scan from being read; it leaves a note."""
        try:
            return _with(scan, parts, self._with_materials(scene, parts))
        except TextureError as error:
            note = str(error)
        except (HeadfitError, *_MALFORMED):
            return replace(scan, notes=("The scan's colours are damaged, and were left out.",))
        if self._suffix not in _GLTF:  # there, vertex colours only tint the texture
            scan = _with(scan, parts, [_own_colours(part) for _, part, _ in parts])
        return replace(scan, notes=(note,))

    def _with_materials(self, scene: Any, parts: list[Part]) -> list[Colour | None]:
        if self._suffix in _GLTF:
            tree = read_tree(io.BytesIO(self._content))
            gltf = GltfColours(tree, self._content, self._buffers, self._textures)
            primitives = dict(zip(scene.geometry, gltf.primitives(), strict=True))
            return [gltf.colour(primitives[name], triangles) for name, _, triangles in parts]
        if self._suffix not in (".obj", ".ply"):  # further columns of XYZ could be anything
            return [None] * len(parts)
        for name in self._libraries:
            self._textures.content(name)  # raises if it is missing
        read = self._of_obj if self._suffix == ".obj" else self._of_ply
        return [read(part, triangles) for _, part, triangles in parts]

    def _of_obj(self, part: Any, triangles: Ints) -> Colour | None:
        mtl = self._mtl.get(getattr(getattr(part.visual, "material", None), "name", ""))
        own = _own_colours(part)
        if mtl is None:
            return own
        if part.visual.uv is None or not (mtl.colour_map or mtl.opacity_map):
            base = (1.0, 1.0, 1.0) if own else mtl.colour
            return replace(own or Colour(), materials=(Material((*base, mtl.opacity)),))
        uvs = (part.visual.uv * mtl.scale + mtl.offset).astype(np.float32)
        return Colour(None, uvs.take(triangles, axis=0), (self._textured(mtl),))

    def _textured(self, mtl: MtlMaterial) -> Material:
        texture = self._textures.pixels(mtl.colour_map) if mtl.colour_map else None
        if mtl.opacity_map not in ("", mtl.colour_map):
            mask = self._textures.pixels(mtl.opacity_map)
            texture = with_opacity(texture, mask[..., 3 if mask[..., 3].min() < 255 else 1])
        # A map takes the place of its number, which exporters leave at grey, or even at 0.
        base = (1.0, 1.0, 1.0) if mtl.colour_map else mtl.colour
        wrap: Wrap = "clamp" if mtl.clamped else "repeat"
        return Material(
            (*base, 1.0 if mtl.opacity_map else mtl.opacity), texture, wrap=(wrap, wrap)
        )

    def _of_ply(self, part: Any, triangles: Ints) -> Colour | None:
        from trimesh.geometry import triangulate_quads

        names = _ply_textures(self._content[:_HEAD])
        if not names or getattr(part.visual, "uv", None) is None:
            return _own_colours(part)
        materials = tuple(Material(texture=self._textures.pixels(name)) for name in names)
        faces = part.metadata["_ply_raw"]["face"]
        if "texcoord" not in faces["properties"]:
            return Colour(None, part.visual.uv.astype(np.float32)[triangles], materials)
        # trimesh keeps one UV for each vertex, which smears the texture along its seams.
        uvs = faces["data"]["texcoord"]
        uvs = (uvs["f1"] if uvs.dtype.names else uvs).astype(np.float32)
        size = uvs.shape[1] // 2
        corners, slots = triangulate_quads(np.arange(uvs.size // 2).reshape(-1, size)), None
        if "texnumber" in faces["properties"]:
            slots = faces["data"]["texnumber"].ravel().astype(int).clip(0, len(names) - 1)
            slots = slots[corners[:, 0] // size]
        return Colour(None, uvs.reshape(-1, 2)[corners], materials, slots)


def _with(scan: Scan, parts: list[Part], colours: list[Colour | None]) -> Scan:
    sized = [
        (colour, len(part[1].vertices), part[2])
        for colour, part in zip(colours, parts, strict=True)
    ]
    return replace(scan, colour=joined(sized))


def _own_colours(part: Any) -> Colour | None:
    """Those of the vertices, or else the faces. trimesh sets them aside if there are UVs."""
    visual = part.visual
    for kind, items in (("vertex", part.vertices), ("face", getattr(part, "faces", ()))):
        aside = getattr(part, f"{kind}_attributes", {}).get("color", ())
        colours = np.asarray(getattr(visual, f"{kind}_colors") if visual.kind == kind else aside)
        if colours.shape in ((len(items), 3), (len(items), 4)):
            tints = as_bytes(colours >> 8 if colours.dtype == np.uint16 else colours)
            return Colour(tints if kind == "vertex" else np.repeat(tints[:, None], 3, axis=1))
    return None


def _ply_textures(head: bytes) -> list[str]:
    return [file_text(name) for name in _TEXTURE_FILE.findall(head.partition(b"end_header")[0])]


def _libraries(obj: bytes) -> list[str]:
    """A line may name several, and a name may have spaces."""
    lines = (
        file_text(found[1])
        for found in _MTLLIB.finditer(obj)
        if b"#" not in obj[obj.rfind(b"\n", 0, found.start()) + 1 : found.start()]
    )
    names = (name for line in lines for name in re.split(r"(?i)(?<=\.mtl)\"?\s+", line))
    return list(dict.fromkeys(name.strip('"') for name in names))


def _mtl_materials(companions: Companions, libraries: list[str]) -> dict[str, MtlMaterial]:
    materials: dict[str, MtlMaterial] = {}
    for name in libraries:
        if isinstance(content := companions.get(name), bytes):
            materials |= read_mtl(name, content)
    return materials


def _maps(materials: dict[str, MtlMaterial]) -> list[str]:
    pairs = ((material.colour_map, material.opacity_map) for material in materials.values())
    return [name for pair in pairs for name in pair if name]
