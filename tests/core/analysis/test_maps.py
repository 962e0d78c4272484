from dataclasses import replace

import numpy as np
import pytest
from harness.registrations import exact_head, person, pose, with_unfollowed

from headfit.core.analysis import maps
from headfit.core.analysis.colours import NOT_FOLLOWED, NOT_SCANNED, map_colours
from headfit.core.errors import HeadfitError
from headfit.core.geometry.mesh import lengths, vertex_normals
from headfit.core.scan import Scan
from headfit.library.models import load_model

MODEL = load_model()
FACE, NORMALS = MODEL.regions["face"], vertex_normals(MODEL.mean, MODEL.triangles)
LEFT, RIGHT = (
    np.where(FACE, lengths((MODEL.mean - [x, -35, 0]) * [1, 1, 0]), np.inf).argmin()
    for x in (42, -42)
)
FROM_LEFT = lengths(MODEL.mean - MODEL.mean[LEFT])
SWELLING = 2 * np.exp(-((FROM_LEFT / 9) ** 2))[:, None] * NORMALS  # 2 mm on the left cheek


def test_a_swelling_is_positive_whatever_the_poses():
    swollen = exact_head(MODEL, deformation=SWELLING, to_scan=pose(0))
    plain = exact_head(MODEL, vertices=pose(1, 1.2).apply(MODEL.mean))
    found = maps.head_to_head(swollen, plain, MODEL)
    assert found.values[[LEFT, RIGHT]] == pytest.approx([2, 0], abs=0.1)
    assert maps.head_to_head(plain, swollen, MODEL).values[LEFT] == pytest.approx(-2.4, abs=0.15)
    assert np.isnan(found.values[MODEL.regions["tongue"]]).all()
    assert not found.real_size


def test_a_moved_jaw_leaves_the_forehead_white():
    gape = 0.4 * (np.array(MODEL.expression_names) == "jawOpen")
    found = maps.head_to_head(exact_head(MODEL, expression=gape), exact_head(MODEL), MODEL)
    assert np.abs(found.values[FACE & (MODEL.mean[:, 1] > 20)]).max() < 0.3


def test_growth_shows_only_when_both_units_are_known():
    grown = exact_head(MODEL, unit="cm", to_scan=pose(0, 0.11))
    assert maps.head_to_head(grown, exact_head(MODEL, unit="mm"), MODEL).values[LEFT] > 1
    assert maps.head_to_head(grown, exact_head(MODEL), MODEL).mean < 1e-3


def test_asymmetry_is_opposite_on_the_two_sides():
    assert maps.asymmetry(exact_head(MODEL), MODEL).mean < 0.05
    head = exact_head(MODEL, deformation=SWELLING, unit="m", to_scan=pose(3, 0.0005))
    found = maps.asymmetry(head, MODEL, region="face")
    assert found.values[[LEFT, RIGHT]] == pytest.approx([1, -1], abs=0.1)
    assert np.isnan(found.values[~FACE]).all()


def test_a_hole_on_one_side_blanks_both():
    found = maps.asymmetry(exact_head(MODEL, measured=FROM_LEFT > 10), MODEL)
    assert np.isnan(found.values[[LEFT, RIGHT]]).all()


def test_half_a_face_has_no_asymmetry_to_show():
    with pytest.raises(HeadfitError, match="in common"):
        maps.asymmetry(exact_head(MODEL, measured=MODEL.mean[:, 0] > 5), MODEL)


@pytest.mark.parametrize("bare_points", [False, True])
def test_a_head_lies_under_a_swelling_of_its_scan_and_a_hole_is_blank(bare_points):
    head = exact_head(MODEL, to_scan=pose(4, 0.01))
    kept = lengths(MODEL.mean - MODEL.mean[RIGHT]) > 12
    points = head.to_scan.apply(MODEL.mean + SWELLING)
    flipped = MODEL.triangles[kept[MODEL.triangles].all(axis=1), ::-1]
    found = maps.head_to_scan(
        head, Scan(points[kept]) if bare_points else Scan(points, flipped), MODEL
    )
    assert found.values[LEFT] == pytest.approx(-2, abs=0.25)
    assert np.isnan(found.values[RIGHT])
    assert np.nanmedian(np.abs(found.values)) < 0.1


def test_the_wrong_scan_is_refused():
    head = replace(exact_head(MODEL), to_scan=pose(0))
    with pytest.raises(HeadfitError, match="registered to"):
        maps.head_to_scan(head, Scan(MODEL.mean + 5000, MODEL.triangles), MODEL)


def test_a_scan_in_the_right_place_that_the_head_does_not_lie_on_is_refused():
    for points in MODEL.mean + np.array([0, 0, 4]), MODEL.shape(person(MODEL, 0)):
        with pytest.raises(HeadfitError, match="of the face lies on this scan"):
            maps.head_to_scan(exact_head(MODEL), Scan(points, MODEL.triangles), MODEL)


def test_a_swelling_that_was_not_followed_keeps_its_height_and_is_marked():
    head = with_unfollowed(exact_head(MODEL), FROM_LEFT < 12)
    found = maps.head_to_scan(head, Scan(MODEL.mean + 2 * SWELLING, MODEL.triangles), MODEL)
    assert found.values[LEFT] < -3
    assert found.coverage[[LEFT, RIGHT]].tolist() == [1, 2]
    assert tuple(found.colours(1)[LEFT]) == NOT_FOLLOWED
    assert found.colours(5)[LEFT].argmax() == 2


def test_the_legend_is_round_and_runs_from_blue_to_red():
    every = np.ones(99, bool)
    assert maps.DistanceMap(np.linspace(-1.5, 1.5, 99), every, True, ~every).limit == 2
    blue, white, red, blank = map_colours(np.array([-9, 0, 2, np.nan]), 2)
    assert (blue.argmax(), red.argmax(), np.ptp(white), tuple(blank)) == (2, 0, 0, NOT_SCANNED)
