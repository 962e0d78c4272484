"""What the first release stored opens whole, and can be used."""

import json

import numpy as np
import pytest

import headfit
from headfit.cli.main import main

TIP_AND_EYE_CORNERS = [30, 36, 45]


@pytest.fixture
def truth(stored):
    return np.loadtxt(stored / "first.truth.csv", delimiter=",")


def errors(points, truth):
    return np.linalg.norm(points - truth, axis=-1)


def test_a_registration_opens_whole(stored, truth):
    path = stored / "study/results/first.fit.npz"
    head, arrays = headfit.load_registration(path), np.load(path)
    for name in ("identity", "expression", "vertices", "deformation", "measured"):
        assert np.array_equal(getattr(head, name), arrays[name])
    assert np.array_equal(head.landmarks.confidence, arrays["landmark_confidence"])
    assert (head.verdict, head.accepted) == ("good", True)
    assert head.settings == headfit.Settings(unit="mm")
    assert errors(head.pins["nose_tip"], truth[30]) < 0.01
    assert errors(head.landmarks.points, truth)[17:].mean() < 1.5

    headfit.save_registration(stored / "again.fit.npz", head)
    again = headfit.load_registration(stored / "again.fit.npz")
    assert np.array_equal(again.scan_vertices, head.scan_vertices)
    assert (again.message, again.accepted, list(again.pins)) == (head.message, True, ["nose_tip"])


def test_a_doubt_becomes_a_code(stored):
    head = headfit.load_registration(stored / "two_faces.fit.npz")
    assert (head.verdict, [doubt.code for doubt in head.doubts]) == ("check", ["second_face"])
    assert head.message.startswith("The mesh shows more than one face") and not head.notes
    assert (head.mode, head.method) == ("human", 1)


def test_a_stylised_fit_gives_back_the_settings_that_it_overwrote(stored):
    head = headfit.load_registration(stored / "stylised.fit.npz")
    assert (head.mode, head.verdict, head.settings) == ("stylised", "check", headfit.Settings())
    assert len(head.pins) == 4


def test_a_results_folder_is_measured(stored, truth):
    results = headfit.Results(stored / "study/results")
    assert list(results) == ["first"] and list(results.failed) == ["cube"]
    width = headfit.measure(results)["first"].get("outer_eye_width", "mm").value
    assert width == pytest.approx(errors(truth[36], truth[45]), abs=2.5)


def test_a_batch_goes_on_with_its_pins_and_acceptance(stored, truth):
    study = stored / "study"
    options = headfit.Options(jobs=1, outputs=headfit.Outputs(formats=("pp",)))
    finished = headfit.register_batch(study / "scans", study / "results", options)
    assert {one.files.name: one.verdict for one in finished} == {"cube": "failed", "first": "good"}
    report = json.loads((study / "results/first.report.json").read_text())
    assert report["accepted"] and report["unit"] == "mm"
    assert errors(report["corrections"]["nose_tip"], truth[30]) < 0.01
    assert (study / "results/first.landmarks-anthropometric.pp").is_file()


@pytest.mark.filterwarnings("ignore:The heads were fitted by different methods")
def test_a_gallery_recognises_a_new_fit_and_takes_more(stored):
    gallery = headfit.Gallery(stored / "people.db")
    assert list(gallery.people()) == ["first", "p1", "p2", "p3"]
    probe = headfit.register_scan(stored / "study/scans/first.ply")
    for measure in ("angle", "mahalanobis", "vertex", "geodesic"):
        assert gallery.identify(probe, measure=measure).person == "first"
    assert gallery.enrol({"again": probe}, "first").added == 1
    assert gallery.people()["first"] == ["again", "first"]


@pytest.mark.parametrize(("name", "within"), [("marked", 0.3), ("trained", 3.0)])
def test_a_set_gives_its_points(stored, truth, name, within):
    head = headfit.load_registration(stored / "study/results/first.fit.npz")
    found = headfit.find_landmarks(stored / "study/scans/first.ply", head, name)
    assert found.names == ("tip", "corner_right", "corner_left")
    assert errors(found.points, truth[TIP_AND_EYE_CORNERS]).mean() < within


def test_a_built_model_registers_without_training(stored, truth):
    kept = {path: path.read_bytes() for path in (stored / "home").rglob("*.npz")}
    model = headfit.load_model("built")
    assert (len(model.identity), len(model.expression)) == (3, 52)
    head = headfit.register_scan(stored / "study/scans/first.ply", model="built")
    assert errors(head.landmarks.points, truth)[17:].mean() < 2
    assert {path: path.read_bytes() for path in (stored / "home").rglob("*.npz")} == kept


def test_the_commands_list_what_is_installed(stored, capsys):
    assert main(["set", "list"]) == main(["model", "list"]) == 0
    printed = capsys.readouterr().out
    assert "marked: 3 points, marked on starter" in printed
    assert "trained: 3 points, trained" in printed
    assert "Built from 12 heads" in printed
