"""Settling a finished result round pins that change, quickly enough to follow a drag."""

from contextlib import suppress
from dataclasses import replace

from .errors import NoFaceError
from .fitting.poisson import QUICK_ROUNDS, ROUNDS, Round
from .pipeline import Fit, Registrar
from .registration import Pins, Registration
from .scan import Scan


class Refitter:
    """Prepares the scan once. Every refit starts from `previous`, so a drag leaves no trace."""

    def __init__(self, registrar: Registrar, scan: Scan, previous: Registration) -> None:
        self._registrar, self._scan, self._notes = registrar, scan, previous.notes
        self._before = registrar.resume(scan, previous)

    def preview(self, pins: Pins) -> Registration:
        return self._registration(pins, QUICK_ROUNDS)

    def finish(self, pins: Pins) -> Registration:
        return self._registration(pins, ROUNDS)

    def _registration(self, pins: Pins, rounds: tuple[Round, ...]) -> Registration:
        fit = self._fit(pins)
        head = self._registrar.deform(fit, rounds)
        return replace(self._registrar.judge(fit, head), notes=self._notes)

    def _fit(self, pins: Pins) -> Fit:
        """What another mode or a released pin did to the head is not undone by settling it."""
        registrar, before = self._registrar, self._before
        face, detections = before.face, before.detections
        if registrar.mode_for(pins) != before.mode:
            with suppress(NoFaceError):  # only the released pins knew where the face is
                found = registrar.find(self._scan, pins)
                face = replace(found, doubts=tuple(dict.fromkeys(face.doubts + found.doubts)))
                detections = registrar.detect(face)
        elif pins.keys() >= before.pins.keys():
            settled = registrar.fit(face, detections, before.settings, pins, before.state)
            return replace(settled, method=before.method)
        return registrar.fit(face, detections, before.settings, pins)
