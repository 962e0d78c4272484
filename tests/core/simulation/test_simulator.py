import numpy as np
import pytest

from headfit.core.geometry.closest import ClosestPoints
from headfit.core.geometry.mesh import area_normals, dots, lengths
from headfit.core.simulation.non_faces import NON_FACES, non_face
from headfit.core.simulation.props import PROPS
from headfit.core.simulation.scanners import SCANNERS, outer_surface
from headfit.core.simulation.shapes import ellipsoid, join, turn
from headfit.core.simulation.simulator import Recipe, Simulator, sample_scan
from headfit.library.models import load_model


@pytest.fixture(scope="module")
def simulator():
    return Simulator(load_model())


def in_head_frame(made):
    return made.to_scan.inverse().apply(made.scan.points)


def gaps(points, made):
    return np.array([lengths(in_head_frame(made) - point).min() for point in points])


@pytest.mark.parametrize("scanner", SCANNERS)
def test_the_scan_lies_on_its_true_head(simulator, scanner):
    made = simulator.scan(1, Recipe(scanner=scanner, props=()))
    points = in_head_frame(made)
    face = points[lengths(points - made.landmarks[30]) < 70][::5]
    distances = ClosestPoints(made.vertices, simulator.model.triangles).query(face)[2]
    assert 0.005 < np.median(distances) < 0.6
    assert np.median(gaps(made.landmarks[27:], made)) < 2
    assert (len(made.scan.triangles) == 0) == (scanner == "cloud")


def test_a_seed_decides_the_scan_and_a_person_can_be_scanned_again(simulator):
    first = simulator.scan(5)
    assert np.array_equal(first.scan.points, simulator.scan(5).scan.points)
    assert np.array_equal(first.scan.points, simulator.scan(5, first.recipe).scan.points)
    one, again = (simulator.scan(s, Recipe(person=9, expression="neutral")) for s in (1, 2))
    assert np.array_equal(one.vertices, again.vertices)
    assert not np.allclose(one.identity, first.identity)


def test_expressions_open_the_mouth_and_shut_the_eyes(simulator):
    def opening(expression, upper, lower):
        points = simulator.scan(0, Recipe(scanner="range", expression=expression)).landmarks
        return points[upper, 1] - points[lower, 1]

    assert opening("surprise", 62, 66) > opening("neutral", 62, 66) + 8
    assert opening("blink", 37, 41) < 0.4 * opening("neutral", 37, 41)


def test_a_surface_net_is_closed_faces_outwards_and_leaves_out_what_is_inside():
    scene = join(ellipsoid(np.full(3, 0.3), np.full(3, radius), rings=50) for radius in (40, 20))
    net = outer_surface(scene, turn(10, 20, 30), 2.0)
    assert lengths(net.points - 0.3) == pytest.approx(40, abs=0.1)
    normals = area_normals(net.points, net.triangles)
    volume = dots(normals, net.points[net.triangles[:, 0]]).sum() / 6
    assert volume == pytest.approx(4 / 3 * np.pi * 40**3, rel=0.01)


@pytest.mark.parametrize("prop", PROPS)
def test_props_add_surface_and_leave_the_nose_free(simulator, prop):
    made = simulator.scan(2, Recipe(scanner="all_round", props=(prop,), hair=0))
    points = in_head_frame(made)[::100]
    assert ClosestPoints(made.vertices, simulator.model.triangles).query(points)[2].max() > 5
    assert gaps(made.landmarks[[30]], made) < 4


def test_hardships_hide_what_they_should(simulator):
    def scanned(hardship):
        return simulator.scan(3, Recipe(scanner="range", props=(), hardship=hardship))

    for hardship in ("half_face", "profile"):
        made = scanned(hardship)
        near, far = sorted(gaps(made.landmarks[[36, 45]], made))
        assert near < 4 < far
    made = scanned("hand_over_mouth")
    assert np.median(gaps(made.landmarks[48:], made)) > 4
    assert in_head_frame(scanned("face_only"))[:, 2].min() > -30


def test_the_sample_scan_is_an_upright_head_in_millimetres(simulator):
    scan = sample_scan(simulator.model)
    nose = simulator.model.spots(("nose_tip",)).on(simulator.model.mean)[0]
    assert lengths(scan.points[scan.points[:, 2].argmax()] - nose) < 15


@pytest.mark.parametrize("kind", NON_FACES)
def test_non_faces_are_about_as_large_as_a_head(kind):
    assert 150 < np.ptp(non_face(kind, posed=False).points, axis=0).max() < 500
