"""What a batch does with the results of another method."""

import json
from dataclasses import replace

import numpy as np
import pytest
from harness.batches import csv_points, snapshot, wait_until

from headfit import HeadfitError, Options, Outputs, Settings, load_registration, register_batch
from headfit.cli.main import main
from headfit.core.registration import METHOD
from headfit.formats.results import read_report
from headfit.workflows.batch import work
from headfit.workflows.batch.background import BackgroundBatch
from headfit.workflows.batch.corrections import save_correction


@pytest.fixture
def out(stored):
    return stored / "study/results"


def run(out, scan="first", **options):
    return register_batch(out.parent / f"scans/{scan}.ply", out, Options(**options))[0]


def change_report(out, **fields):
    path = out / "first.report.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | fields))


def result_files(out):
    """Without the report and the overviews, which follow a study that has been moved."""
    files = snapshot(out)
    return {n: files[n] for n in files if n.startswith("first.") and not n.endswith(".json")}


def test_an_old_failure_is_tried_again_once(out):
    assert (run(out, "cube").skipped, run(out, "cube").skipped) == (False, True)
    report = json.loads((out / "cube.report.json").read_bytes())
    assert (report["headfit_report"], report["method"], report["failure"]) == (2, METHOD, "no_face")


def test_an_old_fit_is_redone_with_its_pins(out):
    change_report(out, accepted=False)
    pin = read_report(out / "first.report.json").corrections["nose_tip"]
    redone = run(out, settings=Settings(unit="mm"))
    assert (redone.skipped, redone.verdict, redone.notes) == (False, "good", ())
    report = read_report(out / "first.report.json")
    assert (report.method, report.mode, report.corrections) == (METHOD, "human", {"nose_tip": pin})
    assert load_registration(out / "first.fit.npz").method == METHOD
    assert np.array_equal(csv_points(out / "first.landmarks.csv")[30], pin)
    assert run(out).skipped


def test_an_old_fit_is_redone_in_the_unit_that_was_stated(out):
    change_report(out, accepted=False)
    assert not run(out).skipped
    assert load_registration(out / "first.fit.npz").settings.unit == "mm"


def test_an_accepted_fit_stays_until_it_is_forced(out):
    before = result_files(out)
    kept = run(out)
    assert kept.skipped and kept.accepted and "because it was accepted" in kept.notes[0]
    assert result_files(out) == before

    vertices = load_registration(out / "first.fit.npz").vertices
    assert run(out, outputs=Outputs(formats=("pp",))).accepted
    fit = load_registration(out / "first.fit.npz")
    assert fit.method == read_report(out / "first.report.json").method == 1
    assert np.array_equal(fit.vertices, vertices)

    forced = run(out, force=True)
    assert not forced.accepted and "replaces a fit that was accepted" in forced.notes[0]
    assert read_report(out / "first.report.json").method == METHOD


def test_an_edited_old_result_is_kept_and_is_no_failure(out, capsys):
    change_report(out, accepted=False)
    (out / "first.obj").write_text("sculpted")
    before = result_files(out)
    assert main(["register", str(out.parent / "scans/first.ply"), "-o", str(out)]) == 0
    assert "older Headfit (method 1), because first.obj was edited" in capsys.readouterr().err
    assert result_files(out) == before

    (out / "first.obj").rename(out.parent / "mine.obj")
    assert not run(out).skipped
    assert read_report(out / "first.report.json").method == METHOD


def test_a_newer_fit_is_replaced_only_by_force(out):
    change_report(out, headfit_report=2, method=METHOD + 1, accepted=False)
    before = result_files(out)
    kept, refused = run(out), run(out, settings=Settings(detail=1))
    assert (kept.skipped, kept.verdict) == (True, "good") and "newer Headfit" in kept.notes[0]
    assert refused.verdict == "failed" and "newer Headfit" in refused.message
    with pytest.raises(HeadfitError, match="newer Headfit"):
        save_correction(
            out, "first", replace(load_registration(out / "first.fit.npz"), method=METHOD)
        )
    assert result_files(out) == before
    assert run(out, force=True).verdict == "good"
    assert read_report(out / "first.report.json").method == METHOD


def test_a_worker_of_another_method_stops_the_batch(out, monkeypatch):
    monkeypatch.setattr(work, "METHOD", METHOD + 1)
    with pytest.raises(HeadfitError, match="same version of Headfit"):
        run(out, "cube")


def test_the_notes_come_back_from_the_background(out):
    batch = BackgroundBatch(out.parent / "scans/first.ply", out, Options())
    wait_until(lambda: not batch.poll())
    assert [note.partition(" (")[0] for note in batch.notes] == [
        "first: Kept from an older Headfit"
    ]
