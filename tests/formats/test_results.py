import json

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
        read_report(stored(tmp_path, headfit_report=2))
