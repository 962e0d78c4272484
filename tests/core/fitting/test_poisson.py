"""The Poisson deformation alone, from the mean head onto known changes of it."""

import numpy as np
import pytest
from harness.targets import target_of
from scipy import sparse
from scipy.sparse.linalg import spsolve

from headfit.core.fitting.membrane import Membrane
from headfit.core.fitting.poisson import ROUNDS, PoissonDeformer
from headfit.core.geometry.mesh import dots, lengths
from headfit.core.model.morphable import RIGID_PARTS

CHEEK = np.array([42, -38, 72])


@pytest.fixture(scope="module")
def deformed(space):
    model, deformer = space.model, PoissonDeformer(space)

    def onto(truth, *, ignored=None, skin=1.0, pins=(), detail=0.5):
        pins = dict(pins)
        spots = model.spots(tuple(pins)), np.reshape(list(pins.values()), (-1, 3))
        samples, mask = target_of(model, truth, ignored), np.ones(len(truth)) * skin
        none = np.zeros(len(samples), bool)
        return deformer.deform(
            model.mean, samples, mask, none, spots, ROUNDS, detail=detail, follow_hair=False
        )

    return onto


@pytest.fixture(scope="module")
def from_cheek(space):
    mean = space.model.mean
    return lengths(mean - mean[lengths(mean - CHEEK).argmin()])


def raised(space, heights):
    heights = heights * space.model.regions["exposed"]
    return space.model.mean + (heights[:, None] * space.anatomy.normals).astype(np.float32)


def heights_of(space, head):
    return dots(head - space.model.mean, space.anatomy.normals)


def test_the_solve_agrees_with_a_direct_one(space):
    membrane, rng = Membrane(space), np.random.default_rng(0)
    laplacian, weights = membrane.laplacian(space.model.mean), rng.uniform(1, 3, membrane.size)
    forces = weights[:, None] * rng.normal(size=(membrane.size, 3))
    exact = spsolve(sparse.csc_array(laplacian + sparse.diags_array(weights)), forces)
    assert np.abs(membrane.solve(laplacian, weights, forces, 0 * forces) - exact).max() < 0.02


def test_a_head_that_lies_on_its_scan_stays(space, deformed):
    moves = lengths(deformed(space.model.mean) - space.model.mean)
    assert np.quantile(moves[space.model.regions["face"]], 0.9) < 0.05


@pytest.mark.parametrize("height", [2.0, -2.0])
def test_a_smooth_bump_or_dent_is_taken_up_at_full_detail(space, deformed, from_cheek, height):
    wanted = height * np.exp(-((from_cheek / 10) ** 2))
    misses = heights_of(space, deformed(raised(space, wanted), detail=1)) - wanted
    assert np.abs(misses[(from_cheek < 25) & space.model.regions["face"]]).max() < 0.15


def test_a_hole_is_spanned_from_its_rim(space, deformed, from_cheek):
    plateau = raised(space, np.clip((30 - from_cheek) / 15, 0, 1))
    heights = heights_of(space, deformed(plateau, ignored=from_cheek < 7))
    assert heights[from_cheek < 5] == pytest.approx(1, abs=0.15)


def test_a_spike_is_left_out(space, deformed, from_cheek):
    spiked = raised(space, 12.0 * (from_cheek < 3))
    assert np.abs(heights_of(space, deformed(spiked))[from_cheek < 10]).max() < 0.3


def test_what_is_not_skin_does_not_lift_the_head(space, deformed, from_cheek):
    bump = raised(space, 2 * np.exp(-((from_cheek / 8) ** 2)))
    heights = heights_of(space, deformed(bump, skin=from_cheek > 20))
    assert np.abs(heights[from_cheek < 15]).max() < 0.1


def test_a_pin_is_met_and_rigid_parts_keep_their_shape(space, deformed):
    model = space.model
    spot = model.spots(("eye_left_outer",))
    wanted = spot.on(model.mean)[0] + [2, 1, -1]
    head = deformed(model.mean + np.float32([0, 0, 1]), pins={"eye_left_outer": wanted})
    assert lengths(spot.on(head)[0] - wanted) < 0.3
    for part in RIGID_PARTS:
        moves = (head - model.mean)[model.regions[part]]
        assert np.ptp(moves, axis=0).max() < 1e-3 and lengths(moves[0]) > 0.2
