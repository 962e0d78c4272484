import pytest

from headfit.formats.models.library import load_model


@pytest.fixture(scope="session")
def model():
    return load_model("starter")
