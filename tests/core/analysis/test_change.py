"""Known operations on a head, found again by the map."""

from dataclasses import replace

import numpy as np
import pytest
from harness.registrations import advanced_jaws, exact_head, person, pose, with_unfollowed

from headfit.core.analysis.colours import ALIGNED_ON, NOT_FOLLOWED, NOT_SCANNED
from headfit.core.analysis.maps import asymmetry, head_to_head
from headfit.core.analysis.zones import head_zones
from headfit.core.errors import HeadfitError
from headfit.core.geometry.mesh import dots, lengths, vertex_normals
from headfit.core.geometry.similarity import Similarity
from headfit.library.models import load_model

MODEL = load_model()
FACE, ZONES, JAWS = MODEL.regions["face"], head_zones(MODEL), advanced_jaws(MODEL)
BEFORE = exact_head(MODEL, unit="mm", to_scan=pose(0))
STILL, MOVED = FACE & (JAWS[:, 2] == 0), FACE & (JAWS[:, 2] == 6)


def after(motion, **fields):
    """In another pose of the head frame, as a second fit would be."""
    head = exact_head(MODEL, deformation=motion, unit="mm", **fields)
    return replace(head, vertices=head.vertices + np.float32([1, -2, -4]))


def bell(zone, radius):
    members = np.flatnonzero(ZONES[zone])
    middle = np.average(MODEL.mean[members], 0, MODEL.vertex_areas[members])
    centre = MODEL.mean[members[lengths(MODEL.mean[members] - middle).argmin()]]
    return np.maximum(1 - (lengths(MODEL.mean - centre) / radius) ** 2, 0) ** 2


@pytest.mark.parametrize("align", ["unchanged", "forehead-orbits", ["forehead"]])
@pytest.mark.parametrize("scanned", ["face", "exposed"])
def test_both_jaws_advanced_read_in_full(align, scanned):
    assert MODEL.vertex_areas[STILL].sum() < 0.4 * MODEL.vertex_areas[FACE].sum()
    noise = np.random.default_rng(0).normal(0, 0.1, JAWS.shape)
    head = after(JAWS + noise, measured=MODEL.regions[scanned])
    found = head_to_head(head, BEFORE, MODEL, align=align)
    assert found.vectors[MOVED].mean(axis=0) == pytest.approx([0, 0, 6], abs=0.3)
    assert np.abs(found.values[STILL]).mean() < 0.15
    assert found.aligned_on[ZONES["forehead"]].mean() > 0.9
    assert found.aligned_on[ZONES["chin"]].mean() < 0.2
    assert "forehead" in found.alignment and "chin" not in found.alignment


def test_a_changed_forehead_is_not_aligned_on():
    bossing = 8 * bell("forehead", 60)[:, None] * [0, 0, 1]
    found = head_to_head(after(bossing, measured=FACE), BEFORE, MODEL)
    assert lengths(found.vectors - bossing)[FACE].max() < 0.4


def test_a_users_region_is_taken_as_still_even_if_it_moved():
    for region in MOVED, np.flatnonzero(MOVED).tolist():
        found = head_to_head(after(JAWS), BEFORE, MODEL, align=region)
        assert np.abs(found.vectors[STILL] - [0, 0, -6]).max() < 0.01
        assert (found.aligned_on == MOVED).all()


@pytest.mark.parametrize(
    ("align", "reason"),
    [("elbow", "left-cheek"), ([-1], "from 0 to"), ([0.5], "from 0 to"), ([3], "larger region")],
)
def test_a_bad_region_is_refused(align, reason):
    with pytest.raises(HeadfitError, match=reason):
        head_to_head(BEFORE, BEFORE, MODEL, align=align)


@pytest.mark.parametrize("units", [("cm", "mm"), (None, None)])
def test_without_alignment_a_shift_in_the_scanner_shows(units):
    to_unit = Similarity(scale=0.1 if units[0] else 1)
    shifted = to_unit @ pose(0) @ Similarity(translation=np.array([0, 2.0, 3]))
    head = exact_head(MODEL, unit=units[0], to_scan=shifted)
    found = head_to_head(
        head, exact_head(MODEL, unit=units[1], to_scan=pose(0)), MODEL, align="none"
    )
    assert np.abs(found.vectors[FACE] - [0, 2, 3]).max() < 1e-6
    assert not found.aligned_on.any()


def test_a_nose_moved_sideways_has_a_vector_where_it_has_no_height():
    tip = np.where(FACE, MODEL.mean[:, 2], 0).argmax()
    bent = 3 * np.exp(-((lengths(MODEL.mean - MODEL.mean[tip]) / 18) ** 4))[:, None] * [1, 0, 0]
    found = head_to_head(after(bent), BEFORE, MODEL)
    assert abs(found.values[tip]) < 0.5
    assert found.quantity("left")[tip] == pytest.approx(3, abs=0.1)
    assert max(found.zones, key=lambda name: found.zones[name].displacement[0]) == "nose"


def test_the_volume_is_what_the_mesh_gained_and_lies_in_its_zone():
    def enclosed(vertices):
        first, second, third = vertices.astype(float)[MODEL.triangles].swapaxes(0, 1)
        return dots(first, np.cross(second, third)).sum() / 6

    rise = 9 * bell("left cheek", 16) * MODEL.regions["exposed"]
    swelling = rise[:, None] * vertex_normals(MODEL.mean, MODEL.triangles)
    gained = enclosed(MODEL.mean + swelling) - enclosed(MODEL.mean)
    zones = head_to_head(after(swelling), BEFORE, MODEL).zones
    assert zones["left cheek"].volume == pytest.approx(gained, rel=0.03)
    assert abs(zones["right cheek"].volume) < 0.01 * gained
    back = head_to_head(BEFORE, after(swelling), MODEL).zones["left cheek"]
    assert back.volume == pytest.approx(-gained, rel=0.03)
    assert back.changed_area == pytest.approx(MODEL.vertex_areas[rise > 1].sum(), rel=0.1)


def test_two_people_are_aligned_alike_in_either_order():
    one, other = (exact_head(MODEL, person(MODEL, seed), unit="mm") for seed in (0, 1))
    there, back = head_to_head(one, other, MODEL), head_to_head(other, one, MODEL)
    assert np.abs(lengths(there.vectors) - lengths(back.vectors))[FACE].mean() < 0.1


def test_not_followed_is_told_from_not_scanned():
    lump, hole = ZONES["left cheek"], ZONES["chin"]
    head = with_unfollowed(replace(BEFORE, measured=BEFORE.measured & ~hole), lump)
    for found in head_to_head(head, BEFORE, MODEL), head_to_head(BEFORE, head, MODEL):
        assert [set(found.coverage[part]) for part in (hole, lump, ZONES["nose"])] == [
            {0},
            {1},
            {2},
        ]
        colours = found.colours(1, "aligned-on")
        for part, colour in (hole, NOT_SCANNED), (lump, NOT_FOLLOWED), (ZONES["nose"], ALIGNED_ON):
            assert (colours[part] == colour).all()
        cheek = found.zones["left cheek"]
        assert cheek.unfollowed_area == pytest.approx(MODEL.vertex_areas[lump].sum(), rel=0.02)
        assert cheek.followed_area == cheek.unscanned_area == 0
    assert asymmetry(head, MODEL).unfollowed[ZONES["right cheek"]].mean() > 0.9
