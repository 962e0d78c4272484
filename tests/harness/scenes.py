"""Things to put in a test's scene."""

from functools import cache

import bpy
import numpy as np

from headfit.core.geometry.similarity import Similarity
from headfit.core.model.landmarks import INNER
from headfit.core.simulation.simulator import Recipe, Simulator
from headfit.library.models import load_model
from headfit.scene import heads, landmarks, meshes, state
from headfit.scene.scans import Source

from .registrations import exact_head


def select(*objects):
    """Only these; the last is active."""
    state.select_only(bpy.context, objects)


def add_mesh(name, points, triangles=()):
    """A selected mesh object."""
    corners = np.ravel(triangles)
    mesh = meshes.new_mesh(name, np.asarray(points), np.full(len(corners) // 3, 3), corners)
    obj = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(obj)
    select(obj)
    return obj


def world_vertices(obj):
    """As the user sees them."""
    local = meshes.positions(meshes.evaluated_mesh(bpy.context, obj))
    return meshes.transformed(meshes.world_matrix(obj), local)


def add_exact_head(model, seed=0, name="scan", expression=None):
    """A random person's scan, in metres and upright, and a selected head that fits it exactly.

    Nothing is fitted, so this is quick. Returns the scan and the head.
    """
    identity = np.random.default_rng(seed).normal(size=len(model.identity))
    to_scan = Similarity(heads.Y_UP_TO_Z_UP.rotation, 0.001, np.array([0.3 * seed, 0.1, 1.6]))
    registration = exact_head(model, identity, expression=expression, to_scan=to_scan)
    scan = add_mesh(name, registration.scan_vertices, model.triangles)
    source = Source.as_placed([scan])
    head = heads.create_head(bpy.context, f"{name}.head", model, registration, source)
    select(head)
    return scan, head


@cache
def person(seed=0):
    """A simulated, neutral and bald person's all-round scan, in millimetres with Y up."""
    recipe = Recipe(scanner="coarse", expression="neutral", hair=0, props=(), posed=False)
    return Simulator(load_model()).scan(seed, recipe)


def add_person(seed=0, name="scan"):
    """That scan as an object, turned upright as the OBJ importer would."""
    scan = add_mesh(name, person(seed).scan.points, person(seed).scan.triangles)
    scan.rotation_euler.x = np.pi / 2
    bpy.context.view_layer.update()
    return scan


def world_landmarks(result):
    """Where the overlay draws them."""
    bpy.context.view_layer.update()
    return meshes.transformed(
        landmarks.placement(result), landmarks.shown(bpy.context, result).points
    )


def landmark_error(result, scan, seed=0):
    """The inner landmarks' mean distance from `person`'s true ones, in the scan object's units."""
    local = meshes.transformed(np.linalg.inv(meshes.world_matrix(scan)), world_landmarks(result))
    truth = person(seed).to_scan.apply(person(seed).landmarks)
    return np.linalg.norm(local - truth, axis=1)[INNER].mean()


def contents():
    """What the file holds, to compare before and after."""
    kinds = ("objects", "meshes", "materials", "collections", "shape_keys")
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}
