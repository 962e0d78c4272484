"""From a scan to a registered head: find the face, fit the model, deform, judge."""

from dataclasses import dataclass, replace
from functools import lru_cache
from types import MappingProxyType

import numpy as np

from .arrays import Floats
from .detection.finder import FinderNetwork
from .detection.localiser import Localiser, localise
from .errors import HeadfitError, NoFaceError
from .fitting.anchors import Anchors
from .fitting.icp import NonRigidICP
from .fitting.occlusion import Occlusion
from .fitting.poisson import QUICK_ROUNDS, ROUNDS, Deformer, Round
from .fitting.search import DOUBTS, fix_a_pose, locate_face, pose_from_pins
from .fitting.solver import State
from .fitting.space import ShapeSpace
from .geometry.similarity import Similarity
from .geometry.surface_points import SurfacePoints
from .landmarks.reading import read_off, with_pins
from .model.landmarks import MULTI_PIE, Landmarks, LandmarkSet
from .model.morphable import MorphableModel
from .registration import Pins, Registration
from .scan import Scan
from .scan.sampling import Sampler
from .scan.target import Target, prepare_target
from .settings import Settings
from .training.landmark_models import LandmarkModels
from .verdict import Judge, verdict

DEFAULTS = Settings()
NO_PINS: Pins = MappingProxyType({})
_NO_LANDMARKS = Landmarks((), np.empty((0, 3)), np.empty(0), np.empty(0, bool))
_NOT_HUMAN = 9.0  # mm between the pins and the mean face


@dataclass(frozen=True, eq=False)
class _Job:
    """One target, and all that is known about it before the fit. The sightings anchor first."""

    target: Target
    settings: Settings
    pins: Pins
    anchors: list[Anchors]
    stylised: bool

    @property
    def neutral(self) -> bool:
        return self.settings.expression == "neutral"


class Registrar:
    """Registers scans with one model. Making it is the costly part, so keep it."""

    def __init__(
        self, model: MorphableModel, finder: FinderNetwork, landmark_models: LandmarkModels
    ) -> None:
        self.model = model
        self._finder = finder
        self._space = ShapeSpace(model)
        self._localisers = landmark_models.localisers
        self._sight = lru_cache(maxsize=1)(landmark_models.regressor.locate)
        self._sighted = self._space.at_spots(self._space.anatomy.landmarks)
        self._cover = Occlusion(self._space)
        self._fitter = NonRigidICP(self._space, self._cover)
        self._deformer = Deformer(self._space)
        self._judge = Judge(self._space)

    def register(
        self, scan: Scan, settings: Settings = DEFAULTS, pins: Pins = NO_PINS
    ) -> Registration:
        """The whole chain. Raises NoFaceError where there is no face."""
        job = self._job(self.locate(scan, pins), settings, pins)
        return self._finish(job, self._fit(job), ROUNDS)

    def locate(self, scan: Scan, pins: Pins = NO_PINS) -> Target:
        """Find the face. Three or more `pins`, spread over it, stand in for the search."""
        sampler = Sampler(scan)
        spots, points = self._pins(pins, Similarity())
        if fix_a_pose(spots.on(self.model.mean), points):
            to_scan = pose_from_pins(sampler, self._space.at_spots(spots), points, self._fitter)
            return prepare_target(sampler, to_scan)
        return locate_face(sampler, self._finder, self._fitter)

    def resume(self, scan: Scan, previous: Registration) -> Target:
        """Prepare the scan again, where an earlier result found its face."""
        target = prepare_target(Sampler(scan), previous.to_scan)
        return replace(target, doubt=previous.message if previous.message in DOUBTS else "")

    def fit(
        self, target: Target, settings: Settings = DEFAULTS, pins: Pins = NO_PINS
    ) -> Registration:
        """The model fit alone, with its smooth modes as the only deformation."""
        job = self._job(target, settings, pins)
        return self._finish(job, self._fit(job), ())

    def refine(
        self, target: Target, registration: Registration, settings: Settings | None = None
    ) -> Registration:
        """Draw the fitted head onto the scan, in place of any earlier refinement."""
        job = self._job(target, settings or registration.settings, registration.pins)
        return self._finish(job, self._state(target, registration), ROUNDS)

    def refit(self, target: Target, previous: Registration, pins: Pins) -> Registration:
        """Settle an earlier result round changed pins."""
        job = self._job(target, previous.settings, pins)
        return self._finish(job, self._fit(job, previous), QUICK_ROUNDS)

    def landmarks(
        self, target: Target, registration: Registration, group: LandmarkSet | Localiser
    ) -> Landmarks:
        """Any set's points on a registered head, or a trained localiser's on its scan."""
        if isinstance(group, LandmarkSet) and registration.settings.landmark_method == "paper":
            trained = self._localisers.values()
            group = next((one for one in trained if one.names == group.names), group)
        if isinstance(group, Localiser):
            found = localise(group, target)
        else:
            sightings = self._sight(target)
            own = registration.to_scan.apply(
                self._space.anatomy.landmarks.on(registration.vertices)
            )
            found = read_off(group, registration, target, sightings, own)
        return with_pins(found, registration.pins)

    def _pins(self, pins: Pins, to_scan: Similarity) -> tuple[SurfacePoints, Floats]:
        """The pins' spots on the model, and their positions in the frame `to_scan` starts from."""
        points = np.array(list(pins.values()), float).reshape(len(pins), 3)
        if not np.isfinite(points).all():
            raise HeadfitError("A given landmark has no finite position. Leave it out.")
        return self.model.spots(tuple(pins)), to_scan.inverse().apply(points)

    def _job(self, target: Target, settings: Settings, pins: Pins) -> _Job:
        spots, points = self._pins(pins, target.to_scan)
        pinned = [Anchors(self._space.at_spots(spots), points)] if pins else []
        stylised = any(group.misfit() > _NOT_HUMAN for group in pinned)
        if stylised:
            sighted = pinned[0].carried_to(self._sighted)
            settings = replace(settings, expression="neutral", follow_hair=True)
        else:
            sightings = self._sight(target)
            sighted = Anchors(self._sighted, sightings.points, sightings.weights)
        return _Job(target, settings, dict(pins), [sighted, *pinned], stylised)

    def _fit(self, job: _Job, previous: Registration | None = None) -> State:
        fitter, target = self._fitter, job.target
        if job.stylised:
            return fitter.fit_stylised(target, job.anchors)
        if previous is None:
            return fitter.fit(target, job.anchors, neutral=job.neutral)
        return fitter.refit(target, self._state(target, previous), job.anchors, neutral=job.neutral)

    def _state(self, target: Target, registration: Registration) -> State:
        if registration.model_hash != self.model.content_hash:
            raise HeadfitError(
                f"This head was fitted with another model ({registration.model_name!r}). "
                "Install that model, or register the scan again."
            )
        smooth = self._space.smooth_part(registration.deformation)
        coefficients = np.r_[registration.identity, smooth, registration.expression].astype(float)
        return State(target.to_scan.inverse() @ registration.to_scan, coefficients)

    def _finish(self, job: _Job, state: State, rounds: tuple[Round, ...]) -> Registration:
        """Deform the fitted head in these rounds, if any, and judge it."""
        space, target, settings, pins = self._space, job.target, job.settings, job.pins
        to_scan = target.to_scan @ state.pose
        head = fitted = space.vertices(state.coefficients)
        if rounds:
            samples = target.moved(state.pose.inverse())
            bare = self._cover.bare(target, state)
            head = self._deformer.deform(
                fitted, samples, bare, self._pins(pins, to_scan), settings, rounds
            )
        evidence = self._judge.weigh(target, state, job.anchors[0], fitted, head)
        level, message = verdict(evidence, target, guided=bool(pins), stylised=job.stylised)
        if level == "failed":
            raise NoFaceError(message)
        identity = state.coefficients[space.identity]
        expression = state.coefficients[space.expression]
        deformation = head - self.model.shape(identity, expression)
        registration = Registration(
            model_name=self.model.name,
            model_hash=self.model.content_hash,
            identity=identity,
            expression=expression,
            vertices=head,
            deformation=deformation,
            to_scan=to_scan,
            measured=evidence.measured,
            landmarks=_NO_LANDMARKS,
            pins=pins,
            settings=settings,
            verdict=level,
            message=message,
            surface_error=evidence.surface_error,
        )
        multi_pie = self.model.landmark_sets[MULTI_PIE]
        return replace(registration, landmarks=self.landmarks(target, registration, multi_pie))
