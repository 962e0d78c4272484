"""Research on heads that different methods fitted."""

import sqlite3
import warnings
from contextlib import closing
from dataclasses import replace

import pytest
from harness.registrations import cohort, write_results

import headfit
from headfit.cli.main import main
from headfit.core.registration import METHOD

HEADS = cohort(headfit.load_model(), 3, takes=2)
COMMANDS = [
    "compare results",
    "evaluate results",
    "measure results",
    "map results/p0_0.fit.npz --to results/first.fit.npz",
    "study results -o study.tps",
    "build-model results --name new",
    "gallery enrol new.db results --labels prefix",
]


@pytest.fixture
def old(stored):
    return headfit.load_registration(stored / "study/results/first.fit.npz")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("mixed", [True, False])
def test_each_command_names_a_mix_once(stored, old, monkeypatch, capsys, command, mixed):
    monkeypatch.chdir(stored)
    write_results(
        stored / "results", HEADS | {"first": old if mixed else replace(old, method=METHOD)}
    )
    assert main(command.split()) == 0
    said = capsys.readouterr().err
    assert said.count("different methods") == said.count("Register the older ones again") == mixed


def test_python_gets_a_warning_that_names_a_head_of_each_method(old):
    groups = f"1 by method 1, such as 'first'; 6 by method {METHOD}, such as 'p0_0'"
    with pytest.warns(headfit.HeadfitWarning, match=groups):
        headfit.compare(HEADS | {"first": old})


def stored_methods(path):
    with closing(sqlite3.connect(path)) as database:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        return version, dict(database.execute("SELECT person, method FROM heads"))


def test_an_old_gallery_is_read_without_being_changed(stored, old):
    path = stored / "people.db"
    before, gallery = path.read_bytes(), headfit.Gallery(path)
    path.chmod(0o400)
    with warnings.catch_warnings(action="error"):
        assert gallery.identify(old).person == "first"
    with pytest.warns(
        headfit.HeadfitWarning, match=f"4 entries by method 1; the probe by method {METHOD}"
    ):
        assert gallery.identify(replace(old, method=METHOD)).person == "first"
    with pytest.raises(headfit.HeadfitError, match="is not in"):
        path.chmod(0o600)
        gallery.remove("nobody")
    assert path.read_bytes() == before


def test_an_old_gallery_is_migrated_by_its_first_change(stored, old):
    gallery = headfit.Gallery(stored / "people.db")
    with pytest.warns(headfit.HeadfitWarning, match="4 entries by method 1; 1 "):
        gallery.enrol({"new": HEADS["p0_0"]}, "new")
    assert stored_methods(gallery.path) == (
        2,
        {"first": 1, "p1": 1, "p2": 1, "p3": 1, "new": METHOD},
    )
    with pytest.warns(headfit.HeadfitWarning):
        assert gallery.identify(old, measure="vertex").person == "first"


def test_the_same_fit_by_a_newer_method_replaces_its_entry(tmp_path, old):
    gallery = headfit.Gallery(tmp_path / "g.db")
    heads = [old, replace(old, method=METHOD), old]
    assert [gallery.enrol({"one": head}, "ann").added for head in heads] == [1, 1, 0]
    assert stored_methods(gallery.path) == (2, {"ann": METHOD})
