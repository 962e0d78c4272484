import base64
import csv
import io
import re

import numpy as np
from PIL import Image

from headfit.formats.results import Report, report_bytes
from headfit.workflows.batch.preview import SIDE
from headfit.workflows.batch.summary import PAGE_NAME, SUMMARY_NAME, write_summary


def test_worst_comes_first_and_names_stay_text(tmp_path):
    reports = {
        "accepted": Report(verdict="check", message="", surface_error=9.0, accepted=True),
        "best": Report(verdict="good", message="", surface_error=0.1),
        "fair": Report(verdict="good", message="", surface_error=0.2),
        "a&lt;": Report(verdict="check", message="<script>"),
        "=1+1": Report(verdict="failed", message="@cell"),
    }
    for name, report in reports.items():
        (tmp_path / f"{name}.report.json").write_bytes(report_bytes(report))
    write_summary(tmp_path)
    rows = list(csv.DictReader((tmp_path / SUMMARY_NAME).read_text().splitlines()))
    assert [row["name"] for row in rows] == ["'=1+1", "a&lt;", "fair", "best", "accepted"]
    page = (tmp_path / PAGE_NAME).read_text()
    assert re.findall("<h2>(.*?)</h2>", page) == ["=1+1", "a&amp;lt;", "fair", "best", "accepted"]
    assert "<script>" not in page


def test_the_page_holds_a_picture_of_scan_and_head_for_every_fit(finished_study):
    page = (finished_study / "out" / PAGE_NAME).read_text(encoding="utf-8")
    sources = re.findall('(?:src|href)="(.*?)"', page)
    assert len(sources) == 2
    for source in sources:
        picture = Image.open(io.BytesIO(base64.b64decode(source.partition("base64,")[2])))
        scan, head = np.hsplit(np.asarray(picture.convert("L"), float)[:SIDE], 2)
        face = np.s_[50:120, 55:105]
        assert np.corrcoef(scan[face].ravel(), head[face].ravel())[0, 1] > 0.5
