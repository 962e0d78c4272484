import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headfit.core.errors import HeadfitError
from headfit.formats import tables


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", " =1"])
def test_formulas_are_written_as_text_and_numbers_as_numbers(text):
    written = tables.csv_bytes([[text, -1.5, None, "plain"]]).decode()
    assert next(csv.reader(io.StringIO(written))) == [f"'{text}", "-1.5", "", "plain"]


@given(st.text("'=+-@ a\t"))
@settings(derandomize=True, database=None)
def test_guarding_can_be_undone(text):
    assert tables.unguarded(tables.guarded(text)) == text


@pytest.mark.parametrize(
    "content",
    [
        b'scan,size\na,"1,5"\n',
        b"\xef\xbb\xbfscan;size\r\n\r\n;\r\na; 1,5\r\n",
        b"scan\tsize\ra\t1,5",
    ],
)
def test_spreadsheets_dialects_give_the_same_rows(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    assert tables.read_rows(tmp_path / "t.csv") == [["scan", "size"], ["a", "1,5"]]


def test_oversized_and_foreign_text_is_refused(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a,b", encoding="utf-16")
    with pytest.raises(HeadfitError, match="Save it as UTF-8"):
        tables.read_rows(path)
    with path.open("wb") as file:
        file.truncate(tables.MAX_TEXT_BYTES + 1)
    with pytest.raises(HeadfitError, match="over the limit"):
        tables.read_rows(path)
