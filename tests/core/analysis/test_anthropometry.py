from dataclasses import replace

import numpy as np
import pytest
from harness.registrations import exact_head, pose

from headfit.core.analysis.anthropometry import measure_head
from headfit.library.models import load_model

MODEL = load_model()


def measured(**fields):
    return measure_head("head", exact_head(MODEL, **fields), MODEL)


def test_a_length_and_an_angle_between_known_points():
    pins = {"n": [0, 3, 0], "prn": [0, 0, 4], "sn": [0, -4, 1]}
    found = measured(unit="cm", pins={name: np.array(at) for name, at in pins.items()})
    assert found.get("nose_bridge_length", "mm").value == pytest.approx(50)
    assert found.get("nasal_tip_angle", "deg").value == pytest.approx(90)


@pytest.mark.parametrize(
    ("unit", "per_mm"), [("mm", 1), ("cm", 0.1), ("m", 1e-3), ("in", 1 / 25.4)]
)
def test_a_small_head_measures_small_in_any_unit_and_pose(unit, per_mm):
    average, child = measured(unit="mm"), measured(unit=unit, to_scan=pose(2, 0.8 * per_mm))
    for full, small in zip(average.values, child.values, strict=True):
        assert small.value == pytest.approx(full.value * (0.8 if full.unit == "mm" else 1), 1e-4)
    assert 80 < average.get("outer_eye_width", "mm").value < 97
    assert child.note == ""


def test_no_millimetres_until_the_unit_is_stated():
    found = measured()
    assert {one.unit for one in found.values} == {"ratio", "deg"}
    assert "looks like mm" in found.note


def test_an_implausible_unit_is_pointed_out():
    assert "far from life size" in measured(unit="cm").note


def test_only_what_rests_on_a_hole_is_marked():
    head = exact_head(MODEL, unit="mm")
    corner = MODEL.spots(("ch_left",)).on(MODEL.mean)
    holed = replace(head, measured=np.linalg.norm(MODEL.mean - corner, axis=1) > 6)
    marked = [one for one in measure_head("head", holed, MODEL).preferred if one.estimated]
    assert [one.name for one in marked] == ["mouth_width"]
    assert marked[0].text.endswith("mm *")
