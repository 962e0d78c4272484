from dataclasses import replace

import numpy as np
from harness.batches import csv_points, true_landmarks, write_scan

from headfit import Options, Settings, register_batch, register_scan
from headfit.formats.results import read_report
from headfit.workflows.batch.corrections import open_result, save_correction
from headfit.workflows.batch.summary import SUMMARY_NAME

NAME = "visit 2/bo"


def again(study, **settings):
    options = Options(settings=Settings(**settings))
    return register_batch(study / f"scans/{NAME}.ply", study / "out", options)[0]


def test_a_correction_outlives_later_runs(study):
    out, pin = study / "out", true_landmarks(1)[[30, 29]].mean(axis=0)
    scan, _ = open_result(out, NAME)
    save_correction(out, NAME, register_scan(scan, landmarks={"nose_tip": pin}))
    assert ",starter,1," in (out / SUMMARY_NAME).read_text(encoding="utf-8")
    assert again(study).skipped

    content = scan.read_bytes()
    scan.write_bytes(b"damaged")
    assert again(study).verdict == "failed"
    scan.write_bytes(content)
    assert not again(study, detail=0.2).skipped
    assert np.array_equal(csv_points(out / f"{NAME}.landmarks.csv")[30], pin)

    write_scan(scan, 0)
    replaced = again(study)
    assert (replaced.verdict, open_result(out, NAME)[1].pins) == ("check", {})
    assert "no longer lie on it" in replaced.message
    assert read_report(replaced.files.report).doubts == ["stale_corrections"]


def test_acceptance_lasts_as_long_as_the_fit(study):
    save_correction(
        study / "out", NAME, replace(open_result(study / "out", NAME)[1], accepted=True)
    )
    assert again(study).accepted
    assert again(study, unit="mm").accepted
    registration = open_result(study / "out", NAME)[1]
    assert (registration.accepted, registration.settings.unit) == (True, "mm")
    assert not again(study, detail=0.2).accepted


def test_a_failure_opens_without_a_fit(study):
    assert open_result(study / "out", "cut")[1] is None
