"""Settling a finished result round pins that change, quickly enough to follow a drag."""

from contextlib import suppress
from dataclasses import replace

from .errors import NoFaceError
from .fitter import Fit
from .fitting.poisson import QUICK_ROUNDS, ROUNDS, Round
from .pipeline import Registrar, as_chosen
from .registration import Pins, Registration
from .scan import Scan


class Refitter:
    """Prepares the scan once. Every refit starts from `previous`, so a drag leaves no trace."""

    def __init__(self, registrar: Registrar, scan: Scan, previous: Registration) -> None:
        self._registrar, self._notes = registrar, previous.notes
        self._scan = as_chosen(scan, previous.settings)
        self._before = registrar.resume(scan, previous)

    def preview(self, pins: Pins) -> Registration:
        return self._registration(pins, QUICK_ROUNDS)

    def finish(self, pins: Pins) -> Registration:
        return self._registration(pins, ROUNDS)

    def _registration(self, pins: Pins, rounds: tuple[Round, ...]) -> Registration:
        fit = self._fit(pins)
        return self._registrar.judge(fit, self._registrar.fitter.deform(fit, rounds), self._notes)

    def _fit(self, pins: Pins) -> Fit:
        """What another mode or a released pin did to the head is not undone by settling it."""
        registrar, fitter, before = self._registrar, self._registrar.fitter, self._before.problem
        problem = fitter.repinned(before, pins)
        if problem.mode == before.mode and pins.keys() >= before.pins.keys():
            return fitter.fit(problem, self._before)
        with suppress(NoFaceError):  # only the released pins knew where the face is
            found = registrar.find(self._scan, pins)
            if not found.doubts:  # or it might be another face than before
                face = replace(found, doubts=before.face.doubts)
                problem = fitter.problem(face, registrar.detect(face), before.settings, pins)
        return fitter.fit(problem)
