import io
import zipfile
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headfit.core.errors import HeadfitError
from headfit.formats.archive import ArchiveFormat
from headfit.formats.atomic import replacing, write_text

FORMAT = ArchiveFormat(kind="note", version=2, max_bytes=100_000, remedy="Write it again.")
ARRAYS = {
    "b": np.arange(12.0).reshape(3, 4).T,
    "a": np.array([True, False]),
    "none": np.empty((0, 3)),
}
CONTENT = FORMAT.to_bytes({"who": "Zoë"}, ARRAYS)


def read(content, kind=FORMAT):
    with kind.reading(content) as (header, arrays):
        return header["who"], {name: arrays[name] for name in ARRAYS}


def with_member(write):
    content = io.BytesIO(CONTENT)
    with zipfile.ZipFile(content, "a") as archive, archive.open("c.npy", "w") as member:
        write(member)
    return content.getvalue()


def test_content_comes_back_and_numpy_reads_it_too():
    who, arrays = read(CONTENT)
    assert who == "Zoë"
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array)
        np.testing.assert_array_equal(np.load(io.BytesIO(CONTENT))[name], array)


def test_bytes_depend_on_neither_order_nor_time():
    assert FORMAT.to_bytes({"who": "Zoë"}, dict(reversed(ARRAYS.items()))) == CONTENT
    assert {e.date_time[0] for e in zipfile.ZipFile(io.BytesIO(CONTENT)).infolist()} == {1980}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 1}, "newer Headfit"),
        ({"kind": "model"}, "holds a note"),
        ({"max_bytes": 9}, "limit"),
    ],
)
def test_refusals_name_their_cause(change, message):
    with pytest.raises(HeadfitError, match=message):
        read(CONTENT, replace(FORMAT, **change))


def test_a_pickled_array_is_refused():
    with pytest.raises(HeadfitError, match="damaged"):
        read(with_member(lambda member: np.save(member, np.array([{}], object))))


def test_an_array_that_claims_terabytes_is_not_allocated():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    with pytest.raises(HeadfitError, match="cut short"):
        read(with_member(lambda member: np.lib.format.write_array_header_1_0(member, header)))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.integers(0, len(CONTENT) - 1), st.binary(max_size=4), st.integers(0, 40))
def test_damage_is_refused_or_harmless(place, inserted, removed):
    with suppress(HeadfitError):
        who, arrays = read(CONTENT[:place] + inserted + CONTENT[place + removed :])
        assert who == "Zoë"
        np.testing.assert_array_equal(arrays["b"], ARRAYS["b"])


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "new földer" / "a.txt"
    write_text(path, "old")
    with pytest.raises(HeadfitError, match="No space left"), replacing(path) as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
