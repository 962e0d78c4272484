"""From a scan to a registered head: find the face, fit the model, deform, judge."""

from dataclasses import replace
from types import MappingProxyType

import numpy as np

from .arrays import Floats
from .errors import HeadfitError, NoFaceError
from .finding.finder import FinderNetwork
from .finding.locate import NO_FACE, locate_face, pose_from_pins
from .fitting.anchors import Anchors
from .fitting.cover import Cover
from .fitting.fitter import Fitter
from .fitting.poisson import ROUNDS, Deformer
from .fitting.reading import read_off, with_pins
from .fitting.solver import State
from .fitting.space import ShapeSpace
from .fitting.verdict import Judge, verdict
from .geometry.similarity import Similarity
from .geometry.surface_points import SurfacePoints
from .landmarks.localiser import Localiser, localise
from .landmarks.names import MULTI_PIE
from .landmarks.points import Landmarks, LandmarkSet
from .landmarks.training import LandmarkModels
from .model.morphable import MorphableModel
from .registration import Pins, Registration
from .sampling import Sampler
from .scan import Scan
from .settings import Settings
from .target import Target, prepare_target

DEFAULTS = Settings()
NO_PINS: Pins = MappingProxyType({})
_NO_LANDMARKS = Landmarks((), np.empty((0, 3)), np.empty(0), np.empty(0, bool))
_PINS_FOR_A_POSE = 3


class Registrar:
    """Registers scans with one model. Making it is the costly part, so keep it."""

    def __init__(
        self, model: MorphableModel, finder: FinderNetwork, landmark_models: LandmarkModels
    ) -> None:
        self.model = model
        self._finder = finder
        self._space = ShapeSpace(model)
        self._landmark_models = landmark_models
        self._sighted = self._space.at_spots(self._space.anatomy.landmarks)
        self._cover = Cover(self._space)
        self._fitter = Fitter(self._space, self._cover)
        self._deformer = Deformer(self._space)
        self._judge = Judge(self._space)

    def register(
        self, scan: Scan, settings: Settings = DEFAULTS, pins: Pins = NO_PINS
    ) -> Registration:
        """The whole chain. Raises NoFaceError where there is no face."""
        target = self.locate(scan, pins)
        return self._finish(target, self._fit(target, settings, pins), settings, pins, deform=True)

    def locate(self, scan: Scan, pins: Pins = NO_PINS) -> Target:
        """Find the face. Three or more `pins` stand in for the search."""
        sampler = Sampler(scan)
        if len(pins) >= _PINS_FOR_A_POSE:
            spots, points = self._pins(pins, Similarity())
            return prepare_target(sampler, pose_from_pins(spots.on(self.model.mean), points))
        to_scan, other_faces = locate_face(sampler, self._finder, self._fitter)
        return prepare_target(sampler, to_scan, other_faces=other_faces)

    def resume(self, scan: Scan, previous: Registration) -> Target:
        """Prepare the scan again, where an earlier result found its face."""
        return prepare_target(Sampler(scan), previous.to_scan)

    def fit(
        self, target: Target, settings: Settings = DEFAULTS, pins: Pins = NO_PINS
    ) -> Registration:
        """The model fit alone, with its smooth modes as the only deformation."""
        return self._finish(target, self._fit(target, settings, pins), settings, pins, deform=False)

    def refine(
        self, target: Target, registration: Registration, settings: Settings | None = None
    ) -> Registration:
        """Draw the fitted head onto the scan, in place of any earlier refinement."""
        state = self._state(target, registration)
        return self._finish(
            target, state, settings or registration.settings, registration.pins, deform=True
        )

    def refit(self, target: Target, previous: Registration, pins: Pins) -> Registration:
        """Settle an earlier result round changed pins."""
        settings = previous.settings
        state = self._fitter.refit(
            target,
            self._state(target, previous),
            self._anchors(target, pins),
            neutral=settings.expression == "neutral",
        )
        return self._finish(target, state, settings, pins, deform=True, quick=True)

    def landmarks(
        self, target: Target, registration: Registration, group: LandmarkSet | Localiser
    ) -> Landmarks:
        """Any set's points on a registered head, or a trained localiser's on its scan."""
        if isinstance(group, LandmarkSet) and registration.settings.landmark_method == "paper":
            trained = self._landmark_models.localisers.values()
            group = next((one for one in trained if one.names == group.names), group)
        if isinstance(group, Localiser):
            found = localise(group, target)
        else:
            found = read_off(group, registration, target)
        return with_pins(found, registration.pins)

    def _pins(self, pins: Pins, to_scan: Similarity) -> tuple[SurfacePoints, Floats]:
        """The pins' spots on the model, and their positions in the frame `to_scan` starts from."""
        points = np.array(list(pins.values()), float).reshape(len(pins), 3)
        if not np.isfinite(points).all():
            raise HeadfitError("A given landmark has no finite position. Leave it out.")
        return self.model.spots(tuple(pins)), to_scan.inverse().apply(points)

    def _anchors(self, target: Target, pins: Pins) -> list[Anchors]:
        sightings = self._landmark_models.regressor.locate(target)
        sighted = Anchors(self._sighted, sightings.points, sightings.weights)
        if not pins:
            return [sighted]
        spots, points = self._pins(pins, target.to_scan)
        return [sighted, Anchors(self._space.at_spots(spots), points)]

    def _fit(self, target: Target, settings: Settings, pins: Pins) -> State:
        return self._fitter.fit(
            target, self._anchors(target, pins), neutral=settings.expression == "neutral"
        )

    def _state(self, target: Target, registration: Registration) -> State:
        if registration.model_hash != self.model.content_hash:
            raise HeadfitError(
                f"This head was fitted with another model ({registration.model_name!r}). "
                "Install that model, or register the scan again."
            )
        smooth = self._space.smooth_part(registration.deformation)
        coefficients = np.r_[registration.identity, smooth, registration.expression].astype(float)
        return State(target.to_scan.inverse() @ registration.to_scan, coefficients)

    def _finish(
        self,
        target: Target,
        state: State,
        settings: Settings,
        pins: Pins,
        *,
        deform: bool,
        quick: bool = False,
    ) -> Registration:
        space, to_scan = self._space, target.to_scan @ state.pose
        head = fitted = space.vertices(state.coefficients)
        if deform:
            head = self._deformer.deform(
                fitted,
                target.moved(state.pose.inverse()),
                self._pins(pins, to_scan),
                detail=settings.detail,
                bare=self._cover.bare(target, state, fitted),
                follow_hair=settings.follow_hair,
                rounds=ROUNDS[-1:] if quick else None,
            )
        self.evidence = evidence = self._judge.weigh(
            target, state.pose, state.coefficients, fitted, head
        )
        level, message = verdict(evidence, guided=bool(pins), other_faces=target.other_faces)
        if level == "failed":
            raise NoFaceError(NO_FACE)
        identity, expression = (
            state.coefficients[space.identity],
            state.coefficients[space.expression],
        )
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
            pins=dict(pins),
            settings=settings,
            verdict=level,
            message=message,
            surface_error=evidence.surface_error,
        )
        multi_pie = self.model.landmark_sets[MULTI_PIE]
        return replace(registration, landmarks=self.landmarks(target, registration, multi_pie))
