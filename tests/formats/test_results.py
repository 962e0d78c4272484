import json
import zipfile

import pytest

from headfit.core.errors import HeadfitError
from headfit.formats.results import Report, read_report, report_bytes

REPORT = Report(verdict="check", message="é", corrections={"chin": [1, 2, 3]}, files={".obj": 1})


def stored(tmp_path, **changes):
    path = tmp_path / "a.report.json"
    path.write_text(json.dumps(json.loads(report_bytes(REPORT)) | changes))
    return path


def test_a_report_round_trips(tmp_path):
    assert read_report(stored(tmp_path)) == REPORT


@pytest.mark.parametrize(
    "damage",
    [
        {"verdict": "fine"},
        {"message": 3},
        {"surface_error": ""},
        {"measured": 10**400},
        {"corrections": {"chin": [1, 2]}},
        {"files": {"/../other.obj": 1}},
        {"headfit_report": None},
    ],
)
def test_a_damaged_or_foreign_report_is_not_taken_for_a_result(tmp_path, damage):
    assert read_report(stored(tmp_path, **damage)) is None


def test_a_newer_report_is_refused(tmp_path):
    with pytest.raises(HeadfitError, match="newer"):
        read_report(stored(tmp_path, headfit_report=3))


def test_a_report_of_version_1_gets_its_method_and_codes(stored):
    good, failed = (
        read_report(stored / f"study/results/{n}.report.json") for n in ("first", "cube")
    )
    assert (good.method, good.mode, good.doubts, good.failure) == (1, "human", [], None)
    assert (failed.method, failed.mode, failed.failure) == (1, None, "no_face")


@pytest.mark.parametrize(
    ("name", "mode", "code"),
    [("stylised", "stylised", "stylised"), ("two_faces", "human", "second_face")],
)
def test_the_sentences_of_version_1_become_doubts(stored, name, mode, code):
    with zipfile.ZipFile(stored / f"{name}.fit.npz") as archive:
        said = {key: json.loads(archive.read("header.json"))[key] for key in ("verdict", "message")}
    path = stored / "study/results/first.report.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | said))
    assert (read_report(path).mode, read_report(path).doubts) == (mode, [code])
