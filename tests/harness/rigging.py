"""Characters with known answers, and ways of judging a face that the rig itself does not use."""

from dataclasses import dataclass

import numpy as np

from headfit.core.geometry.raster import Window, rasterise
from headfit.core.geometry.surface_points import SurfacePoints
from headfit.core.scan import Scan


def expression(model, **weights):
    return np.array([weights.get(name, 0.0) for name in model.expression_names])


def landmark(model, name, vertices):
    return model.spots((name,)).on(vertices)[0]


def visible_area(vertices, triangles, part):
    """Square millimetres of `part` that a camera in front sees, in the head frame."""
    centre = vertices[part].mean(axis=0)
    near = (np.abs(vertices[:, :2] - centre[:2]) < 45).all(axis=1)
    triangles = triangles[near[triangles].any(axis=1)]
    view = rasterise(vertices, triangles, Window.square(centre, 60.0, 240))
    return np.count_nonzero(part[triangles[view.hits.triangles, 0]]) / 16


def face_error(model, first, second):
    return np.linalg.norm((first - second)[model.regions["face"]], axis=1).mean()


@dataclass
class Figure:
    """An artist's mesh, and where on the model each of its vertices belongs."""

    mesh: Scan
    spots: SurfacePoints
    body: np.ndarray
    lash: np.ndarray

    def region(self, model, name):
        inside = model.regions[name][self.spots.corners].all(axis=1)
        return inside & ~self.body & ~self.lash


def figure(model, vertices, seed=0):
    """A head as exporters leave it, reordered and split down the middle, with a body and lash."""
    triangles, count = model.triangles, len(vertices)
    left = model.mean[triangles, 0].mean(axis=1) > 0
    triangles = triangles + count * left[:, None]
    origin = np.tile(np.arange(count), 2)

    lowest = np.argsort(vertices[:, 1])[:2]
    body = vertices[lowest[0]] + [[200, -150, 0], [-200, -150, 0], [0, -900, 0]]
    root = model.spots(("eye_left_upper_outer", "eye_left_upper_inner")).corners[:, 0]
    lash = np.vstack([vertices[root] + [0, 0.2, 0.3], vertices[root] + [0, 2, 8]])
    extra = 2 * count + np.array([[0, 1, 2], [3, 4, 5], [4, 6, 5]])
    triangles = np.vstack(
        [triangles, [[triangles[(origin[triangles] == lowest[0])][0], *extra[0, :2]]], extra]
    )
    points = np.vstack([vertices, vertices, body, lash])
    origin = np.r_[origin, lowest[[0, 0, 0]], root, root]

    kept = np.random.default_rng(seed).permutation(np.unique(triangles))
    place = np.zeros(len(points), int)
    place[kept] = np.arange(len(kept))
    kind = kept - 2 * count
    spots = SurfacePoints.at_vertices(origin[kept])
    return Figure(Scan(points[kept], place[triangles]), spots, (kind >= 0) & (kind < 3), kind >= 3)


def key_offsets(obj, name):
    """A shape key's effect (n, 3), in the Blender object's coordinates."""
    from headfit.scene.rig.shape_keys import basis, blocks, shape_of

    return shape_of(blocks(obj)[name]) - basis(obj)


def key_names(obj):
    keys = obj.data.shape_keys
    return [key.name for key in keys.key_blocks[1:]] if keys else []
