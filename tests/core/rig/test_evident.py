from dataclasses import replace

import numpy as np
import pytest
from harness.registrations import exact_head
from harness.rigging import expression, face_error

from headfit.core.rig.evident import evident_expression
from headfit.core.rig.expressions import neutral_vertices
from headfit.core.rig.shaping import scanned_expression


@pytest.mark.parametrize(
    "build",
    [
        {"jawForward": 1.0, "mouthLowerDownLeft": 0.25},
        {"jawLeft": 0.9, "mouthLeft": 0.8},
        {"eyeBlinkLeft": 0.35, "eyeBlinkRight": 0.3, "mouthPucker": 0.25},
        {"browInnerUp": 0.7, "browOuterUpLeft": 0.7, "browOuterUpRight": 0.7},
        {"mouthSmileRight": 0.25},
    ],
)
def test_a_neutral_face_is_left_alone(model, build):
    head = exact_head(model, expression=expression(model, **build))
    assert (neutral_vertices(model, head) == head.vertices).all()


def test_a_smile_goes_with_its_squint_and_the_jutting_jaw_stays(model):
    smile = expression(model, mouthSmileLeft=0.6, mouthSmileRight=0.5, cheekSquintLeft=0.3)
    jaw = expression(model, jawForward=0.8)
    head = exact_head(model, expression=smile + jaw)
    np.testing.assert_allclose(evident_expression(model, head), smile)
    assert face_error(model, neutral_vertices(model, head), model.shape(head.identity, jaw)) < 0.1
    key = scanned_expression(model, head, head, from_neutral=True)
    assert face_error(model, neutral_vertices(model, head) + key, head.vertices) < 0.1


def test_a_wink_is_no_reason_to_touch_the_mouth(model):
    wink = expression(model, eyeBlinkLeft=0.9)
    head = exact_head(
        model, expression=wink + expression(model, mouthPucker=0.2, eyeBlinkRight=0.2)
    )
    np.testing.assert_allclose(evident_expression(model, head), wink)


def test_expressions_without_names_go_by_the_lips(model):
    signed = replace(model, signed_expressions=True)
    gape, jaw = expression(model, jawOpen=0.5), expression(model, jawForward=0.8)
    np.testing.assert_allclose(evident_expression(signed, exact_head(model, expression=gape)), gape)
    assert not evident_expression(signed, exact_head(model, expression=jaw)).any()
