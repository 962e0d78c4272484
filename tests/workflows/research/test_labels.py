import pytest

from headfit.core.errors import HeadfitError
from headfit.workflows.research.labels import people_of

NAMES = ["day1/a_1", "day2/a_2", "day2/b"]


def test_by_prefix_and_by_folder():
    assert list(people_of(NAMES).values()) == ["a", "a", "b"]
    assert list(people_of(NAMES, "folder").values()) == ["day1", "day2", "day2"]


@pytest.mark.parametrize(
    "text",
    [
        "day1/a_1,Zoë\nday2/a_2,Zoë\nday2/b,Bo\n",
        "\ufeffOur study\r\n\r\nscan;person\r\nA_1.PLY; Zoë\r\n;\r\nday2\\a_2.fit.npz;ZOË\r\nb;Bo",
        "scan\tperson\tage\na_1\tZoë\t3\na_2\tZoë\t4\nb.obj\tBo\t5\nunused\tX\t6",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (table := tmp_path / "labels.csv").write_bytes(text.encode())
    assert list(people_of(NAMES, table).values()) == ["Zoë", "Zoë", "Bo"]


@pytest.mark.parametrize(
    ("names", "text", "message"),
    [
        (["a", "b"], "a,x", "no label, such as 'b'"),
        (["a"], "a,x\na,y", "as x and y"),
        (["one/front", "two/front"], "front,x", "no label"),
    ],
)
def test_gaps_and_ambiguity_are_named(tmp_path, names, text, message):
    (table := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(HeadfitError, match=message):
        people_of(names, table)
