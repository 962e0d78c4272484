"""The control mesh: head, neck and tongue cut from the body, and laid out in one UV tile."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from headfit.core.arrays import Floats, Ints, Mask
from headfit.core.geometry.mesh import dots, unit_vectors

from .makehuman import MakeHuman

_THROAT = (4, 585, 70)  # on the base mesh
_NAPE_Z = 0
_FACE_UV_SIZE = (0.17, 0.06)
# Left, bottom, width and height in the tile. Nothing overlaps.
UV_BOXES = {
    "head": (0.005, 0.205, 0.99, 0.79),
    "mouth": (0.005, 0.005, 0.19, 0.19),
    "tongue": (0.205, 0.005, 0.11, 0.19),
    "socket_right": (0.325, 0.105, 0.07, 0.09),
    "socket_left": (0.325, 0.005, 0.07, 0.09),
    "eye_right": (0.405, 0.015, 0.17, 0.17),
    "eye_left": (0.585, 0.015, 0.17, 0.17),
    "teeth_upper": (0.765, 0.105, 0.23, 0.09),
    "teeth_lower": (0.765, 0.005, 0.23, 0.09),
}


@dataclass(frozen=True, eq=False)
class EyeOpening:
    """Loops of cage vertices: where the lids shut, where they touch the eye, and one behind."""

    seam: Ints
    margin: Ints
    socket: Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Cage:
    """`quads` (q, 4) index `vertices`, which index the base mesh. `uv_quads` (q, 4) index `uvs`.

    The first `outer_quads` are head and neck; linings follow, up to `skin_quads`; then the tongue.
    """

    vertices: Ints
    quads: Ints
    uvs: Floats
    uv_quads: Ints
    outer_quads: int
    skin_quads: int
    eyes: dict[str, EyeOpening]
    lip_seam: Ints


def cut_cage(assets: MakeHuman) -> Cage:
    body = assets.groups["body"]
    islands = _islands(body[..., 1])
    centres = assets.uvs[body[..., 1]].mean(axis=1)

    def island_near(u: float, v: float) -> Ints:
        island: Ints = body[islands == islands[np.linalg.norm(centres - [u, v], axis=1).argmin()]]
        return island

    head, uvs = _with_neck(island_near(0.85, 0.48), body, assets)
    sockets = {"right": island_near(0.045, 0.59), "left": island_near(0.12, 0.59)}
    pieces = {"head": head, "mouth": island_near(0.84, 0.07)}
    for side, socket in sockets.items():
        pieces[f"socket_{side}"] = _rings(head, socket, 1)[0]  # the eyeball hides the rest
    pieces["tongue"] = assets.groups["helper-tongue"]
    for name, quads in pieces.items():
        used = np.unique(quads[..., 1])
        uvs[used] = fit_in_box(uvs[used], UV_BOXES[name])

    quads = np.concatenate(list(pieces.values()))
    vertices, renumbered = np.unique(quads[..., 0], return_inverse=True)

    def loop(inside: Ints, rings_out: int) -> Ints:
        rings = [inside, *_rings(inside, head, rings_out + 1)]
        return np.searchsorted(vertices, np.intersect1d(rings[-2][..., 0], rings[-1][..., 0]))

    def opening(socket: Ints) -> EyeOpening:
        hidden = np.searchsorted(vertices, np.setdiff1d(socket[..., 0], head[..., 0]))
        return EyeOpening(loop(socket, 1), loop(socket, 0), hidden)

    return Cage(
        vertices=vertices,
        quads=renumbered.reshape(-1, 4),
        uvs=uvs,
        uv_quads=quads[..., 1],
        outer_quads=len(head),
        skin_quads=len(quads) - len(pieces["tongue"]),
        eyes={side: opening(pieces[f"socket_{side}"]) for side in sockets},
        lip_seam=loop(pieces["mouth"], 1),
    )


def fit_in_box(uvs: Floats, box: tuple[float, float, float, float]) -> Floats:
    flat = uvs.reshape(-1, 2)
    fitted: Floats = (uvs - flat.min(axis=0)) / np.ptp(flat, axis=0) * box[2:] + box[:2]
    return fitted


def _islands(quads: Ints) -> Ints:
    links = coo_array((np.ones(quads.size), (quads.ravel(), np.roll(quads, 1, axis=1).ravel())))
    labels: Ints = connected_components(links, directed=False)[1][quads[:, 0]]
    return labels


def _rings(start: Ints, pool: Ints, count: int) -> list[Ints]:
    """Successive rings of the `pool`'s quads round those of `start`."""
    rings = [start]
    for _ in range(count):
        touching = np.isin(pool[..., 0], rings[-1][..., 0]).any(axis=1)
        rings.append(pool[touching])
        pool = pool[~touching]
    return rings[1:]


def _with_neck(head: Ints, body: Ints, assets: MakeHuman) -> tuple[Ints, Floats]:
    """The head's quads with the neck's, and UVs in which the neck continues the head."""
    hem = _hem(body[..., 0], assets.vertices)
    rest = body[~hem & ~np.isin(body[:, 0, 1], head[..., 1])]
    pieces = _islands(rest[..., 0])
    touch = [pieces[np.isin(rest[..., 0], part[..., 0]).any(axis=1)] for part in (head, body[hem])]
    neck = np.concatenate([rest[np.isin(pieces, np.intersect1d(touch[0], touch[1]))], body[hem]])

    def keys(quads: Ints) -> Ints:
        """One number for each corner's vertex, but two for those on the seam at the nape."""
        x, _, z = assets.vertices[quads[..., 0]].transpose(2, 0, 1)
        on_seam: Mask = (x == 0) & (z < _NAPE_Z) & (x.mean(axis=1) > 0)[:, None]
        return 2 * quads[..., 0] + on_seam

    upright = assets.uvs[:, ::-1] * [1, -1]
    numbers = len(upright) + np.arange(2 * len(assets.vertices))
    numbers[keys(head)] = head[..., 1]
    neck[..., 1] = numbers[keys(neck)]
    uvs = _flatten(assets.vertices[neck[..., 0]], neck[..., 1], upright)
    whole = np.concatenate([head, neck])
    used = np.unique(whole[..., 1])
    # The face gets most of the tile; skull and neck are squeezed.
    spokes = uvs[used] - (uvs[head[..., 1]].mean(axis=(0, 1)) - [0, -0.01])
    uvs[used] = np.arcsinh(spokes / _FACE_UV_SIZE)
    return whole, uvs


def _hem(quads: Ints, vertices: Floats) -> Mask:
    """The loop of quads round the base of the neck."""
    current = int(np.linalg.norm(vertices[quads].mean(axis=1) - _THROAT, axis=1).argmin())
    side = quads[current][vertices[quads[current], 0].argsort()[2:]]
    loop = np.zeros(len(quads), bool)
    while not loop[current]:
        loop[current] = True
        both = np.flatnonzero(np.isin(quads, side).sum(axis=1) == 2)
        current = int(both[both != current][0])
        side = np.setdiff1d(quads[current], side)
    return loop


def _flatten(corners: Floats, quads: Ints, known: Floats) -> Floats:
    """`known` UVs, followed by those that keep the angles of `corners` (q, 4, 3) best."""
    spokes = corners - corners.mean(axis=1, keepdims=True)
    across = unit_vectors(corners[:, 2] - corners[:, 0])
    up = np.cross(unit_vectors(np.cross(across, corners[:, 3] - corners[:, 1])), across)
    flat = dots(spokes, across[:, None]) + 1j * dots(spokes, up[:, None])
    flat /= np.linalg.norm(flat, axis=1, keepdims=True)
    # What is left of a quad's UVs once the best similar copy of the quad is taken away.
    misfit = np.eye(4) - 0.25 - flat[:, :, None] * flat[:, None].conj()
    rows, columns = np.broadcast_arrays(quads[:, :, None], quads[:, None])
    energy = coo_array((misfit.ravel(), (rows.ravel(), columns.ravel()))).tocsr()
    uvs = np.zeros(energy.shape[0], complex)
    uvs[: len(known)] = known @ [1, 1j]
    free = np.unique(quads[quads >= len(known)])
    uvs[free] = spsolve(energy[free][:, free], -(energy @ uvs)[free])
    return np.column_stack([uvs.real, uvs.imag])
