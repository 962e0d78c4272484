import numpy as np
import pytest

from headfit.core.geometry.spline import Spline


def scattered(seed, count=30):
    return np.random.default_rng(seed).uniform(-80, 80, (count, 3))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [1, 2, 30])
def test_sure_moves_are_met(seed, count):
    centres, moves = scattered(seed, count), scattered(seed + 50, count) / 10
    assert np.allclose(
        Spline.through(centres, moves, 1e-6).apply(centres), centres + moves, atol=1e-3
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_stretch_and_a_shift_carry_over_to_the_points_between(seed):
    centres = scattered(seed)
    others = np.random.default_rng(seed).dirichlet(np.full(30, 0.1), 5000) @ centres
    spline = Spline.through(centres, centres * [0.3, 0, -0.1] + 7, 0.01)
    assert np.abs(spline.apply(others) - (others * [1.3, 1, 0.9] + 7)).max() < 1


def test_a_doubtful_move_yields_to_its_neighbours_in_the_direction_of_the_doubt():
    centres, moves, sure = scattered(0), np.zeros((30, 3)), np.full(30, 1e-4)
    moves[0] = 10
    spline = Spline.through(centres, moves, sure, in_depth=np.r_[1e5, sure[1:]])
    assert np.allclose(spline.apply(centres)[0] - centres[0], [10, 10, 0], atol=0.05)
