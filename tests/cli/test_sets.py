"""Users' own landmark sets, from the command line to the points on another scan."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

from headfit.cli.main import main
from headfit.core.errors import HeadfitError
from headfit.core.geometry.mesh import lengths
from headfit.core.simulation.simulator import Recipe, Simulator
from headfit.formats.landmarks.files import read_points, write_points
from headfit.library.models import load_model
from headfit.library.sets import load_set, saved_sets, set_path

NAMES = ("right eye", "left eye", "tip", "right corner", "left corner", "cheek")
SPOTS = ("ex_right", "ex_left", "prn", "ch_right", "ch_left", "p60_cheek_left_4")


def headfit(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    monkeypatch.setenv("HEADFIT_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Twelve scans with a CSV each, and one more, `new`, with its truth apart."""
    folder, simulator = tmp_path_factory.mktemp("study"), Simulator(load_model())
    (folder / "scans").mkdir()
    for seed, stem in enumerate(["new", *(f"scans/{number}" for number in range(12))]):
        made = simulator.scan(
            10**6 + seed, Recipe(scanner="coarse", expression="neutral", props=(), posed=False)
        )
        trimesh.Trimesh(made.scan.points, made.scan.triangles).export(folder / f"{stem}.ply")
        points = simulator.model.spots(SPOTS).on(made.vertices)
        write_points(folder / f"{stem}.csv", NAMES, points)
    assert headfit("register", folder / "scans/0.ply", "-o", folder / "fits", "-j", 1) == 0
    return folder


def errors_on_the_new_scan(study, out, name):
    assert headfit("landmarks", study / "new.ply", "-o", out, "--set", name, "-j", 1) == 0
    found = read_points(out / f"new.landmarks-{name}.csv")
    assert found.names == NAMES
    return lengths(found.points - read_points(study / "new.csv").points)


def test_points_marked_on_one_head_are_found_on_another(study, tmp_path, capsys):
    marking = ("set", "mark", study / "fits/0.fit.npz", study / "scans/0.csv", "--name", "Mine")
    assert headfit(*marking) == 0
    assert errors_on_the_new_scan(study, tmp_path / "out", "mine").mean() < 3.5
    assert headfit(*marking) != 0
    assert "already a set" in capsys.readouterr().err
    assert headfit(*marking, "--replace") == 0
    assert headfit("set", "list") == 0
    assert "mine: 6 points, marked on starter" in capsys.readouterr().out
    with pytest.raises(HeadfitError, match="marked on another model"):
        load_set("mine", replace(load_model(), content_hash="another"))
    assert headfit("set", "remove", "MINE") == 0
    assert saved_sets() == []


def test_a_set_trained_on_labelled_scans_is_found_on_another(study, tmp_path, capsys):
    scans = study / "scans"
    assert (
        headfit("set", "train", scans, study / "new.ply", "--landmarks", scans, "--name", "a") == 0
    )
    assert "new.ply: It needs one landmark file" in capsys.readouterr().err
    assert errors_on_the_new_scan(study, tmp_path / "out", "a").mean() < 4.5


@pytest.mark.parametrize(
    ("name", "names", "shift", "cause"),
    [
        ("paper60", NAMES, 0, "Headfit's own sets"),
        ("../up", NAMES, 0, "cannot name a landmark set"),
        ("mine", ("tip", *NAMES[1:]), 0, "Two points are named 'tip'"),
        ("mine", NAMES, 60, "right eye"),
    ],
)
def test_bad_marks_are_refused_and_nothing_is_saved(
    study, tmp_path, capsys, name, names, shift, cause
):
    points = read_points(study / "scans/0.csv").points + np.outer(np.eye(6)[0], [0, 0, shift])
    write_points(file := tmp_path / "points.csv", names, points)
    assert headfit("set", "mark", study / "fits/0.fit.npz", file, "--name", name) != 0
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "home").exists()


def test_a_damaged_set_is_listed_with_its_problem_and_refused():
    set_path("broken").parent.mkdir(parents=True)
    set_path("broken").write_bytes(b"not an archive")
    assert "damaged" in saved_sets()[0].problem
    with pytest.raises(HeadfitError, match="Mark or train the set again"):
        load_set("broken", load_model())
