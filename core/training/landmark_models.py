"""Training a model's landmark models on simulated scans of its own people."""

from collections.abc import Callable

import numpy as np

from ..detection.localiser import Example, Localiser
from ..detection.range_map import range_map
from ..detection.regression import LandmarkModels, Regressor
from ..model.landmarks import MULTI_PIE_NAMES
from ..model.morphable import MorphableModel
from ..scan.sampling import Sampler
from ..scan.target import prepare_target
from ..simulation.people import EXPRESSIONS
from ..simulation.simulator import Recipe, Simulator
from .variants import as_found, variant

SCANS = 180
_PAPER_SCANS = 400
_VARIANTS = 5  # of each scan, for the regressor
# Shut eyes and wide smiles are the hardest to read, so they come up more often.
_EXPRESSIONS = (*EXPRESSIONS, *5 * ["neutral"], *2 * ["blink", "laugh"], "smile", "surprise")


def train_landmark_models(
    model: MorphableModel, progress: Callable[[float], None] = lambda _: None, scans: int = SCANS
) -> LandmarkModels:
    """Deterministic. `progress` is given the share done, and may raise to stop the work."""
    simulator, rng = Simulator(model), np.random.default_rng(0)
    usual = model.spots(MULTI_PIE_NAMES).on(model.mean)
    examples: dict[str, list[Example]] = {name: [] for name in model.landmark_sets}
    variants = []
    for seed in range(scans):
        progress(0.9 * seed / scans)
        made = simulator.scan(seed, _recipe(seed))
        frame = as_found(made.landmarks, usual, 1.5, rng)
        target = prepare_target(Sampler(made.scan), frame.inverse())
        if seed < _PAPER_SCANS:
            surface = range_map(target)
            for name, group in model.landmark_sets.items():
                points = frame.apply(group.spots.on(made.vertices))
                examples[name].append(Example.of(surface, points))
        face = target[(target.points[:, 2] > 15) & (np.abs(target.points[:, 1] + 30) < 110)]
        landmarks = frame.apply(made.landmarks)
        variants += [variant(face, landmarks, usual, rng) for _ in range(_VARIANTS)]
    reliefs, truths = zip(*variants, strict=True)
    localisers = {
        name: Localiser.learn(group.names, examples[name])
        for name, group in model.landmark_sets.items()
    }
    return LandmarkModels(localisers, Regressor.learn(reliefs, np.array(truths)))


def _recipe(seed: int) -> Recipe:
    return Recipe(
        expression=_EXPRESSIONS[seed % len(_EXPRESSIONS)],
        props=None if seed % 7 == 0 else (),
        spread=0.9,
        oddness=0.7,
        varied_eyes=True,
        posed=False,
    )
