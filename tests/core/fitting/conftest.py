import pytest

from headfit.core.fitting.space import ShapeSpace
from headfit.library.models import load_model


@pytest.fixture(scope="package")
def space():
    return ShapeSpace(load_model())
