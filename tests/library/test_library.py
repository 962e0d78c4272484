from dataclasses import replace

import numpy as np
import pytest

from headfit.core.errors import HeadfitError
from headfit.library import catalogue
from headfit.library.catalogue import installed
from headfit.library.installing import add_model, remove_model
from headfit.library.models import find_model, install_model, load_model


@pytest.fixture
def small():
    starter = load_model()
    return replace(starter, identity=starter.identity[:3], content_hash="small")


def test_an_installed_model_comes_back_whole(small):
    install_model(small, "Mein Köpfchen")
    model = load_model("MEIN KÖPFCHEN")
    for field in ("mean", "identity", "expression", "polygon_corners", "uvs", "expression_names"):
        np.testing.assert_array_equal(getattr(model, field), getattr(small, field))
    assert all((model.regions[name] == mask).all() for name, mask in small.regions.items())
    for name, group in small.landmark_sets.items():
        assert model.landmark_sets[name].names == group.names
        np.testing.assert_array_equal(model.landmark_sets[name].spots.weights, group.spots.weights)
    assert find_model("small") is model
    assert find_model("another") is None


def test_a_model_is_replaced_only_on_request(small):
    install_model(small, "own")
    load_model("own")
    with pytest.raises(HeadfitError, match="already installed"):
        install_model(replace(small, content_hash="newer"), "Own")
    install_model(replace(small, content_hash="newer"), "own", replace=True)
    assert load_model("own").content_hash == "newer"


@pytest.mark.parametrize(
    "name", ["", "../up", "a/b", "a\\b", ".hidden", "NUL", "x" * 65, "Starter"]
)
def test_unsafe_names_are_refused(small, name, tmp_path):
    with pytest.raises(HeadfitError, match="name"):
        install_model(small, name, replace=True)
    assert not list(tmp_path.iterdir())


def test_a_missing_model_lists_those_there_are():
    with pytest.raises(HeadfitError, match="there is: starter"):
        load_model("ict")


def test_a_damaged_model_is_named_and_can_be_removed(small):
    path = install_model(small, "own")
    path.write_bytes(path.read_bytes()[:-5000])
    assert [bool(entry.problem) for entry in installed()] == [False, True]
    with pytest.raises(HeadfitError, match="damaged"):
        load_model("own")
    remove_model("own")
    assert [entry.name for entry in installed()] == ["starter"]


@pytest.mark.parametrize(
    ("field", "spoil", "cause"),
    [
        ("mean", lambda mean: mean * np.nan, "NaN"),
        ("identity", lambda basis: basis[:, :-1], "identity shapes"),
        ("expression_names", lambda names: names[1:], "expressions"),
        ("polygon_corners", lambda corners: corners + 1, "do not exist"),
        ("uvs", lambda uvs: uvs[1:], "UVs"),
    ],
)
def test_arrays_that_disagree_are_refused(small, field, spoil, cause):
    install_model(replace(small, **{field: spoil(getattr(small, field))}), "own")
    with pytest.raises(HeadfitError, match=cause):
        load_model("own")


def test_removing_leaves_nothing_behind_and_spares_the_starter(small, home, tmp_path):
    shared_file = install_model(small, "first").rename(tmp_path / "from a friend.model.npz")
    add_model(shared_file, "own", lambda *_: None)
    assert len(list(home.rglob("*.npz"))) == 1
    remove_model("own")
    assert not list(home.rglob("*.npz"))
    with pytest.raises(HeadfitError, match="cannot be removed"):
        remove_model("STARTER")
    assert catalogue.model_path("starter").exists()
