import numpy as np
import pytest
from harness.model_checks import check_anatomy, norm_scores

from headfit.core.geometry.mesh import area_normals, dots, fan_triangles, lengths
from headfit.core.geometry.raster import Window, all_hits, rasterise
from headfit.core.model.arkit import ARKIT_NAMES
from headfit.library.catalogue import model_path
from headfit.library.models import load_model


@pytest.fixture(scope="module")
def starter():
    return load_model()


def posed(model, seed=None, **shapes):
    identity = np.random.default_rng(seed).normal(size=len(model.identity)) * (seed is not None)
    return model.shape(identity, np.array([shapes.get(n, 0.0) for n in model.expression_names]))


def seen_from_the_front(model, vertices, *regions):
    """The area in square millimetres."""
    hits = rasterise(vertices, model.triangles, Window.square(np.array([0, -35]), 120, 400)).hits
    shown = model.triangles[hits.triangles, 0]
    return sum(model.regions[name][shown].sum() for name in regions) * 0.3**2


def test_it_is_small_all_quads_and_has_every_arkit_shape(starter):
    assert model_path("starter").stat().st_size < 10_000_000
    assert (starter.polygon_sizes == 4).all()
    assert starter.expression_names == ARKIT_NAMES and len(set(ARKIT_NAMES)) == 52
    assert lengths(starter.expression).max(axis=1).min() > 1


def test_its_regions_and_sides_are_anatomical(starter):
    check_anatomy(starter)


def test_its_mean_is_within_the_norms(starter):
    assert not {name: z for name, z in norm_scores(starter).items() if abs(z) > 2}


def test_uvs_fill_one_tile_without_overlap(starter):
    flat = np.column_stack([starter.uvs, np.zeros(len(starter.uvs))]).astype(float)
    triangles = fan_triangles(starter.polygon_sizes, np.arange(len(flat)))
    assert flat.min() >= 0 and flat.max() <= 1
    cover = np.bincount(all_hits(flat, triangles, Window(0.0003, 0.0007, 1 / 509, 509, 509)).pixels)
    assert (cover > 0).mean() > 0.8
    assert (cover > 1).sum() < 10


def test_identity_holds_no_size(starter):
    face = starter.regions["face"]
    spokes = starter.mean[face] - starter.mean[face].mean(axis=0)
    growth = np.einsum("kvd,vd->k", starter.identity[:, face], spokes) / (spokes**2).sum()
    assert np.linalg.norm(growth) < 0.02


@pytest.mark.parametrize("seed", [None, 0, 1, 2, 3, 4])
def test_people_have_open_eyes_shut_lips_and_no_folds(starter, seed):
    person = posed(starter, seed)
    assert 80 < seen_from_the_front(starter, person, "eye_left") < 260
    assert seen_from_the_front(starter, person, "teeth_upper", "teeth_lower", "tongue") < 5
    face = starter.triangles[starter.regions["face"][starter.triangles].all(axis=1)]
    before, after = area_normals(starter.mean, face), area_normals(person, face)
    assert lengths(after)[dots(before, after) < 0].sum() < 0.002 * lengths(after).sum()


def test_a_blink_shuts_one_eye_and_an_open_jaw_shows_teeth(starter):
    face = posed(starter, eyeBlinkLeft=1, jawOpen=0.5)
    assert seen_from_the_front(starter, face, "eye_left") < 1
    assert seen_from_the_front(starter, face, "eye_right") > 100
    assert seen_from_the_front(starter, face, "teeth_upper") > 20


def test_eye_shapes_leave_the_mouth_alone(starter):
    of_eyes = [name.startswith("eye") for name in starter.expression_names]
    assert not starter.expression[of_eyes][:, starter.regions["mouth_lining"]].any()


def test_eyes_stay_round_when_they_turn(starter):
    eye = starter.regions["eye_left"]
    rest, turned = starter.mean[eye], posed(starter, 0, eyeLookInLeft=1)[eye]
    assert turned[rest[:, 2].argmax(), 0] < turned[:, 0].mean() - 2
    ratios = lengths(turned - turned.mean(axis=0)) / lengths(rest - rest.mean(axis=0))
    assert np.ptp(ratios) < 0.02


def test_the_released_starter_stays_available():
    """Stored heads and galleries name their model by this hash. A new starter ships beside it."""
    assert load_model().content_hash.startswith("5f3679ab7c4d")
