import pytest
from harness.model_sources import use_empty_home


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    use_empty_home(monkeypatch, tmp_path / "home")
    return tmp_path / "home"
