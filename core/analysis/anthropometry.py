"""Farkas's distances and angles, taken on the head as it was scanned."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from ..geometry.mesh import lengths, unit_vectors
from ..landmarks.reading import read_landmarks
from ..model.landmarks import Landmarks, LandmarkSet
from ..model.morphable import MorphableModel
from ..registration import Registration
from ..units import MILLIMETRES_PER, likely_unit
from .heads import check_model


def _across(point: str) -> tuple[str, str]:
    return f"{point}_right", f"{point}_left"


LENGTHS = {
    "outer_eye_width": _across("ex"),
    "inner_eye_width": _across("en"),
    "eye_width_right": ("ex_right", "en_right"),
    "eye_width_left": ("ex_left", "en_left"),
    "eye_height_right": ("ps_right", "pi_right"),
    "eye_height_left": ("ps_left", "pi_left"),
    "nose_width": _across("al"),
    "subnasal_width": _across("sbal"),
    "nose_height": ("n", "sn"),
    "nose_bridge_length": ("n", "prn"),
    "nose_protrusion": ("sn", "prn"),
    "mouth_width": _across("ch"),
    "philtrum_width": _across("cph"),
    "philtrum_length": ("sn", "ls"),
    "upper_lip_height": ("sn", "sto"),
    "upper_vermilion": ("ls", "sto"),
    "lower_vermilion": ("sto", "li"),
    "face_height": ("n", "gn"),
    "upper_face_height": ("n", "sto"),
    "lower_face_height": ("sn", "gn"),
    "face_width": _across("zy"),
    "jaw_width": _across("go"),
    "cranial_base_width": _across("t"),
}
ANGLES = {  # at the middle point
    "nasofrontal_angle": ("g", "n", "prn"),
    "nasal_tip_angle": ("n", "prn", "sn"),
    "nasolabial_angle": ("prn", "sn", "ls"),
    "labiomental_angle": ("li", "sl", "pg"),
    "facial_convexity": ("g", "sn", "pg"),
    "total_convexity": ("g", "prn", "pg"),
}
REFERENCE = "outer_eye_width"
_POINTS = tuple(sorted({point for points in (LENGTHS | ANGLES).values() for point in points}))


@dataclass(frozen=True)
class Measurement:
    """One figure. A "ratio" is a length over the outer eye width.

    estimated: it rests on a point where the scan has no surface.
    """

    name: str
    value: float
    unit: Literal["mm", "ratio", "deg"]
    estimated: bool

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def text(self) -> str:
        """The value with its unit, and a star if it is estimated."""
        pattern = {"mm": "{:.1f} mm", "ratio": "{:.3f}", "deg": "{:.1f} deg"}[self.unit]
        return pattern.format(self.value) + " *" * self.estimated


@dataclass(frozen=True)
class Measurements:
    """A head's figures, in millimetres only if its `unit` is stated. `note` says what is amiss."""

    values: tuple[Measurement, ...]
    verdict: str
    unit: str | None
    note: str

    def get(self, name: str, unit: str) -> Measurement | None:
        return next((one for one in self.values if (one.name, one.unit) == (name, unit)), None)

    @property
    def preferred(self) -> list[Measurement]:
        """Each figure once: lengths in millimetres if the unit is known."""
        return [one for one in self.values if one.unit != "ratio" or self.unit is None]


def named_points(head: Registration, model: MorphableModel, names: tuple[str, ...]) -> Landmarks:
    """Points from any of the model's sets."""
    return read_landmarks(model, head, _set_of(model, names))


@lru_cache(maxsize=8)
def _set_of(model: MorphableModel, names: tuple[str, ...]) -> LandmarkSet:
    return LandmarkSet(names, model.spots(names))


def measure_head(name: str, head: Registration, model: MorphableModel) -> Measurements:
    """Lengths come from the scan's coordinates and stated unit, never from the fit's scale."""
    check_model(name, head, model)
    found = named_points(head, model, _POINTS)
    at = dict(zip(_POINTS, found.points, strict=True))
    doubtful = {point for point, guess in zip(_POINTS, found.estimated, strict=True) if guess}
    spans = {key: float(lengths(at[a] - at[b])) for key, (a, b) in LENGTHS.items()}
    guessed = {key: not doubtful.isdisjoint(ends) for key, ends in (LENGTHS | ANGLES).items()}
    unit, values = head.settings.unit, []
    for key, span in spans.items():
        if unit is not None:
            values.append(Measurement(key, span * MILLIMETRES_PER[unit], "mm", guessed[key]))
        if key != REFERENCE:
            ratio = span / spans[REFERENCE]
            values.append(Measurement(key, ratio, "ratio", guessed[key] or guessed[REFERENCE]))
    for key, (first, corner, last) in ANGLES.items():
        cosine = unit_vectors(at[first] - at[corner]) @ unit_vectors(at[last] - at[corner])
        degrees = float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))
        values.append(Measurement(key, degrees, "deg", guessed[key]))
    verdict = "accepted" if head.accepted else head.verdict
    return Measurements(tuple(values), verdict, unit, _unit_note(head))


def _unit_note(head: Registration) -> str:
    stated, likely = head.settings.unit, likely_unit(head.to_scan.scale)
    hint = f" It looks like {likely}." if likely else ""
    if stated is None:
        return f"The unit is not stated, so lengths are ratios to the outer eye width.{hint}"
    return "" if stated == likely else f"In {stated} this head is far from life size.{hint}"
