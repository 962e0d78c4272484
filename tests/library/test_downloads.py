import tempfile

import pytest
from harness.model_sources import download_of, gnm_files, serving

from headfit.cli.main import main
from headfit.core.errors import HeadfitError
from headfit.library.downloads import DOWNLOADS, download_model, not_installed


@pytest.fixture(scope="module")
def files():
    return gnm_files()


@pytest.fixture
def server(files, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with serving(files) as (address, asked):
        yield lambda way: download_of(files, f"{address}/{way}"), asked


def test_the_commands_download_list_and_remove(server, monkeypatch, capsys, tmp_path):
    download, asked = server
    monkeypatch.setitem(DOWNLOADS, "gnm", download("moved"))
    assert main(["model", "download", "GNM", "--name", "google"]) == 0
    assert asked[:2] == ["/moved/gnm_head.npz", "/fine/gnm_head.npz"]
    assert list(not_installed()) == ["ict"]

    assert main(["model", "download", "gnm", "--name", "google"]) == 1
    assert len(asked) == 4  # refused before fetching anything

    assert main(["model", "list"]) == 0
    listing = capsys.readouterr().out
    assert "google\n  GNM Head" in listing and "Licence: Apache-2.0" in listing

    assert main(["model", "remove", "google"]) == 0
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("way", "cause"),
    [("missing", "404"), ("cut", "connection was cut"), ("wrong", "checksum"), ("long", "larger")],
)
def test_a_failure_is_named_and_leaves_nothing(server, tmp_path, way, cause):
    with pytest.raises(HeadfitError, match=cause):
        download_model(server[0](way), "gnm", lambda *_: None)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop_at", [0.1, 0.6])
def test_cancelling_leaves_nothing(server, tmp_path, stop_at):
    shares = []

    def progress(share, _text):
        shares.append(share)
        if share > stop_at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        download_model(server[0]("fine"), "gnm", progress)
    assert shares == sorted(shares) and len(shares) > 1
    assert not list(tmp_path.iterdir())
