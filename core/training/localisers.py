"""Training the paper's localiser for each built-in set, on simulated scans of a model's people."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from ..detection.localiser import Example, Localiser
from ..detection.range_map import range_map
from ..geometry.similarity import Similarity, fit_similarity
from ..model.landmarks import OUTER_EYE_CORNERS, rows_of
from ..model.morphable import MorphableModel
from ..scan.sampling import Sampler
from ..scan.target import prepare_target
from ..simulation.people import EXPRESSIONS
from ..simulation.shapes import Rng
from ..simulation.simulator import Recipe, Simulator

SCANS = 400
_EXPRESSIONS = (*EXPRESSIONS, *5 * ["neutral"], *2 * ["blink", "laugh"], "smile", "surprise")
_FRAME_POINTS = np.r_[
    OUTER_EYE_CORNERS,
    rows_of("nose_root", "nose_tip", "nose_base_right", "nose_base_left", "lip_upper_middle"),
]
_FRAME_ERROR = 1.2  # mm


def train_localisers(
    model: MorphableModel, progress: Callable[[float], None] = lambda _: None, scans: int = SCANS
) -> dict[str, Localiser]:
    """By set. Deterministic; `progress` is given the share done."""
    simulator, rng = Simulator(model), np.random.default_rng(0)
    examples: dict[str, list[Example]] = {name: [] for name in model.landmark_sets}
    for seed in range(scans):
        progress(seed / scans)
        made = simulator.scan(seed, _recipe(seed))
        frame = _as_found(made.landmarks, model.multi_pie.on(model.mean), rng)
        surface = range_map(prepare_target(Sampler(made.scan), frame.inverse()))
        for name, group in model.landmark_sets.items():
            examples[name].append(Example.of(surface, frame.apply(group.spots.on(made.vertices))))
    return {
        name: Localiser.learn(group.names, examples[name])
        for name, group in model.landmark_sets.items()
    }


def _as_found(landmarks: Floats, usual: Floats, rng: Rng) -> Similarity:
    """The map to a head frame that is a little off, as the detector's is."""
    slips = rng.normal(0, _FRAME_ERROR, (len(_FRAME_POINTS), 3)) + rng.normal(
        0, _FRAME_ERROR / 2, 3
    )
    return fit_similarity(landmarks[_FRAME_POINTS], usual[_FRAME_POINTS] + slips)


def _recipe(seed: int) -> Recipe:
    return Recipe(
        expression=_EXPRESSIONS[seed % len(_EXPRESSIONS)],
        props=None if seed % 7 == 0 else (),
        spread=0.9,
        oddness=0.7,
        varied_eyes=True,
        posed=False,
    )
