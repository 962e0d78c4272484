"""Small mesh files whose colour is known at every spot."""

import base64
import io
import json

import numpy as np
from PIL import Image

from headfit.core.geometry.raster import Window, all_hits

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], np.float32)
RED, GREEN, BLUE, WHITE = (200, 0, 0), (0, 200, 0), (0, 0, 200), (255, 255, 255)
GONE = (-1, -1, -1)
QUARTERS = [BLUE, WHITE, RED, GREEN]  # lower left, lower right, upper left, upper right
OBJ = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"


def image(alphas=(255,) * 4, side=2, kind="PNG"):
    """The QUARTERS."""
    pixels = np.column_stack([QUARTERS, alphas]).astype(np.uint8).reshape(2, 2, 4)[::-1]
    picture = Image.fromarray(pixels).resize((side, side), Image.Resampling.NEAREST)
    buffer = io.BytesIO()
    (picture.convert("RGB") if kind == "JPEG" else picture).save(buffer, kind)
    return buffer.getvalue()


def seen(scan, up=1):
    """The colour, out of 255, in each quarter of the unit square; GONE where it is transparent."""
    hits = all_hits(scan.points[:, [0, up, 3 - up]], scan.triangles, Window(0.26, 0.23, 0.5, 2, 2))
    hits = hits[hits.pixels.argsort()]
    corners = scan.colour.at_corners(hits.triangles, scan.triangles[hits.triangles])
    values = np.einsum("nc,ncd->nd", hits.weights, corners)
    colours, there = scan.colour.shade(hits.triangles, values)
    return np.where(there[:, None], colours * 255, -1)


def write_obj(folder, mtl="map_Kd skin.png", library="a.mtl"):
    folder.mkdir(exist_ok=True)
    (folder / "a.obj").write_text(f"mtllib {library}\n{OBJ}usemtl skin\nf 1/1 2/2 3/3 4/4\n")
    (folder / "a.mtl").write_text(f"newmtl skin\nKd 0.5 0.5 0.5\n{mtl}\n", "utf-8")
    (folder / "skin.png").write_bytes(image())
    (folder / "holed.png").write_bytes(image((0, 255, 255, 255)))
    return folder / "a.obj"


def write_gltf(folder, material, tint=None, sampler=None, uri="my%20skin.png"):
    """The square. Its second set of UVs is mirrored, and its image fades to the lower left."""
    uvs = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32)
    arrays = {"POSITION": SQUARE, "TEXCOORD_0": uvs, "TEXCOORD_1": uvs[[1, 0, 3, 2]]}
    if tint:
        arrays["COLOR_0"] = np.rint(np.array([tint] * 4) * 65535).astype(np.uint16)
    data, views, accessors = b"", [], []
    for array in [*arrays.values(), np.array([[0], [1], [2], [2], [3], [0]], np.uint32)]:
        kind = {"float32": 5126, "uint16": 5123, "uint32": 5125}[array.dtype.name]
        accessors.append(
            {
                "bufferView": len(views),
                "componentType": kind,
                "count": len(array),
                "normalized": kind == 5123,
                "type": f"VEC{array.shape[1]}".replace("VEC1", "SCALAR"),
            }
        )
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": array.nbytes})
        data += array.tobytes()
    attributes = {name: place for place, name in enumerate(arrays)}
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [
            {"primitives": [{"attributes": attributes, "indices": len(arrays), "material": 0}]}
        ],
        "materials": [material],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [sampler or {}],
        "images": [{"uri": uri}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"uri": data_uri(data), "byteLength": len(data)}],
    }
    (folder / "my skin.png").write_bytes(image((50, 180, 255, 255)))
    (folder / "a.gltf").write_text(json.dumps(tree))
    return folder / "a.gltf"


def data_uri(data):
    return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"


def textured(factor=(1, 1, 1, 1), use=None, **more):
    pbr = {"baseColorFactor": factor, "baseColorTexture": {"index": 0, **(use or {})}}
    return {"pbrMetallicRoughness": pbr, **more}


def _plain(*factor, **more):
    return {"pbrMetallicRoughness": {"baseColorFactor": factor}, **more}


def _moved(**transform):
    return textured(use={"extensions": {"KHR_texture_transform": transform}})


_UNLIT = {"KHR_materials_unlit": {}}
_HALF = 0.2159  # the light of 128
_HALVED = np.multiply(QUARTERS, 128 / 255)
_OLDER = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}}}
_GLASS = {"KHR_materials_transmission": {"transmissionFactor": 1}}
# The arguments of `write_gltf`, and what is to be `seen`.
GLTF_CASES = {
    "opaque": ([textured()], QUARTERS),
    "embedded": ([textured(), None, None, data_uri(image())], QUARTERS),
    "blend": ([textured(alphaMode="BLEND")], [GONE, WHITE, RED, GREEN]),
    "mask": ([textured(alphaMode="MASK")], [GONE, WHITE, RED, GREEN]),
    "cutoff": ([textured(alphaMode="MASK", alphaCutoff=0.8)], [GONE, GONE, RED, GREEN]),
    "faded": ([textured((1, 1, 1, 0.6), alphaMode="BLEND")], [GONE, GONE, RED, GREEN]),
    "factor": ([textured((_HALF, _HALF, _HALF, 0))], _HALVED),
    "tint": ([textured(), (_HALF, _HALF, _HALF, 0)], _HALVED),
    "clear tint": ([textured(alphaMode="BLEND"), (1, 1, 1, 0.6)], [GONE, GONE, RED, GREEN]),
    "plain": ([_plain(_HALF, 0, 1, 1)], [(128, 0, 255)] * 4),
    "lens": ([_plain(1, 1, 1, 0.2, alphaMode="BLEND")], [GONE] * 4),
    "glass": ([_plain(1, 1, 1, 1, extensions=_GLASS)], [GONE] * 4),
    "unlit": ([textured(extensions=_UNLIT)], QUARTERS),
    "unlit plain": ([_plain(_HALF, 0, 1, 1, extensions=_UNLIT)], [(128, 0, 255)] * 4),
    "unlit blend": ([textured(extensions=_UNLIT, alphaMode="BLEND")], [GONE, WHITE, RED, GREEN]),
    "emissive": (
        [_plain(0, 0, 0, 1, emissiveTexture={"index": 0}, emissiveFactor=[1, 1, 1])],
        QUARTERS,
    ),
    "specular": ([{"extensions": _OLDER}], QUARTERS),
    "second uvs": ([textured(use={"texCoord": 1})], [WHITE, BLUE, GREEN, RED]),
    "repeat": ([_moved(offset=[0.5, 0])], [WHITE, BLUE, GREEN, RED]),
    "clamp": (
        [_moved(offset=[0.5, 0]), None, {"wrapS": 33071, "wrapT": 33071}],
        [WHITE, WHITE, GREEN, GREEN],
    ),
    "scaled": ([_moved(scale=[1, 0.5])], [RED, GREEN, RED, GREEN]),
    "turned": ([_moved(rotation=np.pi / 2)], [WHITE, GREEN, BLUE, RED]),
}
# The material's lines for `write_obj`, and what is to be `seen`.
OBJ_CASES = {
    "map_Kd skin.png": QUARTERS,
    "map_Kd skin.png\nTr 1": QUARTERS,
    "map_Kd -o 0.5 0 0 -s 1 1 1 skin.png": [WHITE, BLUE, GREEN, RED],
    "map_Kd skin.png\nd 0.2": [GONE] * 4,
}
