import sys

import pytest

from headfit.library import catalogue


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for the other systems")
@pytest.mark.parametrize(
    ("platform", "variable", "expected"),
    [
        ("linux", "LOCALAPPDATA", "user/.local/share/headfit"),
        ("linux", "XDG_DATA_HOME", "moved/headfit"),
        ("darwin", "XDG_DATA_HOME", "user/Library/Application Support/headfit"),
        ("win32", "LOCALAPPDATA", "moved/headfit"),
        ("darwin", "HEADFIT_HOME", "moved"),
    ],
)
def test_the_data_folder_is_where_the_first_release_had_it(
    tmp_path, monkeypatch, platform, variable, expected
):
    for name in ("HEADFIT_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    monkeypatch.setattr(sys, "platform", platform)
    assert catalogue.home() == tmp_path / expected
