"""Calibrate the detector's probabilities and uncertainties on scenes that it has not seen."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import optimize
from scipy.special import expit

from ..arrays import Floats
from ..detection.detector import Detector
from ..detection.pictures import COLOUR
from ..detection.search import candidates
from ..detection.surface import Surface
from ..detection.views import head_frame
from ..detection.weights import Calibration, Weights
from ..geometry.mesh import area_normals, lengths
from ..geometry.similarity import Similarity
from ..model.landmarks import INNER
from ..scan.sampling import Sampler
from ..simulation.canvas import Canvas
from ..simulation.figures import figure
from ..simulation.non_faces import NON_FACES, non_face
from ..simulation.scenes import Part, cloth, sample
from ..simulation.shapes import Rng, any_turn, join, turn
from ..simulation.simulator import HARDSHIPS, Recipe, Simulator
from ..simulation.subjects import Cast
from .detector_examples import Examples

HELD_OUT = 10**7  # the first seed that training never reaches
_RIGHT_WITHIN = 15.0  # mm, on average over the inner points


class SceneSurface:
    """A simulated scene, turned by `rotation`, as the detector takes a scan."""

    is_cloud = False

    def __init__(
        self, parts: list[Part], canvas: Canvas | None, rotation: Floats, coloured: bool
    ) -> None:
        self._parts, self._canvas, self._coloured = parts, canvas, coloured
        self.to_scan = Similarity(rotation)
        whole = join(part.mesh for part in parts)
        self.area = float(lengths(area_normals(whole.points, whole.triangles)).sum() / 2)

    def splats(self, count: int) -> tuple[Floats, Floats | None]:
        return self.splats_within(np.zeros(3), np.inf, float(np.sqrt(self.area / count)))

    def splats_within(
        self, centre: Floats, radius: float, spacing: float
    ) -> tuple[Floats, Floats | None]:
        middle = self.to_scan.apply(centre)

        def density(points: Floats) -> Floats:
            return (lengths(points - middle) < radius + 25) / spacing**2

        splats = sample(self._parts, self._canvas, density, np.random.default_rng(0))
        splats = splats.only(lengths(splats.points - middle) < radius)
        points = splats.points @ self.to_scan.rotation.astype(np.float32)
        return points, splats.values[:, :3] if self._coloured else None


def trials(cast: Cast, count: int) -> Iterator[tuple[Surface, Floats | None]]:
    """Scanned people, painted subjects and non-faces in turn, with any true points (68, 3)."""
    simulator = Simulator(cast.model)
    for seed in range(HELD_OUT, HELD_OUT + count):
        rng = np.random.default_rng(seed)
        coloured = rng.random() < 0.7
        if seed % 3 == 0:
            hardship = str(rng.choice(HARDSHIPS)) if rng.random() < 0.25 else None
            scan = simulator.scan(seed, Recipe(hardship=hardship, oddness=2, varied_eyes=True))
            yield Sampler(scan.scan), scan.to_scan.apply(scan.landmarks)
        elif seed % 3 == 1:
            subject = cast.subject(rng, str(rng.choice(["modelled", "caricature", "toon"])))
            surface = SceneSurface(subject.parts, subject.canvas, _nearly_square(rng), coloured)
            yield surface, subject.painted if coloured else subject.points
        elif rng.random() < 0.7:
            yield Sampler(non_face(str(rng.choice(list(NON_FACES))), seed)), None
        else:
            headless = figure(np.zeros(3), 1, cloth(rng), rng)
            yield SceneSurface(headless, None, _nearly_square(rng), coloured), None


def _nearly_square(rng: Rng) -> Floats:
    """The principal axes of a symmetric figure are its own, but for some pitch."""
    return turn(pitch=rng.normal(0, 15)) if rng.random() < 0.7 else any_turn(rng)


def calibrate(weights: Weights, examples: Examples, count: int) -> Calibration:
    """From `count` whole searches, and as many scenes' pictures."""
    raw = Detector(replace(weights, calibration=Calibration()))
    evidence, right, sigmas, misses = [], [], [], []
    for surface, truth in trials(examples.cast, count):
        for candidate in candidates(raw.weights, surface):
            evidence.append(candidate.evidence)
            right.append(False)
            if truth is None:
                continue
            to_scan = surface.to_scan @ candidate.frame
            wanted = to_scan.inverse().apply(truth)
            mean = weights.mean_points
            laid = head_frame(mean, wanted, np.eye(3)).apply(mean)
            right[-1] = bool(lengths(laid - mean)[INNER].mean() < _RIGHT_WITHIN)
            if right[-1] and candidate.odds > 0:
                found = raw.detect(surface, to_scan)
                sigmas.append(found.sigma[INNER])
                misses.append(lengths(found.points - wanted)[INNER])
    return Calibration(
        face=logistic_fit(np.array(evidence), np.array(right, float)),
        sigma=power_fit(np.concatenate(sigmas), np.concatenate(misses)),
        **_picture_maps(weights, examples, count),
    )


def _picture_maps(weights: Weights, examples: Examples, count: int) -> dict[str, tuple[float, ...]]:
    pairs: dict[str, list[Floats]] = {"presence": [], "stylised": [], "visible": []}
    for seed in range(HELD_OUT, HELD_OUT + count):
        for network, example in examples.of_scene(seed):
            if network != "front":
                continue
            image = example["image"].astype(np.float32) / 127
            image[..., COLOUR] *= (coloured := seed % 2)
            reading = weights.front.read(image)
            pairs["presence"].append(np.c_[reading.whole[1], example["presence"][coloured]])
            if example["stylised"] >= 0:
                pairs["stylised"].append(np.c_[reading.whole[2], example["stylised"]])
                pairs["visible"].append(np.c_[reading.visible, example["visible"]])
    tables = {name: np.vstack(rows) for name, rows in pairs.items()}
    return {name: logistic_fit(table[:, :1], table[:, 1]) for name, table in tables.items()}


def logistic_fit(odds: Floats, labels: Floats) -> tuple[float, ...]:
    """Slopes for raw log-odds (n, k), then an offset (Platt scaling).

    A weak pull towards their plain mean keeps the fit finite where the classes do not overlap.
    """
    terms = np.column_stack([odds, np.ones(len(odds))])
    plain = np.append(np.full(odds.shape[1], 1 / odds.shape[1]), 0)

    def cost(mix: Floats) -> tuple[float, Floats]:
        scores = terms @ mix
        value = (np.logaddexp(0, scores) - labels * scores).sum() + ((mix - plain) ** 2).sum()
        return float(value), terms.T @ (expit(scores) - labels) + 2 * (mix - plain)

    return tuple(map(float, optimize.minimize(cost, plain, jac=True).x))


def power_fit(sigmas: Floats, misses: Floats) -> tuple[float, float]:
    """The factor and exponent that take raw `sigmas` to the root mean square of their `misses`."""
    groups = np.array_split(np.argsort(sigmas), 10)
    stated, met = (np.log([np.mean(x[rows] ** 2) for rows in groups]) / 2 for x in (sigmas, misses))
    exponent, offset = np.polyfit(stated, met, 1)
    return float(np.exp(offset)), float(exponent)
