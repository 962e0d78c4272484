"""One Gauss-Newton step for pose, scale and coefficients together."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Ints
from ..geometry.mesh import crosses, dots
from ..geometry.similarity import Similarity
from .space import ALL_MODES, Basis, Modes, ShapeSpace

_POSE = 7
_LEVER = 60.0  # mm: makes a turn or a scaling as stiff as a shift
_POSE_DAMPING = 0.02
_KNEE = 0.1  # a blend shape well over this is no longer held back
_MOST_EXPRESSION = 1.3


@dataclass(frozen=True, eq=False)
class State:
    """Where the head is (from its own frame to the target's), and its coefficients."""

    pose: Similarity
    coefficients: Floats


@dataclass(frozen=True, eq=False)
class Correspondences:
    """Each of `spots`, now at `positions`, should move by `residuals` along `directions`.

    All are in the head frame. Without positions, the pose has no part in the move.
    """

    basis: Basis
    spots: Ints
    positions: Floats | None
    directions: Floats
    residuals: Floats
    weights: Floats


def step(
    space: ShapeSpace,
    state: State,
    groups: list[Correspondences],
    theta: float,
    *,
    modes: Modes = ALL_MODES,
    sparsity: float = 0,
    neutral: bool,
) -> State:
    """Minimise the weighted squared residuals plus `theta` times the prior, to first order.

    `sparsity` weighs a logarithmic penalty that drives small blend shapes to zero.
    Only the leading `modes` move, and every group's basis must hold them.
    """
    columns = space.columns(modes)
    if neutral:
        columns = columns[columns < space.expression.start]
    system = np.vstack([_rows(group, modes, neutral) for group in groups])
    products = (system.T @ system).astype(float)
    hessian, gradient = products[:-1, :-1], products[-1, :-1]
    now = state.coefficients[columns]
    precision = theta * space.precision[columns][:, columns]
    hessian[_POSE:, _POSE:] += precision
    hessian[range(_POSE), range(_POSE)] += _POSE_DAMPING * theta
    hessian[np.diag_indices_from(hessian)] *= 1 + 2e-6  # covers single-precision rounding
    gradient[_POSE:] -= precision @ now

    bounded = now[:0] if space.model.signed_expressions else now[columns >= space.expression.start]
    gradient[len(gradient) - len(bounded) :] -= theta * sparsity / (_KNEE + bounded) / 2
    change = solve_bounded(hessian, gradient, bounded)
    coefficients = state.coefficients.copy()
    coefficients[columns] += change[_POSE:]
    turn = Rotation.from_rotvec(change[3:6] / _LEVER).as_matrix()
    growth = float(np.exp(np.clip(change[6] / _LEVER, -0.2, 0.2)))
    return State(state.pose @ Similarity(turn, growth, change[:3]), coefficients)


def _rows(group: Correspondences, modes: Modes, neutral: bool) -> Floats:
    """The weighted Jacobian for the pose and the coefficients, then the weighted residuals."""
    root = np.sqrt(group.weights).astype(np.float32)[:, None]
    directions = root * group.directions.astype(np.float32)
    pose = [np.zeros((len(root), _POSE), np.float32)]
    if group.positions is not None:
        arms = group.positions.astype(np.float32) / _LEVER
        pose = [directions, crosses(arms, directions), dots(arms, directions)[:, None]]
    jacobian = group.basis.jacobian(group.spots, directions, modes)[: -1 if neutral else None]
    return np.concatenate(
        [*pose, *jacobian, root * group.residuals[:, None]], axis=1, dtype=np.float32
    )


def solve_bounded(hessian: Floats, gradient: Floats, bounded: Floats) -> Floats:
    """Solve for the change, keeping the last unknowns, now at `bounded`, from going negative."""
    upper = linalg.cholesky(hessian, check_finite=False)
    half = linalg.solve_triangular(upper, gradient, trans="T", check_finite=False)
    if count := len(bounded):
        # The factor's trailing block is the problem with every other unknown eliminated.
        tail = upper[-count:, -count:]
        allowed = optimize.nnls(tail, half[-count:] + tail @ bounded, maxiter=30 * count)[0]
        half[-count:] = tail @ (np.minimum(allowed, _MOST_EXPRESSION) - bounded)
    change: Floats = linalg.solve_triangular(upper, half, check_finite=False)
    return change
