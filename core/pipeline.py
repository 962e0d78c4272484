"""From a scan to a registered head: find, detect, fit, deform, judge."""

from dataclasses import dataclass, replace
from types import MappingProxyType

import numpy as np

from .arrays import Floats
from .detection.finder import FinderNetwork
from .detection.localiser import Localiser, localise
from .detection.regression import Detections, LandmarkModels
from .errors import HeadfitError
from .fitting.anchors import Anchors
from .fitting.icp import NonRigidICP
from .fitting.occlusion import Occlusion
from .fitting.poisson import ROUNDS, PoissonDeformer, Round
from .fitting.search import Face, face_at, face_from_pins, fix_a_pose, search
from .fitting.solver import State
from .fitting.space import ShapeSpace
from .geometry.similarity import Similarity, misfit
from .geometry.surface_points import SurfacePoints
from .landmarks.reading import as_landmarks, read_landmarks
from .model.landmarks import MULTI_PIE, Landmarks, LandmarkSet
from .model.morphable import MorphableModel
from .registration import METHOD, Mode, Pins, Registration
from .scan import Scan
from .scan.sampling import Sampler
from .settings import Settings
from .verdict import Judge

DEFAULTS = Settings()
NO_PINS: Pins = MappingProxyType({})
_NO_LANDMARKS = Landmarks((), np.empty((0, 3)), np.empty(0), np.empty(0, bool))
_NOT_HUMAN = 9.0  # mm between the pins and the mean face


@dataclass(frozen=True, eq=False)
class Fit:
    """The model fitted to a face, and all that the fit rests on.

    vertices: (v, 3) the head of `state`, before any free deformation.
    """

    face: Face
    detections: Detections
    settings: Settings
    pins: Pins
    mode: Mode
    state: State
    vertices: Floats
    method: int = METHOD


class Registrar:
    """Registers scans with one model. Making it is the costly part, so keep it."""

    def __init__(
        self, model: MorphableModel, finder: FinderNetwork, landmark_models: LandmarkModels
    ) -> None:
        self.model = model
        self._finder, self._landmark_models = finder, landmark_models
        self._space = ShapeSpace(model)
        self._multi_pie = self._space.at_spots(self._space.anatomy.landmarks)
        self._occlusion = Occlusion(self._space)
        self._icp = NonRigidICP(self._space, self._occlusion)
        self._deformer = PoissonDeformer(self._space)
        self._judge = Judge(self._space)

    def register(
        self,
        scan: Scan,
        settings: Settings = DEFAULTS,
        pins: Pins = NO_PINS,
        rounds: tuple[Round, ...] = ROUNDS,
    ) -> Registration:
        """The whole chain, or the model fit alone if there are no `rounds` of deformation.

        Raises NoFaceError where there is no face.
        """
        scan = _as_chosen(scan, settings)
        face = self.find(scan, pins)
        detections = self.detect(face)
        fit = self.fit(face, detections, settings, pins)
        head = self.deform(fit, rounds)
        return replace(self.judge(fit, head), notes=scan.notes)

    def find(self, scan: Scan, pins: Pins = NO_PINS) -> Face:
        """Three or more `pins`, spread over the face, stand in for the search."""
        sampler = Sampler(scan)
        spots, points = self._pinned(pins, Similarity())
        if fix_a_pose(spots.on(self.model.mean), points):
            return face_from_pins(sampler, self._space.at_spots(spots), points, self._icp)
        return search(sampler, self._finder, self._icp)

    def detect(self, face: Face) -> Detections:
        return self._landmark_models.regressor.locate(face.target)

    def fit(
        self,
        face: Face,
        detections: Detections,
        settings: Settings = DEFAULTS,
        pins: Pins = NO_PINS,
        start: State | None = None,
    ) -> Fit:
        """Non-rigid ICP. From the `start` of a finished human fit, it only settles."""
        mode, pinned = self.mode_for(pins), self._anchors(pins, face.target.to_scan)
        anchors = [Anchors(self._multi_pie, detections.points, detections.weights), *pinned]
        neutral = settings.expression == "neutral"
        if mode == "stylised":
            guessed = pinned[0].carried_to(self._multi_pie)
            state = self._icp.fit_stylised(face.target, [guessed, *pinned])
        elif start is None:
            state = self._icp.fit(face.target, anchors, neutral=neutral)
        else:
            state = self._icp.refit(face.target, start, anchors, neutral=neutral)
        vertices = self._space.vertices(state.coefficients)
        return Fit(face, detections, settings, dict(pins), mode, state, vertices)

    def deform(self, fit: Fit, rounds: tuple[Round, ...] = ROUNDS) -> Floats:
        """The fitted head (v, 3), drawn onto the scan by the Poisson deformation."""
        if not rounds:
            return fit.vertices
        target, pose = fit.face.target, fit.state.pose
        return self._deformer.deform(
            fit.vertices,
            target.moved(pose.inverse()),
            self._occlusion.skin_mask(target, fit.state),
            self._pinned(fit.pins, target.to_scan @ pose),
            rounds,
            detail=fit.settings.detail,
            follow_hair=fit.settings.follow_hair or fit.mode == "stylised",
        )

    def judge(self, fit: Fit, head: Floats) -> Registration:
        """The result for the finished `head` (v, 3). Raises NoFaceError if it is no face at all."""
        space, state = self._space, fit.state
        evidence = self._judge.weigh(fit.face, state, fit.detections, fit.vertices, head)
        if not fit.pins:
            evidence.check_is_a_face()
        identity = state.coefficients[space.identity]
        expression = state.coefficients[space.expression]
        registration = Registration(
            model_name=self.model.name,
            model_hash=self.model.content_hash,
            identity=identity,
            expression=expression,
            vertices=head,
            deformation=head - self.model.shape(identity, expression),
            to_scan=fit.face.target.to_scan @ state.pose,
            measured=evidence.measured,
            landmarks=_NO_LANDMARKS,
            pins=fit.pins,
            settings=fit.settings,
            surface_error=evidence.surface_error,
            mode=fit.mode,
            method=fit.method,
            doubts=fit.face.doubts + evidence.doubts(fit.mode),
        )
        return replace(registration, landmarks=self._own_landmarks(fit, registration))

    def mode_for(self, pins: Pins) -> Mode:
        """A face is stylised if the pins are far from human proportions."""
        spots, points = self._pinned(pins, Similarity())
        if len(points) < 4 or not np.ptp(points, axis=0).any():
            return "human"
        return "stylised" if misfit(spots.on(self.model.mean), points) > _NOT_HUMAN else "human"

    def resume(self, scan: Scan, previous: Registration) -> Fit:
        """The fit behind an earlier result of this scan, with the doubts about the scan."""
        if previous.model_hash != self.model.content_hash:
            raise HeadfitError(
                f"This head was fitted with another model ({previous.model_name!r}). "
                "Install that model, or register the scan again."
            )
        lasting = tuple(doubt for doubt in previous.doubts if doubt.outlasts_refit)
        scan = _as_chosen(scan, previous.settings)
        face = replace(face_at(Sampler(scan), previous.to_scan), doubts=lasting)
        smooth = self._space.smooth_part(previous.deformation)
        coefficients = np.r_[previous.identity, smooth, previous.expression].astype(float)
        return Fit(
            face,
            self.detect(face),
            previous.settings,
            previous.pins,
            previous.mode,
            State(Similarity(), coefficients),
            self._space.vertices(coefficients),
            previous.method,
        )

    def refine(
        self, scan: Scan, previous: Registration, settings: Settings | None = None
    ) -> Registration:
        """Draw an earlier fit onto the scan, in place of any earlier deformation."""
        fit = self.resume(scan, replace(previous, settings=settings or previous.settings))
        return replace(self.judge(fit, self.deform(fit)), notes=previous.notes)

    def landmarks(
        self, scan: Scan, registration: Registration, group: LandmarkSet | Localiser
    ) -> Landmarks:
        """Any set's points on a registered head, or a trained localiser's on its scan."""
        group = self._chosen_method(group, registration.settings)
        if isinstance(group, LandmarkSet):
            return read_landmarks(self.model, registration, group)
        scan = _as_chosen(scan, registration.settings)
        target = face_at(Sampler(scan), registration.to_scan).target
        return as_landmarks(self.model, registration, group.names, *localise(group, target))

    def _own_landmarks(self, fit: Fit, registration: Registration) -> Landmarks:
        group = self._chosen_method(self.model.landmark_sets[MULTI_PIE], fit.settings)
        if isinstance(group, Localiser):
            points, confidence = localise(group, fit.face.target)
        else:
            on_head = group.spots.on(registration.vertices)
            points = registration.to_scan.apply(on_head)
            confidence = fit.detections.confidence(fit.state.pose.apply(on_head))
        return as_landmarks(self.model, registration, group.names, points, confidence)

    def _chosen_method(
        self, group: LandmarkSet | Localiser, settings: Settings
    ) -> LandmarkSet | Localiser:
        if isinstance(group, LandmarkSet) and settings.landmark_method == "paper":
            trained = self._landmark_models.localisers.values()
            return next((one for one in trained if one.names == group.names), group)
        return group

    def _pinned(self, pins: Pins, to_scan: Similarity) -> tuple[SurfacePoints, Floats]:
        """The pins' spots on the model, and their positions in the frame `to_scan` starts from."""
        points = np.array(list(pins.values()), float).reshape(len(pins), 3)
        if not np.isfinite(points).all():
            raise HeadfitError("A given landmark has no finite position. Leave it out.")
        return self.model.spots(tuple(pins)), to_scan.inverse().apply(points)

    def _anchors(self, pins: Pins, to_scan: Similarity) -> list[Anchors]:
        spots, points = self._pinned(pins, to_scan)
        return [Anchors(self._space.at_spots(spots), points)] if pins else []


def _as_chosen(scan: Scan, settings: Settings) -> Scan:
    return replace(scan, colour=None, notes=()) if settings.ignore_colour else scan
